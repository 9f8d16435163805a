<mujoco model="drawer">
  <include file="gripper_arm.xml"/>
  <worldbody>
    <geom name="cabinet" type="box" pos="0.68 0.1 0.7" size="0.07 0.09 0.005" rgba="0.3 0.5 0.7 1"/>
    <body name="drawer" pos="0.68 0.1 0.65">
      <joint name="drawer_joint" type="slide" axis="-1 0 0" range="0 0.14" damping="8"
             frictionloss="1.5"/>
      <geom type="box" size="0.07 0.08 0.04" mass="0.8" rgba="0.75 0.7 0.6 1"/>
      <body name="handle" pos="-0.13 0 0">
        <geom type="box" pos="0.025 0 0" size="0.035 0.008 0.008" mass="0.05" rgba="0.8 0.2 0.2 1"/>
      </body>
    </body>
  </worldbody>
</mujoco>

<mujoco model="lift">
  <include file="gripper_arm.xml"/>
  <worldbody>
    <geom name="shelf" type="box" pos="0.5 -0.1 0.625" size="0.08 0.06 0.025" rgba="0.3 0.5 0.7 1"/>
    <body name="cube" pos="0.5 0.15 0.62">
      <freejoint/>
      <geom type="box" size="0.02 0.02 0.02" mass="0.2" friction="0.4" rgba="0.8 0.2 0.2 1"/>
    </body>
  </worldbody>
</mujoco>

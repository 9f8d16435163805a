<mujoco model="push">
  <include file="gripper_arm.xml"/>
  <worldbody>
    <body name="puck" pos="0.46 0.1 0.62">
      <freejoint/>
      <geom type="cylinder" size="0.04 0.02" mass="0.4" friction="0.4" rgba="0.8 0.2 0.2 1"/>
    </body>
  </worldbody>
</mujoco>

<mujoco model="camera">
  <include file="gripper_arm.xml"/>
  <visual>
    <quality shadowsize="0" numslices="16" numstacks="8" numquads="1"/>
  </visual>
  <worldbody>
    <camera name="front" pos="1.02 -0.32 1.28" xyaxes="0.49 0.87 0 -0.52 0.29 0.8" fovy="50"/>
    <body name="cube" pos="0.5 0.05 0.625">
      <freejoint/>
      <geom type="box" size="0.025 0.025 0.025" mass="0.2" friction="0.4" rgba="0.8 0.2 0.2 1"/>
    </body>
  </worldbody>
</mujoco>

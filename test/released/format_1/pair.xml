<mujoco>
  <default>
    <joint axis="0 1 0" damping="0.2" armature="0.05"/>
    <geom type="capsule" size="0.03" fromto="0 0 0 0 0 -0.3" mass="1"/>
  </default>
  <worldbody>
    <body name="upper" pos="0 0 1">
      <joint name="shoulder"/>
      <geom/>
      <body name="lower" pos="0 0 -0.3">
        <joint name="elbow"/>
        <geom/>
      </body>
    </body>
  </worldbody>
</mujoco>

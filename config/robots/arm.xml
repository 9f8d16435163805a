<!-- A six-joint arm of about 0.8 m reach, from primitives. It models no particular product. -->
<mujoco model="demo_arm">
  <compiler angle="radian" autolimits="true"/>
  <option timestep="0.002" integrator="implicitfast"/>
  <statistic center="0.15 0 0.75" extent="1.4"/>
  <default>
    <joint axis="0 1 0" range="-3.1 3.1" armature="0.12" damping="0.8"/>
    <geom type="capsule" contype="0" conaffinity="0" rgba="0.85 0.86 0.88 1"/>
    <default class="motor">
      <geom type="cylinder" rgba="0.95 0.5 0.15 1"/>
    </default>
  </default>
  <worldbody>
    <light pos="1 -1 2.5" dir="-0.4 0.4 -1"/>
    <geom name="floor" type="plane" size="1.5 1.5 0.1" rgba="0.3 0.33 0.38 1"/>
    <geom name="pedestal" type="cylinder" fromto="0 0 0 0 0 0.6" size="0.07"/>
    <body name="turret" pos="0 0 0.6">
      <joint name="shoulder_pan_joint" axis="0 0 1"/>
      <geom class="motor" fromto="0 0 0 0 0 0.14" size="0.065" mass="3.5"/>
      <body name="upper_arm" pos="0 0.12 0.1">
        <joint name="shoulder_lift_joint"/>
        <geom class="motor" fromto="0 -0.055 0 0 0.055 0" size="0.06" mass="3"/>
        <geom fromto="0 0 0 0 0 0.38" size="0.04" mass="2.5"/>
        <body name="forearm" pos="0 -0.1 0.38">
          <joint name="elbow_joint"/>
          <geom class="motor" fromto="0 -0.045 0 0 0.13 0" size="0.05" mass="1.8"/>
          <geom fromto="0 0 0 0 0 0.33" size="0.032" mass="1.4"/>
          <body name="wrist" pos="0 0 0.33">
            <joint name="wrist_pitch_joint"/>
            <geom class="motor" fromto="0 -0.035 0 0 0.09 0" size="0.04" mass="1"/>
            <body name="knuckle" pos="0 0.09 0">
              <joint name="wrist_yaw_joint" axis="0 0 1"/>
              <geom fromto="0 0 0 0 0 0.09" size="0.034" mass="0.9"/>
              <body name="tool" pos="0 0 0.09">
                <joint name="wrist_roll_joint"/>
                <geom class="motor" fromto="0 0.02 0 0 0.1 0" size="0.032" mass="0.4"/>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
</mujoco>

<!-- The built-in arm with a parallel gripper, at a table. Each scene includes it. -->
<mujoco model="demo_gripper_arm">
  <compiler angle="radian" autolimits="true"/>
  <option timestep="0.002" integrator="implicitfast" cone="elliptic" impratio="10"/>
  <statistic center="0.35 0 0.75" extent="1.1"/>
  <default>
    <default class="arm">
      <joint axis="0 1 0" range="-3.1 3.1" armature="0.12" damping="0.8"/>
      <geom type="capsule" contype="0" conaffinity="0" rgba="0.85 0.86 0.88 1"/>
      <default class="motor">
        <geom type="cylinder" rgba="0.95 0.5 0.15 1"/>
      </default>
      <default class="finger">
        <joint type="slide" range="0 0.04" armature="0.2" damping="10"/>
        <geom type="box" size="0.005 0.03 0.01" mass="0.03" contype="1" condim="4"
              rgba="0.2 0.2 0.22 1"/>
      </default>
    </default>
  </default>
  <worldbody>
    <light pos="1 -1 2.5" dir="-0.4 0.4 -1"/>
    <geom name="floor" type="plane" size="1.5 1.5 0.1" rgba="0.3 0.33 0.38 1"/>
    <geom name="pedestal" type="cylinder" fromto="0 0 0 0 0 0.6" size="0.07"/>
    <geom name="table" type="box" pos="0.5 0.05 0.58" size="0.25 0.35 0.02" friction="0.4"
          rgba="0.6 0.5 0.4 1"/>
    <body name="turret" pos="0 0 0.6" childclass="arm">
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
                <geom name="palm" class="finger" pos="0 0.11 0" size="0.05 0.01 0.02" mass="0.3"/>
                <!-- Between the pads. Its axes are the world's while the gripper points down. -->
                <site name="grasp" pos="0 0.168 0" xyaxes="0 0 1 -1 0 0" size="0.003"/>
                <body name="left_finger" pos="0.005 0.15 0">
                  <joint name="finger_joint" class="finger" axis="1 0 0"/>
                  <geom class="finger"/>
                </body>
                <body name="right_finger" pos="-0.005 0.15 0">
                  <joint name="right_finger_joint" class="finger" axis="-1 0 0"/>
                  <geom class="finger"/>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
  <equality>
    <joint joint1="right_finger_joint" joint2="finger_joint" solref="0.005 1"/>
  </equality>
  <actuator>
    <position name="gripper" joint="finger_joint" kp="1500" kv="100" forcerange="-30 30"/>
  </actuator>
</mujoco>

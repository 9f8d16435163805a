<!-- A 12 kg quadruped with 0.4 m legs, from primitives. It models no particular product. -->
<mujoco model="demo_quadruped">
  <compiler angle="radian" autolimits="true"/>
  <option timestep="0.002" integrator="implicitfast"/>
  <statistic center="0 0 0.2" extent="1"/>
  <asset>
    <texture name="tiles" type="2d" builtin="checker" width="16" height="16"
             rgb1="0.36 0.39 0.44" rgb2="0.3 0.33 0.38"/>
    <material name="tiles" texture="tiles" texrepeat="2 2" texuniform="true"/>
  </asset>
  <default>
    <joint axis="0 1 0" armature="0.01" damping="0.1" frictionloss="0.1" actuatorfrcrange="-24 24"/>
    <geom type="capsule" contype="0" conaffinity="0" friction="0.8" rgba="0.85 0.86 0.88 1"/>
    <default class="abduction"><joint axis="1 0 0" range="-0.8 0.8"/></default>
    <default class="hip"><joint range="-1 3"/></default>
    <default class="knee"><joint range="-2.7 -0.6" actuatorfrcrange="-32 32"/></default>
    <default class="motor">
      <geom type="cylinder" size="0.042" mass="0.55" rgba="0.95 0.5 0.15 1"/>
    </default>
    <default class="thigh"><geom fromto="0 0 0 0 0 -0.2" size="0.018" mass="0.3"/></default>
    <default class="shin"><geom fromto="0 0 0 0 0 -0.19" size="0.011" mass="0.15"/></default>
    <default class="foot">
      <geom type="sphere" pos="0 0 -0.2" size="0.022" mass="0.05" conaffinity="1"
            rgba="0.1 0.1 0.1 1"/>
    </default>
  </default>
  <worldbody>
    <light directional="true" dir="-0.3 0.4 -1"/>
    <geom name="floor" type="plane" size="0 0 0.5" contype="1" material="tiles" rgba="1 1 1 1"/>
    <body name="trunk" pos="0 0 0.3">
      <freejoint/>
      <geom name="trunk" type="box" size="0.2 0.065 0.05" mass="5.6" conaffinity="1"/>
      <body name="front_left_shoulder" pos="0.18 0.05 0">
        <joint name="front_left_abduction" class="abduction"/>
        <geom class="motor" fromto="0 0 0 0 0.05 0"/>
        <body name="front_left_thigh" pos="0 0.08 0">
          <joint name="front_left_hip" class="hip"/>
          <geom class="motor" fromto="0 -0.02 0 0 0.02 0"/>
          <geom class="thigh"/>
          <body name="front_left_shin" pos="0 0 -0.2">
            <joint name="front_left_knee" class="knee"/>
            <geom class="shin"/>
            <geom name="front_left_foot" class="foot"/>
          </body>
        </body>
      </body>
      <body name="front_right_shoulder" pos="0.18 -0.05 0">
        <joint name="front_right_abduction" class="abduction"/>
        <geom class="motor" fromto="0 0 0 0 -0.05 0"/>
        <body name="front_right_thigh" pos="0 -0.08 0">
          <joint name="front_right_hip" class="hip"/>
          <geom class="motor" fromto="0 -0.02 0 0 0.02 0"/>
          <geom class="thigh"/>
          <body name="front_right_shin" pos="0 0 -0.2">
            <joint name="front_right_knee" class="knee"/>
            <geom class="shin"/>
            <geom name="front_right_foot" class="foot"/>
          </body>
        </body>
      </body>
      <body name="rear_left_shoulder" pos="-0.18 0.05 0">
        <joint name="rear_left_abduction" class="abduction"/>
        <geom class="motor" fromto="0 0 0 0 0.05 0"/>
        <body name="rear_left_thigh" pos="0 0.08 0">
          <joint name="rear_left_hip" class="hip"/>
          <geom class="motor" fromto="0 -0.02 0 0 0.02 0"/>
          <geom class="thigh"/>
          <body name="rear_left_shin" pos="0 0 -0.2">
            <joint name="rear_left_knee" class="knee"/>
            <geom class="shin"/>
            <geom name="rear_left_foot" class="foot"/>
          </body>
        </body>
      </body>
      <body name="rear_right_shoulder" pos="-0.18 -0.05 0">
        <joint name="rear_right_abduction" class="abduction"/>
        <geom class="motor" fromto="0 0 0 0 -0.05 0"/>
        <body name="rear_right_thigh" pos="0 -0.08 0">
          <joint name="rear_right_hip" class="hip"/>
          <geom class="motor" fromto="0 -0.02 0 0 0.02 0"/>
          <geom class="thigh"/>
          <body name="rear_right_shin" pos="0 0 -0.2">
            <joint name="rear_right_knee" class="knee"/>
            <geom class="shin"/>
            <geom name="rear_right_foot" class="foot"/>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
</mujoco>

# The B2W's low-level interface, through unitree_ros2. Not yet tried on hardware.
ros:
  network: true  # The robot's own computer publishes them.
  joint_states: lowstate
  command:
    topic: lowcmd
    type: unitree_go/LowCmd
    idle_publishers: [_CREATED_BY_BARE_DDS_APP_]  # The robot's own programs, and any on its SDK.
    motors: [FR_hip_joint, FR_thigh_joint, FR_calf_joint, FL_hip_joint, FL_thigh_joint, FL_calf_joint,
             RR_hip_joint, RR_thigh_joint, RR_calf_joint, RL_hip_joint, RL_thigh_joint, RL_calf_joint,
             FR_wheel_joint, FL_wheel_joint, RR_wheel_joint, RL_wheel_joint]

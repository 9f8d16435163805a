# The B2's low-level interface, through unitree_ros2. Not yet tried on hardware.
ros:
  network: true  # The robot's own computer publishes them.
  joint_states: lowstate
  command:
    topic: lowcmd
    type: unitree_go/LowCmd
    idle_publishers: [_CREATED_BY_BARE_DDS_APP_]  # The robot's own programs, and any on its SDK.
    motors:
      - {joint: FR_hip_joint, mode: 10}
      - {joint: FR_thigh_joint, mode: 10}
      - {joint: FR_calf_joint, mode: 10}
      - {joint: FL_hip_joint, mode: 10}
      - {joint: FL_thigh_joint, mode: 10}
      - {joint: FL_calf_joint, mode: 10}
      - {joint: RR_hip_joint, mode: 10}
      - {joint: RR_thigh_joint, mode: 10}
      - {joint: RR_calf_joint, mode: 10}
      - {joint: RL_hip_joint, mode: 10}
      - {joint: RL_thigh_joint, mode: 10}
      - {joint: RL_calf_joint, mode: 10}

# The H1's low-level interface, through unitree_ros2. Not yet tried on hardware.
ros:
  network: true  # The robot's own computer publishes them.
  joint_states: lowstate
  imu_site: torso_link
  command:
    topic: lowcmd
    type: unitree_go/LowCmd
    idle_publishers: [_CREATED_BY_BARE_DDS_APP_]  # The robot's own programs, and any on its SDK.
    motors:
      - {joint: right_hip_roll_joint, mode: 10}
      - {joint: right_hip_pitch_joint, mode: 10}
      - {joint: right_knee_joint, mode: 10}
      - {joint: left_hip_roll_joint, mode: 10}
      - {joint: left_hip_pitch_joint, mode: 10}
      - {joint: left_knee_joint, mode: 10}
      - {joint: torso_joint, kp: 300, kd: 3, mode: 10}
      - {joint: left_hip_yaw_joint, mode: 10}
      - {joint: right_hip_yaw_joint, mode: 10}
      - {mode: 10}  # Not fitted.
      - left_ankle_joint
      - right_ankle_joint
      - {joint: right_shoulder_pitch_joint, kp: 100, kd: 2}
      - {joint: right_shoulder_roll_joint, kp: 100, kd: 2}
      - {joint: right_shoulder_yaw_joint, kp: 50, kd: 2}
      - {joint: right_elbow_joint, kp: 50, kd: 2}
      - {joint: left_shoulder_pitch_joint, kp: 100, kd: 2}
      - {joint: left_shoulder_roll_joint, kp: 100, kd: 2}
      - {joint: left_shoulder_yaw_joint, kp: 50, kd: 2}
      - {joint: left_elbow_joint, kp: 50, kd: 2}

# The 29-joint G1's low-level interface, through unitree_ros2. Not yet tried on hardware.
ros:
  network: true  # The robot's own computer publishes them.
  joint_states: lowstate
  command:
    topic: lowcmd
    type: unitree_hg/LowCmd
    idle_publishers: [_CREATED_BY_BARE_DDS_APP_]  # The robot's own programs, and any on its SDK.
    motors:
      - left_hip_pitch_joint
      - left_hip_roll_joint
      - left_hip_yaw_joint
      - left_knee_joint
      - left_ankle_pitch_joint
      - left_ankle_roll_joint
      - right_hip_pitch_joint
      - right_hip_roll_joint
      - right_hip_yaw_joint
      - right_knee_joint
      - right_ankle_pitch_joint
      - right_ankle_roll_joint
      - {joint: waist_yaw_joint, kp: 300, kd: 3}
      - {joint: waist_roll_joint, kp: 300, kd: 3}
      - {joint: waist_pitch_joint, kp: 300, kd: 3}
      - {joint: left_shoulder_pitch_joint, kp: 100, kd: 2}
      - {joint: left_shoulder_roll_joint, kp: 100, kd: 2}
      - {joint: left_shoulder_yaw_joint, kp: 50, kd: 2}
      - {joint: left_elbow_joint, kp: 50, kd: 2}
      - {joint: left_wrist_roll_joint, kp: 20, kd: 1}
      - {joint: left_wrist_pitch_joint, kp: 20, kd: 1}
      - {joint: left_wrist_yaw_joint, kp: 20, kd: 1}
      - {joint: right_shoulder_pitch_joint, kp: 100, kd: 2}
      - {joint: right_shoulder_roll_joint, kp: 100, kd: 2}
      - {joint: right_shoulder_yaw_joint, kp: 50, kd: 2}
      - {joint: right_elbow_joint, kp: 50, kd: 2}
      - {joint: right_wrist_roll_joint, kp: 20, kd: 1}
      - {joint: right_wrist_pitch_joint, kp: 20, kd: 1}
      - {joint: right_wrist_yaw_joint, kp: 20, kd: 1}

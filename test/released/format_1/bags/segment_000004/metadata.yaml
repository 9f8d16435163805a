rosbag2_bagfile_information:
  compression_format: ''
  compression_mode: ''
  duration:
    nanoseconds: 2545000000
  files:
  - duration:
      nanoseconds: 2545000000
    message_count: 1072
    path: segment_000004_0.mcap
    starting_time:
      nanoseconds_since_epoch: 9350000000
  message_count: 1072
  relative_file_paths:
  - segment_000004_0.mcap
  starting_time:
    nanoseconds_since_epoch: 9350000000
  storage_identifier: mcap
  topics_with_message_count:
  - message_count: 510
    topic_metadata:
      name: /joint_states
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/JointState
  - message_count: 510
    topic_metadata:
      name: /joint_commands
      offered_qos_profiles: ''
      serialization_format: cdr
      type: std_msgs/msg/Float64MultiArray
  - message_count: 51
    topic_metadata:
      name: /sim2real/desired_states
      offered_qos_profiles: ''
      serialization_format: cdr
      type: trajectory_msgs/msg/JointTrajectory
  - message_count: 1
    topic_metadata:
      name: /joint_trajectory
      offered_qos_profiles: ''
      serialization_format: cdr
      type: trajectory_msgs/msg/JointTrajectory
  version: 5

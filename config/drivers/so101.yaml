# An SO-101 follower under ros2_control, as legalaspro/so101-ros-physical-ai starts it. Not yet tried on hardware.
rate: 100
actuation: {mode: position}
ros:
  joint_states: follower/joint_states
  command:
    topic: follower/forward_controller/commands
    type: std_msgs/Float64MultiArray
    joints: [shoulder_pan, shoulder_lift, elbow_flex, wrist_flex, wrist_roll, gripper]

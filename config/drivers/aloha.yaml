# ALOHA's two followers under Interbotix's xs_sdk, with MuJoCo Menagerie's names. Not yet tried on hardware.
rate: 100
actuation: {mode: position}
ros:
  joint_states: follower_left/joint_states
  joints:
    left/waist: {name: waist}
    left/shoulder: {name: shoulder}
    left/elbow: {name: elbow}
    left/forearm_roll: {name: forearm_roll}
    left/wrist_angle: {name: wrist_angle}
    left/wrist_rotate: {name: wrist_rotate}
    # The motor's 0.6197 to 1.6214 rad, which ALOHA calls closed and open, are the model's 2 to 37 mm.
    left/left_finger: {name: gripper, scale: 0.03494, offset: -0.01965}
    right/waist: {name: waist}
    right/shoulder: {name: shoulder}
    right/elbow: {name: elbow}
    right/forearm_roll: {name: forearm_roll}
    right/wrist_angle: {name: wrist_angle}
    right/wrist_rotate: {name: wrist_rotate}
    right/left_finger: {name: gripper, scale: 0.03494, offset: -0.01965}
  command:
    topic: follower_left/commands/joint_group
    type: interbotix_xs_msgs/JointGroupCommand
    joints: [left/waist, left/shoulder, left/elbow, left/forearm_roll, left/wrist_angle, left/wrist_rotate]
  parts:
    - joints: [left/left_finger]
      topic: follower_left/commands/joint_single
      type: interbotix_xs_msgs/JointSingleCommand
    - joints: [right/waist, right/shoulder, right/elbow, right/forearm_roll, right/wrist_angle, right/wrist_rotate]
      joint_states: follower_right/joint_states
      topic: follower_right/commands/joint_group
      type: interbotix_xs_msgs/JointGroupCommand
    - joints: [right/left_finger]
      joint_states: follower_right/joint_states
      topic: follower_right/commands/joint_single
      type: interbotix_xs_msgs/JointSingleCommand

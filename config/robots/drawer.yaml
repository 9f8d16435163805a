# The built-in arm with a gripper, which opens a drawer as far as the goal.
name: demo_drawer
model: drawer.xml
joints: [shoulder_pan_joint, shoulder_lift_joint, elbow_joint,
         wrist_pitch_joint, wrist_yaw_joint, wrist_roll_joint, finger_joint]
home: [0.0, 0.25, 1.65, -0.3292, -1.5708, 0.0, 0.04]
actuation:
  mode: [effort, effort, effort, effort, effort, effort, position]
limits:
  effort: [120, 120, 90, 25, 25, 25, 30]
  velocity: 3.0
objects:
  drawer_joint: {topic: /drawer/joint_states}
policy:
  type: python
  entry: scripts.py:drawer
  rate: 50
  goal: pose
  reach: {body: handle, lower: [0.43, 0.1, 0.65], upper: [0.49, 0.1, 0.65], tolerance: 0.015}
  action:
    tool: {at: grasp}
    binary: [{joints: [finger_joint], open: 0.04, closed: 0}]
ros:
  command: {topic: /joint_commands, type: sensor_msgs/JointState}

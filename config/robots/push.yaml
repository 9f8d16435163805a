# The built-in arm with a gripper, which pushes a puck to a goal.
name: demo_push
model: push.xml
joints: [shoulder_pan_joint, shoulder_lift_joint, elbow_joint,
         wrist_pitch_joint, wrist_yaw_joint, wrist_roll_joint, finger_joint]
home: [0.0, 0.25, 1.65, -0.3292, -1.5708, 0.0, 0.04]
actuation:
  mode: [effort, effort, effort, effort, effort, effort, position]
limits:
  effort: [120, 120, 90, 25, 25, 25, 30]
  velocity: 3.0
objects:
  puck: {topic: /puck/pose, scatter: [0.02, 0.05, 0, 0]}
policy:
  type: python
  entry: scripts.py:push
  rate: 50
  goal: pose
  reach: {body: puck, lower: [0.58, 0.04, 0.62], upper: [0.62, 0.16, 0.62], tolerance: 0.015}
  action:
    tool: {at: grasp}
    binary: [{joints: [finger_joint], open: 0.04, closed: 0.022}]
ros:
  command: {topic: /joint_commands, type: sensor_msgs/JointState}

# The built-in arm with a gripper, which picks up a cube and puts it on a shelf.
name: demo_lift
model: lift.xml
joints: [shoulder_pan_joint, shoulder_lift_joint, elbow_joint,
         wrist_pitch_joint, wrist_yaw_joint, wrist_roll_joint, finger_joint]
home: [0.0, 0.25, 1.65, -0.3292, -1.5708, 0.0, 0.04]
actuation:
  mode: [effort, effort, effort, effort, effort, effort, position]
limits:
  effort: [120, 120, 90, 25, 25, 25, 30]
  velocity: 3.0
objects:
  cube: {topic: /cube/pose, scatter: [0.06, 0.06, 0, 0.5]}
policy:
  type: python
  entry: scripts.py:lift
  rate: 50
  goal: pose
  reach: {body: cube, lower: [0.46, -0.12, 0.67], upper: [0.54, -0.08, 0.67], tolerance: 0.01}
  action:
    tool: {at: grasp}
    binary: [{joints: [finger_joint], open: 0.04, closed: 0}]
ros:
  command: {topic: /joint_commands, type: sensor_msgs/JointState}

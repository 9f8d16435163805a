# The built-in arm reaches for a cube whose place it is told. It is the teacher of camera.yaml.
name: demo_camera
model: camera.xml
joints: [shoulder_pan_joint, shoulder_lift_joint, elbow_joint,
         wrist_pitch_joint, wrist_yaw_joint, wrist_roll_joint, finger_joint]
home: [0.0, 0.25, 1.65, -0.3292, -1.5708, 0.0, 0.04]
actuation:
  mode: [effort, effort, effort, effort, effort, effort, position]
limits:
  effort: [120, 120, 90, 25, 25, 25, 30]
  velocity: 3.0
objects:
  cube: {topic: /cube/pose, scatter: [0.09, 0.16, 0, 0.5]}
cameras:
  front: {camera: front, topic: /camera/image_raw, size: [64, 64], rate: 15}
policy:
  type: python
  entry: scripts.py:reach
  rate: 50
  goal: pose
  reach: {body: grasp, frame: cube, lower: [0, 0, 0.07], upper: [0, 0, 0.28], tolerance: 0.02}
  action:
    tool: {at: grasp, kp: 40}
    joints: [shoulder_pan_joint, shoulder_lift_joint, elbow_joint,
             wrist_pitch_joint, wrist_yaw_joint, wrist_roll_joint]
    command_lower: [0.33, -0.2, 0.68, -1, -1, -1, -1]
    command_upper: [0.67, 0.3, 0.95, 1, 1, 1, 1]
ros:
  command: {topic: /joint_commands, type: sensor_msgs/JointState}

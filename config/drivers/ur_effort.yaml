# Universal Robots' driver, in effort mode. Not yet tried on hardware.
actuation: {mode: effort, gravity_compensated: true}
safety:
  stop_service: controller_manager/switch_controller
  holds_itself: true
  check_gravity: false  # Its efforts are motor currents.
ros:
  command:
    topic: forward_effort_controller/commands
    type: std_msgs/Float64MultiArray
    joints: [shoulder_pan_joint, shoulder_lift_joint, elbow_joint, wrist_1_joint, wrist_2_joint, wrist_3_joint]

# Isaac Sim's joint state publisher and subscriber, in either mode. Not yet tried with Isaac Sim.
ros:
  joint_states: isaac_joint_states
  command: {topic: isaac_joint_commands, type: sensor_msgs/JointState}

"""Takes policies out of the lab: ONNX, robots' poses and commands, and ROS 2."""

"""The twin fit, network training, the gate and the model store. Internal."""

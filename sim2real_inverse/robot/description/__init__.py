"""From an MJCF or URDF file to a MuJoCo model."""

"""The robot file as typed config, and the MuJoCo model that it describes. Internal."""

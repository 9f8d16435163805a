"""The part of `doctor` that looks at the live graph. Internal."""

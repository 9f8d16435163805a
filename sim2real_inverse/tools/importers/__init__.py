"""From other tools' files to a robot file."""

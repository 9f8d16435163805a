"""What a recording holds, for `inspect` and `report`."""

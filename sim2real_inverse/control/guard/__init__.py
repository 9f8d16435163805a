"""What the controller and its guard share."""

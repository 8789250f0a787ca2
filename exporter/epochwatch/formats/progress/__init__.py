"""Records in, events out: which series is the step and which the loss, and how they move."""

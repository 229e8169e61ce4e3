"""One-to-one pairing, which the tasks share."""

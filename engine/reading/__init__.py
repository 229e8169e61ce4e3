"""What all tasks share of reading: rows, keys, the join, findings and a model's answer."""

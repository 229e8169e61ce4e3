"""The events task: triggers, and the arguments that have a role in each."""

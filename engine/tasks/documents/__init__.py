"""The default task: entities, relations and tags."""

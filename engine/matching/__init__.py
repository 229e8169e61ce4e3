"""Pair predicted items with gold ones. Nothing here knows of evaluate, files or pages."""

"""Formats with a token or a sentence on each line."""

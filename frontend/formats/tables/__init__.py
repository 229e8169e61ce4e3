"""Formats with a header and rows."""

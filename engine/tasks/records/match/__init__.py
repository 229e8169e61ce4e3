"""Pair the fields and rows of two records."""

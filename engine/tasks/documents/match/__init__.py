"""Pair the entities and relations of many examples at a time."""

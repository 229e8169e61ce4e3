"""Clusters of mentions."""

"""Relation classification, with one label for each example."""

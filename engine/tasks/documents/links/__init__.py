"""Entities that are linked to the ids of a knowledge base."""

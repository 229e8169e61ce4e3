"""Shapes of example that are not the one form. `table` lists them."""

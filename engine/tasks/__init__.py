"""A folder for each configuration. `table` lists them."""

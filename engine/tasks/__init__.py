"""One module for each configuration. `table` lists them."""

"""The rows of tools and benchmarks. `table` lists them."""

"""Find the answer in what a model returned."""

"""`compute_metrics` for a `transformers.Trainer`. Neither torch nor transformers is imported."""

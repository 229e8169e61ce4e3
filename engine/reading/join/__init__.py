"""Set each prediction beside its reference."""

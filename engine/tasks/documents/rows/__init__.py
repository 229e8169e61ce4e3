"""What a whole container of documents needs before the sides meet."""

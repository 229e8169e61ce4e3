"""JSON records, compared field by field."""

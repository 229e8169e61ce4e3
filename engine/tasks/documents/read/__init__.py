"""From a pair of examples, whatever their shapes, to columns."""

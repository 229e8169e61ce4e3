"""Rules that loosen how two values compare."""

"""What a redaction hides, whatever the labels."""

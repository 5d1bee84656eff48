"""Source text to a small IR that points back at the source."""

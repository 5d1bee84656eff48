"""Source edits."""

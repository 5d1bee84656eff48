"""Where evaluation starts, and the search through callers from there."""

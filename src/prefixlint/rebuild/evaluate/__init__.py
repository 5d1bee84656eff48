"""The interpreter. It does no searching and knows no framework."""

"""Rebuild the requests that code would send, by running it with abstract values."""

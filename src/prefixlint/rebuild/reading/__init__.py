"""Turn the values that reach a call into a `Request`."""

"""What logged responses say about the cache."""

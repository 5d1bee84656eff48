"""Finding files, resolving imports, loading modules on demand, and the disk cache."""

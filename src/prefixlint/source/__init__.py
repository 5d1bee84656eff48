"""Finding, decoding and parsing files; imports; the disk cache."""

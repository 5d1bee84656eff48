"""One file per rule: requests in, findings out."""

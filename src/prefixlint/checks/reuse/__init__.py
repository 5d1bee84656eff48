"""Whether each request is cached: the verdicts of `explain`, `--base` and the coverage line."""

"""Judge requests that were really sent: `prefixlint replay`, and the pytest plugin."""

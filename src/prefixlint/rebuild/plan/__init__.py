"""What to evaluate: the sinks, and the routes to them that the call graph proposes."""

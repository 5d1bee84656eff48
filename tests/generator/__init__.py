"""Random programs whose static verdict must agree with the executed one. See docs/testing.md."""

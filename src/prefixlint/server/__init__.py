"""The language server: `check` and `explain`, while the user types."""

"""Commands, configuration and exit codes."""

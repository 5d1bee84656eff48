"""The error that users are meant to read."""


class UserError(Exception):
    """Bad usage, configuration or input. Its text names the cause, and the exit code is 2."""

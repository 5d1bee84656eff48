"""Settings: what a project may configure, and where they are found."""

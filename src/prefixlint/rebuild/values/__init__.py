"""Abstract values, and the operations on them that run no code of the project."""

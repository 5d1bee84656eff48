"""A static linter that finds what breaks LLM prompt caching in Python code."""

__version__ = "0.1.0"

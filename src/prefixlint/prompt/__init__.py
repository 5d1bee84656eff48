"""Requests as a provider sees them, and the models that they go to."""

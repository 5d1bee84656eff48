"""Text and model in, a token range out."""

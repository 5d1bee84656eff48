"""Abstract values and the interpreter that computes them."""

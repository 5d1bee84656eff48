"""One adapter for each SDK or framework: a call and its values in, a draft request out."""

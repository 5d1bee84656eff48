"""One adapter per SDK or framework: a call and its values in, a request out."""

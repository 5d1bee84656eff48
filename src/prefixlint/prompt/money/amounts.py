"""Amounts of money, as people read them."""

from math import floor, log10


def dollars(amount: float) -> str:
    """Cents, or as many places as two significant digits need."""
    size = abs(amount)
    places = 2 if size == 0 or size >= 0.1 else min(1 - floor(log10(size)), 8)
    return f"{'-' if amount < 0 else ''}${size:,.{places}f}"

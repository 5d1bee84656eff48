from datetime import datetime

from clock import stamp


def intro():
    return f"It is {stamp()}."


def footer(extra):
    return f"Sent at {datetime.now()}. {extra}"

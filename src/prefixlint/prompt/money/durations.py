"""Lengths of time, written as in `6h` or `1h30m`."""

import re
from fractions import Fraction

DAY = 86_400
_SECONDS = {"w": 7 * DAY, "d": DAY, "h": 3_600, "m": 60, "s": 1}
_TERM = re.compile(
    r"\s*(\d{1,9}(?:\.\d{1,9})?)\s*(w(?:eeks?)?|d(?:ays?)?|h(?:(?:ou)?rs?)?"
    r"|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)\s*"
)


def parse_duration(text: str) -> Fraction:
    """In seconds."""
    terms = _TERM.findall(text.lower())
    seconds = sum((Fraction(number) * _SECONDS[unit[0]] for number, unit in terms), Fraction())
    if not seconds or _TERM.sub("", text.lower()):
        raise ValueError(f"`{text}` is not a length of time, such as 90s, 15m, 1h30m or 2d")
    return seconds


def spell_duration(seconds: float) -> str:
    rest, terms = round(seconds, 3), []
    for unit in "dhm":
        whole, rest = divmod(rest, _SECONDS[unit])
        terms += [f"{whole:.0f}{unit}"] if whole else []
    return "".join(terms) + (f"{rest:g}s" if rest or not terms else "")

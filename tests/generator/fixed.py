"""Make the fixes that are offered for a generated program, and run it again."""

import json
import operator
import re
from collections import Counter
from functools import reduce

FLAGS = {"safe": ("--fix",), "unsafe": ("--fix", "--unsafe-fixes")}
_WORD = re.compile("[A-Z]?[a-z]*[g-z][a-z]*")  # not part of a random hexadecimal number


def offered(findings, applicability):
    return sum(bool(f["fix"]) and f["fix"]["applicability"] == applicability for f in findings)


def harm(source, before, after):
    """What a fix has changed in the requests, beyond the order of what varied."""
    if not (source.rules or source.daily or source.listed) and _bodies(before) != _bodies(after):
        return "a request that never varied has changed"
    lost = _words_of_every_call(before) - _words_of_every_call(after)
    return f"no longer sent: {', '.join(lost)}" if lost else None


def _bodies(run):
    return [json.dumps(call.body) for call in run.calls]


def _words_of_every_call(run):
    texts = (body.replace("\\n", " ") for body in _bodies(run))
    return reduce(operator.and_, (Counter(_WORD.findall(text)) for text in texts))

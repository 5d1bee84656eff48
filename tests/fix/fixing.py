"""Fix a source whose findings are marked in it, without the analyser.

`«…»` is a repair's span, and `⟦…⟧` is where a varying value enters a text.
"""

import re
from textwrap import dedent

from prefixlint.findings import Repair, RepairKind, Span
from prefixlint.fix.plan import plan_fixes

PATH = "/project/app.py"
MARKS = "«»⟦⟧"


def unmarked(source):
    return re.sub(f"[{MARKS}]", "", dedent(source).removeprefix("\n"))


def spans(source, marks, path):
    text = dedent(source).removeprefix("\n")

    def place(offset):
        lines = re.sub(f"[{MARKS}]", "", text[:offset]).split("\n")
        return len(lines), len(lines[-1]) + 1

    opened, found = [], []
    for mark in re.finditer(f"[{marks}]", text):
        if mark[0] == marks[0]:
            opened.append(place(mark.start()))
        else:
            found.append(Span(path, *opened.pop(), *place(mark.start())))
    return found


def repairs(source, kind, argument="", *, path=PATH):
    return [
        Repair(RepairKind(kind), span, True, argument, volatile)
        for span in spans(source, "«»", path)
        for volatile in spans(source, "⟦⟧", path) or [None]
    ]


def outcome(source, kind, argument=""):
    """The fixed source, or `declined: REASON`."""
    files, declined = plan_fixes(repairs(source, kind, argument), {PATH: unmarked(source).encode()})
    return files[0].new.decode() if files else f"declined: {next(iter(declined.values()))}"

"""Fix a source whose findings are marked in it, without the analyser.

`«…»` is a repair's span, and `⟦…⟧` is where a varying value enters a text.
"""

import re
from textwrap import dedent

from prefixlint.findings import Finding, Repair, RepairKind, Severity, Span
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


def findings(source, kind, argument="", *, safe=True, path=PATH):
    repairs = [
        Repair(RepairKind(kind), span, safe, argument, volatile)
        for span in spans(source, "«»", path)
        for volatile in spans(source, "⟦⟧", path) or [None]
    ]
    return [Finding("PFX101", Severity.ERROR, "", "", r.span, repair=r) for r in repairs]


def outcome(source, kind, argument=""):
    """The fixed source, or `declined: REASON`."""
    reasons = []
    fixes = plan_fixes(
        findings(source, kind, argument),
        unsafe=True,
        overlay={PATH: unmarked(source).encode()},
        on_declined=lambda _, reason: reasons.append(reason),
    )
    return fixes[0].new.decode() if fixes else f"declined: {reasons[0]}"

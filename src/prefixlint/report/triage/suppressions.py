"""Ignore comments, and PFX902 for those that hide nothing."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from prefixlint.catalogue import REUSE_REGRESSED, UNREADABLE_FILE, UNUSED_SUPPRESSION, expand, rules
from prefixlint.errors import UserError
from prefixlint.findings import Finding, Severity, Span
from prefixlint.report.triage.outline import Comment, Outline, read_outline
from prefixlint.source.sources import Sources

_DATA_SUFFIX = re.compile(r"\.(?!py[iw]?$|ipynb$)\w+$")
_OURS = re.compile(
    r"#\s*prefixlint\s*:\s*(?P<verb>[\w-]+)"
    r"(?:\s*\[(?P<words>[^\]]*)\]|(?P<unbracketed>\s*[\[=:(]|\s+PFX\d+))?"
)
_NOQA = re.compile(
    r"#\s*(?P<file>prefixlint\s*:\s*)?(?i:noqa)\s*:\s*(?P<words>(?:[A-Z]+[0-9]+[,\s]*)+)"
)
_FORMS = "write `# prefixlint: ignore[CODE] reason` or `# prefixlint: ignore-file[CODE] reason`"


@dataclass(eq=False)
class _Suppression:
    """One code or name of one comment."""

    span: Span
    rows: range | None  # None for the whole file
    word: str
    codes: Collection[str] = ()
    fault: str = ""
    used: bool = False

    def covers(self, code: str, span: Span) -> bool:
        rows = self.rows
        overlaps = rows is None or (span.row < rows.stop and rows.start <= span.end_row)
        return overlaps and code in self.codes


def apply_suppressions(
    findings: Sequence[Finding], sources: Sources, judged: Iterable[str], enabled: Collection[str]
) -> tuple[list[Finding], int]:
    """What is left, with PFX902 for the comments in `judged` files; and how many were hidden."""
    found: dict[str, list[_Suppression]] = {}

    def suppressions_in(path: str) -> list[_Suppression]:
        if path not in found:
            found[path] = list(_read(path, sources))
        return found[path]

    def is_hidden(finding: Finding) -> bool:
        spans = (finding.span, *(step.span for step in finding.trace))
        hits = [s for at in spans for s in suppressions_in(at.path) if s.covers(finding.code, at)]
        for suppression in hits:
            suppression.used = True
        return bool(hits)

    kept = [finding for finding in findings if not is_hidden(finding)]
    hidden = len(findings) - len(kept)
    unreadable = {finding.span.path for finding in findings if finding.code == UNREADABLE_FILE}
    for path in sorted(set(judged) - unreadable):
        unused = _unused(suppressions_in(path), enabled)
        kept += [finding for finding in unused if not is_hidden(finding)]
    return kept, hidden


def _unused(suppressions: list[_Suppression], enabled: Collection[str]) -> list[Finding]:
    by_comment: dict[Span, list[_Suppression]] = defaultdict(list)
    for suppression in suppressions:
        # A rule that is switched off for this run may need its comment in another.
        can_tell = all(code in enabled for code in suppression.codes)
        # PFX501 is reported for one change only, and its comment must not block the next.
        is_exempt = suppression.codes in ({UNUSED_SUPPRESSION}, {REUSE_REGRESSED})
        if can_tell and not suppression.used and not is_exempt:
            by_comment[suppression.span].append(suppression)
    findings = []
    for span, idle in by_comment.items():
        words = ", ".join(suppression.word for suppression in idle)
        fault = next((suppression.fault for suppression in idle if suppression.fault), "")
        why = "names an unknown rule" if words else "is malformed"
        message = f"this comment {why}" if fault else f"this comment hides no {words}"
        remedy = fault or "remove it, or move it to a line of the finding's trace"
        findings.append(Finding(UNUSED_SUPPRESSION, Severity.WARNING, message, remedy, span))
    return findings


def _read(path: str, sources: Sources) -> Iterator[_Suppression]:
    text = sources.text(path)
    if "prefixlint" not in text and "PFX" not in text:
        return
    lines = sources.lines(path)
    if _DATA_SUFFIX.search(path):
        outline = Outline([Comment(line, row, 1, row, False) for row, line in enumerate(lines, 1)])
    else:
        outline = read_outline(lines)
    for comment in outline.comments:
        for match, whole_file, words, fault in _directives(comment.text):
            start = comment.column + match.start()
            span = Span(path, comment.row, start, comment.row, start + len(match[0].rstrip(", ")))
            rows = None if whole_file else _rows(comment, outline)
            if fault:
                yield _Suppression(span, rows, "", fault=fault)
            for word in words:
                yield _suppression(span, rows, word)


def _directives(comment: str) -> Iterator[tuple[re.Match[str], bool, list[str], str]]:
    """Each directive, whether it is for the whole file, its codes, and what is wrong with it."""
    for match in _NOQA.finditer(comment):
        yield match, bool(match["file"]), re.findall(r"PFX[0-9]+", match["words"]), ""
    for match in _OURS.finditer(comment):
        if _NOQA.match(comment, match.start()):
            continue
        words = ["ALL"] if match["words"] is None else re.findall(r"[^,\s]+", match["words"])
        if (
            match["verb"] in ("ignore", "ignore-file", "noqa")
            and words
            and not match["unbracketed"]
        ):
            yield match, match["verb"] != "ignore", words, ""
        else:
            yield match, False, [], _FORMS


def _suppression(span: Span, rows: range | None, word: str) -> _Suppression:
    if word == "ALL":
        return _Suppression(span, rows, "finding", rules().keys() - {UNUSED_SUPPRESSION})
    try:
        return _Suppression(span, rows, word, expand([word]))
    except UserError as error:
        return _Suppression(span, rows, word, fault=str(error))


def _rows(comment: Comment, outline: Outline) -> range:
    statement = outline.statement_from(comment.row)
    if not (comment.stands_alone and statement):
        return range(comment.first_row, comment.row + 1)
    if statement.first_row > comment.row:
        return range(comment.row, statement.last_row + 1)
    return range(comment.row, comment.row + 2)  # inside brackets: the next line

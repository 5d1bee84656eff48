"""Findings, hints and fixes in the protocol's terms."""

import contextlib
import re
import tokenize
from collections.abc import Iterator

from lsprotocol import types as lsp

from prefixlint.catalogue import UNREADABLE_FILE, UNUSED_SUPPRESSION
from prefixlint.facts import RULES_DIR
from prefixlint.findings import Finding, Severity, Span
from prefixlint.report.model import Item
from prefixlint.report.text import printable
from prefixlint.server.documents import Documents
from prefixlint.server.messages import Fix
from prefixlint.source.text import PYTHON_SUFFIXES, decode_source

_SEVERITIES = {
    Severity.ERROR: lsp.DiagnosticSeverity.Error,
    Severity.WARNING: lsp.DiagnosticSeverity.Warning,
    Severity.NOTE: lsp.DiagnosticSeverity.Information,
}


def diagnostic(item: Item, documents: Documents) -> lsp.Diagnostic:
    def told(span: Span, message: str) -> str:
        notebook = documents.then.notebook(span.path)
        place = "cell {}, line {}: ".format(*notebook.locate(span.row)) if notebook else ""
        return printable(place + message)

    finding = item.finding
    remarks = (printable(": ".join(remark)) for remark in item.remarks())
    return lsp.Diagnostic(
        range=documents.range(finding.span),
        message="\n".join([told(finding.span, finding.message), *remarks]),
        severity=_SEVERITIES[finding.severity],
        code=finding.code,
        code_description=lsp.CodeDescription((RULES_DIR / f"{finding.code}.md").as_uri()),
        source="prefixlint",
        related_information=[
            lsp.DiagnosticRelatedInformation(
                lsp.Location(documents.uri(step.span.path), documents.range(step.span)),
                told(step.span, step.message),
            )
            for step in finding.trace
        ],
    )


def verbatim(text: str) -> lsp.MarkupContent:
    """In a fence that none of the user's backticks can close."""
    fence = "`" + max(["``", *re.findall("`+", text)], key=len)
    return lsp.MarkupContent(lsp.MarkupKind.Markdown, f"{fence}text\n{text}\n{fence}")


def actions(item: Item, fix: Fix | None, documents: Documents) -> Iterator[lsp.CodeAction]:
    def action(title: str, path: str, edits: list[lsp.TextEdit], best: bool) -> lsp.CodeAction:
        return lsp.CodeAction(
            title=title,
            kind=lsp.CodeActionKind.QuickFix,
            diagnostics=[diagnostic(item, documents)],
            is_preferred=best,
            edit=lsp.WorkspaceEdit(changes={documents.uri(path): edits}),
        )

    code = item.finding.code
    # Edits that were planned for another text would damage this one.
    if fix and decode_source(fix.path, fix.text) == documents.now.text(fix.path):
        line_end = "\r\n" if b"\r\n" in fix.text else "\n"
        edits = [
            lsp.TextEdit(_range_now(span, documents), text.replace("\n", line_end))
            for span, text in fix.edits
        ]
        title = f"{code}: {fix.title}" + ("" if fix.safe else " (unsafe)")
        yield action(title, fix.path, edits, best=fix.safe)
    if place := _place_for_comment(item.finding, documents):
        path, end = place
        edit = lsp.TextEdit(lsp.Range(end, end), f"  # prefixlint: ignore[{code}]")
        yield action(f"{code}: Ignore with a comment", path, [edit], best=False)


def _range_now(span: Span, documents: Documents) -> lsp.Range:
    start = documents.position(span.path, span.row, span.column)
    return lsp.Range(start, documents.position(span.path, span.end_row, span.end_column))


def _place_for_comment(finding: Finding, documents: Documents) -> tuple[str, lsp.Position] | None:
    """In Python, since a comment in a prompt file might be sent to the model."""
    spans = (finding.span, *(step.span for step in reversed(finding.trace)))
    span = next((span for span in spans if span.path.endswith(PYTHON_SUFFIXES)), None)
    if span is None or finding.code in (UNREADABLE_FILE, UNUSED_SUPPRESSION):
        return None
    row = documents.row(span.path, span.row)
    lines = (line + "\n" for line in documents.now.lines(span.path))
    # The first line that ends outside a string, and not in a backslash.
    with contextlib.suppress(tokenize.TokenError, SyntaxError, ValueError):
        for token in tokenize.generate_tokens(lines.__next__):
            if token.type in (tokenize.NL, tokenize.NEWLINE) and token.start[0] >= row:
                return span.path, documents.position(span.path, token.start[0])
    return None

"""`prefixlint tokens --exact`: say what will be sent, send it, and store the counts."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from prefixlint.cli.project import ProjectOptions, analyse_paths
from prefixlint.cli.tabular import echo_lines
from prefixlint.errors import UserError
from prefixlint.prompt.models import Model, ModelTable
from prefixlint.prompt.tokens.exact import prefix_hash, read_counts, write_counts
from prefixlint.prompt.tokens.prefix import Prefix, request_prefix
from prefixlint.report.text import plural, relative_path

_PARTS = {"tools": "tool", "system": "system block", "messages": "message block"}


class Subject(Struct, frozen=True):
    """One prefix to count."""

    source: str  # a file, or the place of a request
    model: Model
    prefix: Prefix


def project_subjects(
    options: ProjectOptions, root: Path, models: ModelTable, default_model: str | None
) -> list[Subject]:
    """The fully known prefixes of the project's Claude requests."""
    from prefixlint.prompt.wire import known_prefix

    requests = analyse_paths([root], options).requests
    subjects: list[Subject] = []
    for request in requests:
        if body := known_prefix(request):
            source = f"{relative_path(request.span.path)}:{request.span.row}"
            prefix = Prefix(request_prefix(body).blocks, "to last marker")
            for name in request.models or [default_model or ""]:
                model = models.resolve(name, request.platform)
                if model and model.provider == "anthropic":
                    subject = Subject(source, model, prefix)
                    subjects += [] if subject in subjects else [subject]
    found = plural(len({request.span for request in requests}), "request")
    usable = len({subject.source for subject in subjects})
    echo_lines(
        [f"Found {found}, {usable:,} with a known Claude model and a fully known marked prefix."],
        err=True,
    )
    return subjects


def fetch_counts(subjects: Sequence[Subject], path: Path, timeout: float, dry_run: bool) -> None:
    counts = read_counts(path)
    pending: dict[tuple[str, str], tuple[Subject, dict[str, Any]]] = {}
    for subject in subjects:
        body = _sendable(subject)
        if (key := (subject.model.id, prefix_hash(body))) not in counts:
            pending.setdefault(key, (subject, body))
    if not pending:
        echo_lines(["Nothing to send: no prefix lacks a stored count."], err=True)
        return
    listing = [_describe(subject, body) for subject, body in pending.values()]
    amount = plural(len(pending), "prefix", "prefixes")
    if dry_run:
        echo_lines([f"Would send the text of {amount} to count_tokens:", *listing], err=True)
        return
    try:
        from prefixlint.prompt.tokens.count_api import CountApi
    except ImportError as error:
        raise UserError(
            "--exact needs the anthropic SDK: install prefixlint with its `exact` extra, or run "
            "`pip install anthropic` in its environment"
        ) from error
    api = CountApi(timeout)
    echo_lines([f"Sending the text of {amount} to count_tokens at {api.host}:", *listing], err=True)
    for done, (key, (subject, body)) in enumerate(pending.items()):
        try:
            counts[key] = api.count(body, subject.model.like or subject.model.id)
        except UserError as error:
            kept = f"Stored the {plural(done, 'count')} before it" if done else "Nothing was stored"
            raise UserError(f"{subject.source}: {error}\n{kept}.") from error
        write_counts(path, counts)
    echo_lines([f"Stored {plural(len(pending), 'count')} in {relative_path(str(path))}."], err=True)


def _sendable(subject: Subject) -> dict[str, Any]:
    if subject.model.provider != "anthropic":
        raise UserError(f"{subject.source}: --exact counts for Claude only, not {subject.model.id}")
    body = subject.prefix.anthropic_body()
    if body is None:
        raise UserError(f"{subject.source}: --exact needs a body in Anthropic's Messages format")
    return body


def _describe(subject: Subject, body: dict[str, Any]) -> str:
    parts = ", ".join(plural(len(body[key]), noun) for key, noun in _PARTS.items() if key in body)
    return f"    {subject.source} ({subject.model.id}): {parts}"

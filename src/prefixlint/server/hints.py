"""What `explain` says of each request, at the call that sends it and at calls of its wrappers."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator

from prefixlint.checks.view import Facts, View
from prefixlint.cli.checked import Checked
from prefixlint.failures import Failures
from prefixlint.findings import Span
from prefixlint.prompt.tokens.counter import TokenCounter
from prefixlint.report import drawing, phrases
from prefixlint.report.explain import Description, describe
from prefixlint.report.folding import folded
from prefixlint.server.messages import Hint

_MOST_VERDICTS = 2


def hints_of(run: Checked, paths: Collection[str], failures: Failures) -> Iterator[Hint]:
    by_line: dict[tuple[str, int], list[Description]] = defaultdict(list)
    for alike in folded(_described(run, failures)) if paths else []:
        for request in alike:
            for line in {_line(request), _line(request["sent_at"])}:
                by_line[line].append(request)
    for (path, row), requests in by_line.items():
        if path in paths and not run.review.sources.notebook(path):
            yield Hint(Span(path, row, 1, row, 1), _label(requests), drawing.as_text(requests))


def _described(run: Checked, failures: Failures) -> list[Description]:
    settings, review = run.scope.settings, run.review
    counter = TokenCounter(run.scope.cache, settings.exact_file)
    facts = Facts(settings.model_table(), settings.config.default_model, counter)
    views = [View(request, facts) for request in run.requests]
    described = []
    for view in views:
        with failures.contained(view.request.span.path, view.request.span.row):
            described.append(describe(view, views, review.raw, review.sources))
    return described


def _line(place: Description) -> tuple[str, int]:
    return os.path.abspath(place["filename"]), place["location"]["row"]


def _label(requests: list[Description]) -> str:
    """One call may send several prompts, each with its own verdict."""
    pairs = ((phrases.state(first), phrases.reuse(first)) for first, *_ in folded(requests))
    verdicts = list(dict.fromkeys(": ".join(filter(None, pair)) for pair in pairs))
    more = len(verdicts) - _MOST_VERDICTS
    return "; ".join(verdicts[:_MOST_VERDICTS]) + (f"; and {more} more" if more > 0 else "")

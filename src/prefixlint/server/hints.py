"""What `explain` says of each request, at the call that sends it."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from prefixlint.checks.reuse.folding import folded
from prefixlint.cli.checked import Checked
from prefixlint.cli.project import facts_of
from prefixlint.failures import Failures
from prefixlint.findings import Span
from prefixlint.report import drawing, phrases
from prefixlint.report.explain import describe_alike
from prefixlint.server.messages import Hint

_MOST_VERDICTS = 2


def hints_of(run: Checked, paths: Collection[str], failures: Failures) -> Iterator[Hint]:
    by_line: dict[tuple[str, int], list[drawing.Alike]] = defaultdict(list)
    facts, sources = facts_of(run.scope), run.review.sources
    for alike in folded(run.judged):
        span = alike[0].request.span
        if span.path in paths and not sources.notebook(span.path):
            with failures.contained(span.path, span.row):
                described = describe_alike(alike, facts, sources)
                by_line[span.path, span.row].append(described)
    for (path, row), groups in by_line.items():
        yield Hint(Span(path, row, 1, row, 1), _label(groups), drawing.as_text(groups))


def _label(groups: list[drawing.Alike]) -> str:
    """One call may send several prompts, each with its own verdict."""
    pairs = ((first["verdict"]["label"], phrases.reuse(first)) for first, *_ in groups)
    verdicts = list(dict.fromkeys(": ".join(filter(None, pair)) for pair in pairs))
    more = len(verdicts) - _MOST_VERDICTS
    return "; ".join(verdicts[:_MOST_VERDICTS]) + (f"; and {more} more" if more > 0 else "")

"""Compare what `replay` predicts with what providers answered. See docs/replay.md."""

import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

import click
import options
from commits import Commits
from releases import DEFAULT_FOLDER
from tables import listing, table

from prefixlint.config.schema import Config
from prefixlint.config.settings import Settings
from prefixlint.observe.replay.files import Reader
from prefixlint.observe.replay.session import Outcome, Session
from prefixlint.observe.replay.sizes import Size
from prefixlint.observe.usage.records import Call

PINNED = {
    "pydantic/pydantic-ai": "4fda38988f2939fa6ea9cdefcf120693e10ef491",
    "Mirascope/mirascope": "41d433578653411dbff96c6eaca4fa869aafc931",
}
LONG = 1024  # tokens; most models cache nothing shorter, so a miss is easy to predict
FIRST, WARM, JUDGED = "first of its cassette", "may have been warm", "judged"


class Answered(NamedTuple):
    outcome: Outcome
    usage: Call
    standing: str

    @property
    def agrees(self) -> bool:
        return bool(self.outcome.read.likely) == bool(self.usage.read)

    @property
    def family(self) -> str:
        model = self.outcome.model or ""
        names = ("claude", "gpt", "gemini")
        return next((name for name in names if name in model and "oss" not in model), "other")


def answered(outcomes: Iterable[Outcome]) -> Iterator[Answered]:
    """Whether a request is judged depends on the recorded usage alone, never on the prediction."""
    longest, is_warm = 0, False
    for outcome in outcomes:
        if usage := outcome.capture.usage:
            # No earlier request of the cassette can have written that much.
            is_warm |= usage.read > longest
            yield Answered(outcome, usage, FIRST if not longest else WARM if is_warm else JUDGED)
            longest = max(longest, usage.input)


def agreement(requests: Sequence[Answered]) -> str:
    later = [each for each in requests if each.standing != FIRST]
    judged = [each for each in later if each.standing == JUDGED]
    long = [each for each in judged if each.usage.input >= LONG]
    groups = {"Judged": judged, f"Judged, of {LONG:,} tokens or more": long}
    groups |= {f"- {name}": group for name, group in _by(long, lambda each: each.family)}
    groups["Judged or warm"] = later

    def row(name: str, group: Sequence[Answered]) -> list[object]:
        counts = Counter((each.agrees, bool(each.usage.read)) for each in group)
        cells = [counts[agrees, hit] for agrees in (True, False) for hit in (True, False)]
        return [name, len(group), _share(sum(cells[:2]), len(group)), *cells]

    head = ["Requests", "Count", "Agree", "Both hit", "Both miss", "Only provider hit", "Only ours"]
    return table(head, (row(name, group) for name, group in groups.items()))


def ranges(requests: Sequence[Answered]) -> str:
    def row(name: str, pairs: list[tuple[Size, int]]) -> list[object]:
        closed = [(size, real) for size, real in pairs if not size.is_open]
        inside = sum(size.low <= real <= size.high for size, real in closed)
        above = sum(size.low <= real for size, real in pairs if size.is_open)
        widths = [size.high / max(size.low, 1) for size, real in closed if real >= LONG]
        width = median(widths) if widths else None
        opened = len(pairs) - len(closed)
        return [
            name,
            len(closed),
            _share(inside, len(closed)),
            width,
            opened,
            _share(above, opened),
        ]

    rows = [
        row(f"Input, {name}", [(each.outcome.size, each.usage.input) for each in group])
        for name, group in _by(requests, lambda each: each.family)
    ]
    hits = [each for each in requests if each.standing != FIRST and each.agrees and each.usage.read]
    rows += [
        row(f"Read, {name}", [(each.outcome.read, each.usage.read) for each in group])
        for name, group in _by(hits, lambda each: each.family)
    ]
    return table(["Tokens", "Ranges", "Hold", "High / low, if long", "Lower bounds", "Hold"], rows)


def _by(
    requests: Iterable[Answered], key: Callable[[Answered], str]
) -> list[tuple[str, list[Answered]]]:
    groups = defaultdict(list)
    for request in requests:
        groups[key(request)].append(request)
    return sorted(groups.items())


def _share(count: int, total: int) -> str:
    return f"{count / total:.1%}" if total else ""


def _disagreement(request: Answered) -> str:
    outcome, usage = request.outcome, request.usage
    figures = f"predicted {outcome.read.likely:,}, read {usage.read:,} of {usage.input:,}"
    return f"{outcome.model}: {figures}, {outcome.capture.place}"


def measure(trees: Iterable[Path]) -> tuple[str, list[str]]:
    """The report, and the faults."""
    reader, requests, files, sent = Reader(), list[Answered](), 0, 0
    with tempfile.TemporaryDirectory() as empty:  # no source line is looked for
        settings = Settings(Path(empty), Config(), Path(empty))
        for tree in trees:
            for path in sorted(tree.rglob("*.yaml")):
                name = path.relative_to(tree).as_posix()
                if "cassettes" in name.split("/"):
                    with path.open(encoding="utf-8") as lines:
                        captures = list(reader.read(name, lines))
                    files, sent = files + 1, sent + len(captures)
                    requests += answered(map(Session(settings).judge, captures))
    standings = ", ".join(f"{len(group):,} {name}" for name, group in _by(requests, _standing))
    wrong = (each for each in requests if each.standing == JUDGED and not each.agrees)
    sections = [
        f"{files:,} cassettes, {sent:,} requests, {len(requests):,} with usage: {standings}.",
        agreement(requests),
        ranges(requests),
        *listing("Disagreements", sorted(map(_disagreement, wrong))),
        *listing("Not read", reader.faults),
    ]
    return "\n\n".join(sections), reader.faults


def _standing(request: Answered) -> str:
    return request.standing


@click.command(help=__doc__)
@click.option(
    "--folder",
    type=options.FOLDER,
    default=DEFAULT_FOLDER / "commits",
    help="Where commits are written out. Those already there are used as they are.",
)
@click.option("--remote", default="https://github.com", show_default=True, help="Clone from here.")
@click.option("--clones", type=options.FOLDER, help="Read git directories OWNER+NAME/repo instead.")
def main(folder: Path, remote: str, clones: Path | None) -> None:
    commits = Commits(folder, remote, clones)
    report, faults = measure(commits.files(repo, commit) for repo, commit in PINNED.items())
    click.echo(report)
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()

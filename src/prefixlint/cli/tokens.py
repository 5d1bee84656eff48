"""`prefixlint tokens`."""

import json
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import click
from msgspec import Struct

from prefixlint.cli.exact import Subject, fetch_counts, project_subjects
from prefixlint.cli.project import ProjectOptions, load_settings_here, project_options, warn
from prefixlint.cli.tabular import echo_json, echo_lines, format_option, platform_option
from prefixlint.config.files import folders_in_repository
from prefixlint.config.settings import load_settings
from prefixlint.errors import UserError
from prefixlint.prompt.tokens.counter import TokenCounter
from prefixlint.prompt.tokens.prefix import Prefix, is_request, request_prefix, text_prefix
from prefixlint.report.table import table
from prefixlint.report.text import relative_path
from prefixlint.source.discovery import Discovery
from prefixlint.source.patterns import within
from prefixlint.source.text import Unreadable, decode_source, read_bytes

_SUFFIXES = (".md", ".txt", ".prompt", ".j2", ".jinja", ".jinja2", ".yaml", ".yml", ".json")
_VERDICTS = {"above": "above", "below": "below", "too-close": "too close to tell"}


class _Size(Struct, frozen=True):
    low: int
    high: int | None  # None where media or the provider's tools add an unknown amount

    def __str__(self) -> str:
        if self.high is None:
            return f"{self.low:,} or more"
        return f"{self.low:,}" if self.low == self.high else f"{self.low:,} to {self.high:,}"


class _Count(Struct, frozen=True):
    source: str
    counted: str
    model: str
    tokens: _Size
    basis: str
    minimum: int
    minimum_confirmed: bool
    verdict: str


@click.command()
@click.argument("files", metavar="[PATH]...", nargs=-1)
@click.option(
    "--model",
    "model_id",
    metavar="ID",
    help="The model.  [default: the body's own, else `default-model`]",
)
@click.option(
    "--exact",
    is_flag=True,
    help="Send the prefixes to Anthropic's count_tokens and store the counts for `check`. "
    "Without files, those of the project's Claude requests.",
)
@click.option("--dry-run", is_flag=True, help="With --exact: only say what would be sent.")
@click.option(
    "--timeout",
    type=click.FloatRange(0.01, 3600),
    default=30,
    metavar="SECONDS",
    help="With --exact: how long to wait for each answer.  [default: 30]",
)
@platform_option
@format_option
@project_options
def tokens(
    files: tuple[str, ...],
    model_id: str | None,
    exact: bool,
    dry_run: bool,
    timeout: float,
    platform: str | None,
    output_format: str,
    options: ProjectOptions,
) -> None:
    """Count prompt files or JSON request bodies against a model's minimum.

    A PATH is a file, a folder of them, or `-` for standard input.
    """
    if not files and not exact:
        raise UserError("name a prompt file, a JSON request body or a folder, or give --exact")
    settings = load_settings_here(options)
    models, default_model = settings.model_table(), settings.config.default_model
    subjects = []
    for name, prefix in dict(found for path in files for found in _named(path, options)).items():
        if not (spelling := model_id or prefix.model or default_model):
            raise UserError(f"{name} names no model: give --model, or set `default-model`")
        subjects.append(Subject(name, models.require(spelling, platform), prefix))
    if not files:
        fallback = models.require(model_id).id if model_id else default_model
        subjects = project_subjects(options, settings.root, models, fallback)
    if exact:
        fetch_counts(subjects, settings.exact_file, timeout, dry_run)
    counter = TokenCounter(exact_file=settings.exact_file)
    counts = [_count(subject, counter) for subject in subjects]
    if output_format == "json":
        echo_json(counts)
    elif counts:
        echo_lines(_text(counts))


def _named(path: str, options: ProjectOptions) -> list[tuple[str, Prefix]]:
    if path == "-" or not os.path.isdir(path):
        return [(path, _read(path))]
    found = []
    for name in map(relative_path, _files_in(os.path.realpath(path), options)):
        try:
            prefix = _read(name)
        except UserError as error:
            warn(f"{error}; it is skipped")
            continue
        # Most JSON in a folder is data or configuration.
        if prefix.extent != "text" or not name.endswith(".json"):
            found.append((name, prefix))
    if not found:
        raise UserError(
            f"{path} has no prompt file ({', '.join(_SUFFIXES)}); "
            f"`prefixlint explain {path}` counts the prompts that Python code builds"
        )
    return found


def _files_in(folder: str, options: ProjectOptions) -> list[str]:
    """Without what is excluded or ignored by git, which `--exact` must not send."""
    settings = load_settings(Path(folder), options.config, options.isolated)
    exclude = [*settings.config.exclude, *settings.config.extend_exclude]
    discovery = Discovery(str(settings.base), exclude, lambda *_: False, _SUFFIXES)
    discovery.walk(str(settings.root), folders_in_repository(settings.root), [folder])
    return sorted(within(discovery.files, [folder]))


def _read(name: str) -> Prefix:
    try:
        text = decode_source(name, sys.stdin.buffer.read() if name == "-" else read_bytes(name))
    except Unreadable as error:
        raise UserError(f"cannot read {name}: {error.cause}") from error
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        if name.lower().endswith(".json") or (name == "-" and re.match(r'\s*{\s*"', text)):
            raise UserError(f"{name} is not valid JSON: {error}") from error
        document = None
    try:
        return request_prefix(document) if is_request(document) else text_prefix(text)
    except ValueError as error:
        raise UserError(f"{name} is not a request body: {error}") from error


def _count(subject: Subject, counter: TokenCounter) -> _Count:
    model, prefix = subject.model, subject.prefix
    if (stored := counter.exact(prefix.anthropic_body(), model.id)) is not None:
        size, basis = _Size(stored, stored), "exact"
    else:
        estimate = prefix.estimate(counter, model)
        is_open = prefix.has_media or prefix.has_providers_tools
        size = _Size(estimate.low, None if is_open else estimate.high)
        basis = {"o200k": "tiktoken", "other": "rough"}.get(model.tokenizer, "estimate")
    verdict = "too-close"
    if size.low >= model.minimum:
        verdict = "above"
    elif size.high is not None and size.high < model.minimum:
        verdict = "below"
    return _Count(
        subject.source,
        prefix.extent,
        model.id,
        size,
        basis,
        model.minimum,
        model.confirmed,
        verdict,
    )


def _text(counts: list[_Count]) -> Iterator[str]:
    rows = [
        [
            c.source,
            c.counted,
            c.model,
            str(c.tokens),
            c.basis,
            f"{c.minimum:,}",
            _VERDICTS[c.verdict],
        ]
        for c in counts
    ]
    header = ["Source", "Counted", "Model", "Tokens", "Basis", "Minimum", "Verdict"]
    yield from table(header, rows, "<<<><><")
    if notes := list(dict.fromkeys(note for count in counts for note in _notes(count))):
        yield from ("", *notes)


def _notes(count: _Count) -> Iterator[str]:
    if not count.minimum_confirmed:
        yield f"The minimum of {count.model} is unconfirmed."
    if count.basis == "rough":
        yield f"The tokenizer of {count.model} was not measured, so its range is a wide guess."
    if count.tokens.high is None:
        yield (
            f"{count.source} holds media, thinking or a server tool, whose size only the "
            "provider knows."
        )
    if count.verdict == "too-close" and count.basis == "estimate":
        yield "`--exact` asks Anthropic for the count."

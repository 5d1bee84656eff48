"""Small projects with what prefixlint must say of them. docs/testing.md describes the format."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from support import Project, verdict

HANDBOOK = 'RULES = "Answer briefly, cite the handbook and never guess at a figure. " * 900\n'

_CLAIM_COMMENT = re.compile(r" *# (PFX\d+\S* .*|no PFX\d+|(?:sends|coverage): .*)$")
_BLOCK = re.compile(r'(\w+) "(.*)"( marked)?')
_HOLE = r"\{(?:fixed|deploy|day|unknown|process|conversation|request)[a-z ]*\}"
_WILDCARDS = {"…": rf"(?:(?!{_HOLE}).)*", "{…}": ".*"}

Json = dict[str, Any]


@dataclass(frozen=True)
class Claim:
    """One thing that must hold, as in `PFX101 error` or `sends: system "Hello"`."""

    text: str
    filename: str = ""
    row: int = 0
    # A step of a finding's trace may stand in for its location.
    anywhere_on_trace: bool = False

    def __str__(self) -> str:
        return f"{self.text} at {self.filename}:{self.row}" if self.row else self.text


@dataclass(frozen=True)
class Program:
    files: Mapping[str, bytes]
    claims: list[Claim]

    @classmethod
    def from_folder(cls, folder: Path) -> "Program":
        """The claims are the lines of `expect.txt`, each followed by its place if it has one."""
        paths = (path for path in folder.rglob("*") if path.is_file())
        files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
        claims = []
        for line in files.pop("expect.txt").decode().splitlines():
            if placed := re.fullmatch(r"([^#].*) (\S+):(\d+)", line):
                claims.append(Claim(placed[1], placed[2], int(placed[3]), anywhere_on_trace=True))
            elif line.strip() and not line.startswith("#"):
                claims.append(Claim(line))
        return cls(files, claims)

    @classmethod
    def from_sources(cls, sources: Mapping[str, str]) -> "Program":
        """The claims are comments, which are taken out so that they cannot sway the linter.

        One on a line of its own is about the next line that has code.
        """
        files, claims = {"handbook.py": HANDBOOK.encode()}, []
        for name, source in sources.items():
            lines, waiting = [], []
            for row, line in enumerate(source.split("\n"), 1):
                if comment := _CLAIM_COMMENT.search(line):
                    waiting += comment[1].split("  # ")
                    line = line[: comment.start()]
                if line.strip() and not line.lstrip().startswith("#"):
                    claims += [Claim(text, name, row) for text in waiting]
                    waiting = []
                lines.append(line)
            claims += [Claim(text) for text in waiting]
            files[name] = "\n".join(lines).encode()
        return cls(files, claims)

    def faults(self, project: Project, *flags: str) -> list[str]:
        """Write the files and lint them. Each broken claim and unclaimed finding is a fault."""
        result = project.write(self.files).run("check", "--output-format", "json", *flags)
        assert result.exit_code in (0, 1), result.stderr
        findings = json.loads(result.stdout)
        unclaimed, faults = list(findings), []
        for claim in self.claims:
            match claim.text.split(maxsplit=1):
                case ["no", code]:
                    faults += [f"forbidden {verdict(f)}" for f in findings if f["code"] == code]
                case ["coverage:", counts]:
                    if counts != (actual := _coverage(project)):
                        faults.append(f"expected {claim.text}, got {actual}")
                case ["sends:", blocks]:
                    requests = _requests_through(project, claim)
                    if not any(_sends(request, blocks) for request in requests):
                        actual = "\n    or ".join(map(_sketch, requests)) or "no request"
                        faults.append(f"expected {claim}\n   got {actual}")
                case [codes, _] if codes.startswith("PFX"):
                    if met := next((f for f in unclaimed if _meets(f, claim)), None):
                        unclaimed.remove(met)
                    else:
                        faults.append(f"missed {claim}")
                case _:
                    faults.append(f"not a claim: {claim}")
        return faults + [f"unexpected {verdict(f)}: {f['message']}" for f in unclaimed]


def read_programs(path: Path) -> Iterator[tuple[str, dict[str, str]]]:
    """The title and sources of each program in a text file."""
    _, *parts = re.split(r"^=== (.*)\n", path.read_text(encoding="utf-8"), flags=re.M)
    assert parts, f"{path} holds no program"
    for title, body in zip(parts[::2], parts[1::2], strict=True):
        first, *named = re.split(r"^--- (.*)\n", body, flags=re.M)
        yield title, {"app.py": first, **dict(zip(named[::2], named[1::2], strict=True))}


def _meets(finding: Json, claim: Claim) -> bool:
    codes, severities = (field.split("|") for field in claim.text.split())
    if finding["code"] not in codes or finding["severity"] not in severities:
        return False
    if not claim.anywhere_on_trace:
        return (finding["filename"], finding["location"]["row"]) == (claim.filename, claim.row)
    return any(
        span["filename"] == claim.filename
        and span["location"]["row"] <= claim.row <= span["end_location"]["row"]
        for span in [finding, *finding["trace"]]
    )


def _coverage(project: Project) -> str:
    """How many places send a request, and how many of them send only ones that are resolved."""
    resolved: dict[str, bool] = {}
    for request in json.loads(project.run("explain", "--output-format", "json").stdout):
        place = json.dumps(request["sent_at"])
        resolved[place] = resolved.get(place, True) and request["resolved"]
    return f"{len(resolved)} found, {sum(resolved.values())} resolved"


def _requests_through(project: Project, claim: Claim) -> list[Json]:
    result = project.run("explain", f"{claim.filename}:{claim.row}", "--output-format", "json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def _sends(request: Json, claimed: str) -> bool:
    """Whether the request has the claimed blocks in that order, with any others between them."""
    blocks = iter(request["blocks"])
    return all(any(_fits(block, wanted) for block in blocks) for wanted in claimed.split(" | "))


def _fits(block: Json, claimed: str) -> bool:
    parsed = _BLOCK.fullmatch(claimed)
    assert parsed, f"not a block: {claimed}"
    label, text, marked = parsed.groups()
    pieces = re.split(r"(\{…\}|…)", text)
    pattern = "".join(_WILDCARDS.get(piece) or re.escape(piece) for piece in pieces)
    return (
        label == _label(block)
        and bool(marked) == bool(block["markers"])
        and re.fullmatch(pattern, _text(block)) is not None
    )


def _label(block: Json) -> str:
    if block["section"] == "messages":
        return block["role"] or "message"
    return block["section"].removesuffix("s")


def _text(block: Json) -> str:
    pieces = []
    for part in block["parts"]:
        text = part["text"]
        if text is None:
            kinds = sorted({cause["kind"] for cause in part["causes"]})
            text = "{" + " ".join([part["lifetime"], *kinds]) + "}"
        pieces.append(f"[{text}]" if part["optional"] else text)
    return " ".join("".join(pieces).split())


def _sketch(request: Json) -> str:
    """A request as a claim would give it, with long stretches of known text cut."""
    blocks = []
    for block in request["blocks"]:
        text = re.sub(r"([^{}]{30})[^{}]{20,}([^{}]{20})", r"\1…\2", _text(block))
        blocks.append(f'{_label(block)} "{text}"' + " marked" * bool(block["markers"]))
    return " | ".join(blocks)

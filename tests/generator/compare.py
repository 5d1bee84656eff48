"""Lint a generated program, run it, and say how the two verdicts differ."""

import json
import tempfile
import traceback
from dataclasses import dataclass
from pathlib import Path

from oracle import run_program
from oracle.fixed_text import fixed_stretches, unsent_text
from support import Project, verdict

from generator.catalogue import PLACES, SOURCES
from generator.writer import DECOY_TEXT, is_decoy, write_program

DISAGREEMENTS = (
    "false alarm",
    "miss",
    "wrong rule",
    "wrong severity",
    "unseen request",
    "unsent text",
    "crash",
)
# These rules have one severity, however often the value changes.
UNGRADED = ("PFX103", "PFX104")


@dataclass(frozen=True)
class Outcome:
    executed: str
    disagreement: str | None = None
    detail: str = ""


def save(recipe, root):
    # As bytes, which `Project.write` leaves exactly as they are.
    files = {name: text.encode() for name, text in write_program(recipe).items()}
    return Project(root).write(files)


def execute(recipe):
    with tempfile.TemporaryDirectory() as folder:
        return run_program(save(recipe, Path(folder)).root)


def compare(recipe):
    with tempfile.TemporaryDirectory() as folder:
        project = save(recipe, Path(folder))
        run = run_program(project.root)
        try:
            findings = project.findings()
            requests = json.loads(project.run("explain", "--output-format", "json").stdout)
        except Exception:
            return Outcome(run.verdict, "crash", traceback.format_exc())
    if kind := disagreement(recipe, run.verdict, findings):
        found = [f"{verdict(finding)} {finding['message']}" for finding in findings]
        return Outcome(run.verdict, kind, "\n".join(found) or "no finding")
    # Only `ask` is run, so what a decoy would send cannot be compared.
    requests = [request for request in requests if not _from_decoy(request)]
    if not requests:
        return Outcome(run.verdict, "unseen request", "explain found no request")
    if text := unsent_text(requests, run.calls):
        return Outcome(run.verdict, "unsent text", f"called fixed, but not sent: {text[:300]!r}")
    return Outcome(run.verdict)


def _from_decoy(request):
    called = any(is_decoy(caller["filename"]) for caller in request["callers"])
    written = any(DECOY_TEXT in text for _, text in fixed_stretches(request))
    return called or written or is_decoy(request["filename"])


def disagreement(recipe, executed, findings):
    """Notes fail no run, so they count neither as alarms nor as catches."""
    source, place = SOURCES[recipe.source], PLACES[recipe.place]
    alarms = [finding for finding in findings if finding["severity"] != "note"]
    if executed == "reused":
        return "false alarm" if alarms else None
    if not alarms:
        allowed = executed == "lost between processes" and place.allows_process_values
        return None if allowed else "miss"
    if any(alarm["code"] not in source.rules for alarm in alarms):
        return "wrong rule"
    is_error = executed == "lost between calls" and place.marked
    severities = {alarm["severity"] for alarm in alarms if alarm["code"] not in UNGRADED}
    fitting = {"error" if is_error else "warning"}
    if recipe.handover:
        fitting.add("warning")  # the source need not show that a write precedes every request
    return "wrong severity" if severities - fitting else None

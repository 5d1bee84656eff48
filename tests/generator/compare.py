"""Lint a generated program, run it, and say how the verdicts differ, before and after `--fix`."""

import json
import tempfile
import traceback
from dataclasses import dataclass, replace
from pathlib import Path

from oracle import ProgramError, run_program
from oracle.fixed_text import fixed_stretches, unsent_text
from support import Project, verdict

from generator.catalogue import PLACES, SOURCES
from generator.fixed import FLAGS, harm, offered
from generator.replayed import replay_disagreement
from generator.writer import DECOY_TEXT, is_decoy, write_program

DISAGREEMENTS = (
    "false alarm",
    "miss",
    "wrong rule",
    "wrong severity",
    "unseen request",
    "unsent text",
    "wrong verdict",
    "replay",
    "unmade fix",
    "harmful fix",
    "useless fix",
    "crash",
)
# These rules have one severity, however often the value changes.
UNGRADED = ("PFX103", "PFX104")


@dataclass(frozen=True)
class Outcome:
    executed: str
    disagreement: str | None = None
    detail: str = ""
    fixes: tuple[str, ...] = ()  # those that were made: "safe", "unsafe"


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
            outcome = _compare_as_written(recipe, project, run, findings)
            if outcome.disagreement:
                return outcome
            return compare_fixed(recipe, project, run, findings)
        except Exception:
            return Outcome(run.verdict, "crash", traceback.format_exc())


def compare_fixed(recipe, project, before, findings):
    source, outcome = SOURCES[recipe.source], Outcome(before.verdict)
    for applicability, flags in FLAGS.items():
        if not offered(findings, applicability) or (source.fragile and applicability == "unsafe"):
            continue
        findings = project.findings(*flags)
        if offered(findings, applicability) or not _is_edited(recipe, project):
            return replace(outcome, disagreement="unmade fix", detail=_listed(findings))
        outcome = replace(outcome, fixes=(*outcome.fixes, applicability))
        try:
            after = run_program(project.root)
        except ProgramError as error:
            return replace(outcome, disagreement="harmful fix", detail=str(error))
        if detail := harm(source, before, after):
            return replace(outcome, disagreement="harmful fix", detail=detail)
        if disagreement(recipe, after.verdict, findings):
            detail = f"{after.verdict} after the fix, with {_listed(findings)}"
            return replace(outcome, disagreement="useless fix", detail=detail)
    return outcome


def _is_edited(recipe, project):
    return any(project.read(name) != text for name, text in write_program(recipe).items())


def _listed(findings):
    return "\n".join(f"{verdict(f)} {f['message']}" for f in findings) or "no finding"


def _compare_as_written(recipe, project, run, findings):
    if kind := disagreement(recipe, run.verdict, findings):
        return Outcome(run.verdict, kind, _listed(findings))
    requests = json.loads(project.run("explain", "--output-format", "json").stdout)
    # Only `ask` is run, so what a decoy would send cannot be compared.
    requests = [request for request in requests if not _from_decoy(request)]
    if not requests:
        return Outcome(run.verdict, "unseen request", "explain found no request")
    labels = {request["verdict"]["label"] for request in requests}
    is_read = any(usage.read for usage in run.usage)
    is_lost = run.verdict in ("lost between calls", "rejected")
    if (is_lost and labels <= {"cached", "probably cached"}) or (
        is_read and labels == {"not cached"}
    ):
        return Outcome(run.verdict, "wrong verdict", f"explain says {sorted(labels)} of {run}")
    if text := unsent_text(requests, run.calls):
        return Outcome(run.verdict, "unsent text", f"called fixed, but not sent: {text[:300]!r}")
    codes = SOURCES[recipe.source].rules
    if codes and any(step.layer == "digest" for step in recipe.layers):
        codes = ["PFX102"]  # the hash of any value looks like an id
    if detail := replay_disagreement(project, run, codes):
        return Outcome(run.verdict, "replay", detail)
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

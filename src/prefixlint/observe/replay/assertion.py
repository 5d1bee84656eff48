"""The verdict of `prompt_cache.assert_reused()`."""

import warnings
from pathlib import Path

from prefixlint.config.settings import load_settings
from prefixlint.observe.replay.capture import BadInput, Capture
from prefixlint.observe.replay.endpoints import RECORDABLE, Body, Endpoint
from prefixlint.observe.replay.report import HEADER, Report
from prefixlint.observe.replay.session import Reuse, Session
from prefixlint.report.text import printable


def fault_in(sent: list[tuple[Endpoint | None, Body]], root: Path) -> str | None:
    if not sent:
        return f"prompt_cache saw 0 LLM requests. {RECORDABLE}"
    if len(sent) == 1:
        return "prompt_cache saw 1 LLM request, and reuse takes two. Send another like it."
    session, report = Session(load_settings(root)), Report()
    rows = []
    for number, (endpoint, body) in enumerate(sent, 1):
        try:
            outcome = session.judge(Capture("request", number, body, endpoint or Endpoint()))
        except BadInput as error:
            return f"request {number} cannot be read: {error}"
        rows.append(report.add(outcome))
    lines = "\n".join(map(printable, ["", "", HEADER, *rows, *report.ending()]))
    counts = report.counts
    if report.failed:
        return f"the requests lose the prompt cache{lines}"
    if counts[Reuse.LOST] or not (counts[Reuse.KEPT] or counts[Reuse.UNKNOWN]):
        return (
            f"the requests reuse nothing: they share no start that is long enough and cached{lines}"
        )
    if counts[Reuse.UNKNOWN]:
        warnings.warn(f"prompt_cache could not judge every request{lines}", stacklevel=3)
    return None

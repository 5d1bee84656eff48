"""The verdict of `prompt_cache.assert_reused()`."""

from pathlib import Path

from prefixlint.config.settings import load_settings
from prefixlint.observe.replay.capture import BadInput, Capture
from prefixlint.observe.replay.endpoints import Body, Endpoint
from prefixlint.observe.replay.report import HEADER, Report
from prefixlint.observe.replay.session import Reuse, Session
from prefixlint.report.text import plural, printable


def fault_in(sent: list[tuple[Endpoint | None, Body]], root: Path) -> str | None:
    if len(sent) < 2:
        return (
            f"prompt_cache saw {plural(len(sent), 'LLM request')}, and reuse takes two. It records "
            "at the HTTP client, so mock the transport and not the SDK's methods."
        )
    session, report = Session(load_settings(root)), Report()
    rows = []
    for number, (endpoint, body) in enumerate(sent, 1):
        try:
            outcome = session.judge(Capture("request", number, body, endpoint or Endpoint()))
        except BadInput as error:
            return f"request {number} cannot be read: {error}"
        rows.append(report.add(outcome))
    if report.failed:
        title = "the requests lose the prompt cache"
    elif report.counts[Reuse.LOST] or not report.counts[Reuse.KEPT]:
        title = "the requests reuse nothing: they share no start that is long enough and cached"
    else:
        return None
    return "\n".join(map(printable, [title, "", HEADER, *rows, *report.ending()]))

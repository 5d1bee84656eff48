"""Projects whose size can be chosen."""

import re
import shutil
from pathlib import Path

_PROMPTS = """\
from datetime import datetime

HANDBOOK = "Quote the fare, the platform and the last connection of the day. " * 300


def system_blocks(topic, timed):
    text = f"{HANDBOOK}\\nYou answer questions on {topic}."
    if timed:
        text += f"\\nThe time is {datetime.now():%H:%M}."
    return [{"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}]
"""
_MODULE_HEAD = """\
import anthropic

from prompts import system_blocks

client = anthropic.Anthropic()
"""
_REQUEST = """

def ask_{number}(question):
    return client.messages.create(
        model="claude-sonnet-5-5",
        max_tokens=500,
        system=system_blocks("line {number}", timed={timed}),
        messages=[{{"role": "user", "content": question}}],
    )
"""
_MODULES = 10


def write_requests(project: Path, count: int) -> None:
    """The number of files stays the same, so that work that is quadratic in a file shows."""
    project.mkdir()
    (project / "prompts.py").write_text(_PROMPTS, encoding="utf-8")
    for module in range(_MODULES):
        numbers = range(module, count, _MODULES)
        requests = "".join(_REQUEST.format(number=n, timed=n % 7 == 0) for n in numbers)
        (project / f"desk_{module}.py").write_text(_MODULE_HEAD + requests, encoding="utf-8")


def write_copies(project: Path, package: Path, count: int) -> None:
    """Each copy has its own name and imports itself, so all of them are followed."""
    own_name = re.compile(rb"\b%b\b" % package.name.encode())
    for number in range(count):
        copy = shutil.copytree(package, project / f"{package.name}_{number}")
        for path in copy.rglob("*.py"):
            # The closing line makes every file differ, so that no result is shared by content.
            source = own_name.sub(copy.name.encode(), path.read_bytes())
            path.write_bytes(source + b"\n# copy %d\n" % number)

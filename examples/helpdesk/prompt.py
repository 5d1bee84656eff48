from pathlib import Path

from context import timestamp

TEMPLATE = (Path(__file__).parent / "prompts" / "system.md").read_text()


def system_prompt() -> str:
    return TEMPLATE.format(now=timestamp())

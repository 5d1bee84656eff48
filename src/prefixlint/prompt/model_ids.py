"""Reduce the ways that platforms and wrappers spell a model to the vendor's own id."""

import re

_PLATFORMS = {
    "bedrock": re.compile(r"bedrock|(^|[/:.])(anthropic|amazon|openai)\.[a-z]"),
    "vertex": re.compile(r"vertex|google-cloud|publishers/|@(\d{8}|default)"),
    "azure": re.compile(r"^azure(_ai|_openai)?[/:]"),
}
# Applied in this order, to the part behind the last slash.
_DECORATIONS = (
    re.compile(r"\[\w+\]$"),  # Claude Code's `[1m]`
    re.compile(r":(beta|thinking|online|nitro|floor|free|extended|exacto)$"),  # OpenRouter
    re.compile(r"(:\d+k?)+$"),  # Bedrock's revision and context size
    re.compile(r"^[a-z_-]+:"),  # pydantic-ai and LangChain
    re.compile(r"^([a-z-]+\.)?(anthropic|amazon|openai)\."),  # Bedrock's region and vendor
    re.compile(r"@\w+$"),  # Vertex
    re.compile(r"-v\d$"),
    re.compile(r"-(\d{8}|\d{4}-\d\d-\d\d|latest)$"),  # a snapshot
)
_FINE_TUNED = re.compile(r"(?:^|:)ft:([^:]+)")  # the owner and the job follow


def bare_id(spelling: str) -> str:
    name = spelling.strip().lower().rpartition("/")[2]
    if tuned := _FINE_TUNED.search(name):
        return f"ft:{bare_id(tuned[1])}"
    for decoration in _DECORATIONS:
        name = decoration.sub("", name)
    return name.replace(".", "-") if name.startswith("claude-") else name


def platform_in(spelling: str) -> str | None:
    """The platform, where the spelling gives it away."""
    lowered = spelling.lower()
    return next((name for name, sign in _PLATFORMS.items() if sign.search(lowered)), None)

"""What an adapter knows of a call besides its keywords. `Request.settings` carries it by name."""

from collections.abc import Iterator
from typing import NamedTuple

from prefixlint.findings import Span
from prefixlint.prompt.request import Request, Setting

CHAT_API = "the API is Chat Completions"
UNSEEN_SETTINGS = "the model has settings that are not known, and may ask for markers"
ADDS_NO_MARKER = "the library may change the form of a marker, and adds none unasked"
MAY_START = "the conversation that the provider holds may begin with this request"
UNREAD_REPLY = "the reply is not read"
# Its setting is `complete` where the call has no other client.
BEDROCK_RUNTIME = "the body goes to Bedrock's InvokeModel"
CACHE_MODE, CACHE_TTL, PREWARM = (f"prompt_cache_options.{f}" for f in ("mode", "ttl", "prewarm"))
GEMINI_CACHE_MODE = "cache_control.mode"
_FAULT = "the library's fault number "


class Fault(NamedTuple):
    """A marker or cache setting that the library in use drops or refuses."""

    span: Span
    message: str
    advice: str
    is_sure: bool = True


def as_settings(faults: list[Fault]) -> dict[str, Setting]:
    return {
        f"{_FAULT}{number}": Setting(fault.span, (fault.message, fault.advice), fault.is_sure)
        for number, fault in enumerate(faults)
    }


def faults_of(request: Request) -> Iterator[Fault]:
    for name, setting in request.settings.items():
        if name.startswith(_FAULT):
            yield Fault(setting.span, setting.values[0], setting.values[1], setting.complete)

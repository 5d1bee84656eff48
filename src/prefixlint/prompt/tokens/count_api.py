"""Anthropic's `count_tokens`. Nothing else in prefixlint uses the network or the SDK."""

import os
from collections.abc import Mapping
from typing import Any

import anthropic

from prefixlint.errors import UserError
from prefixlint.prompt.tokens.exact import without_markers

# The API counts only a conversation that ends with a user's turn.
_LAST_TURN = {"role": "user", "content": "."}
_ADVICE = {
    401: "the API key was refused; check ANTHROPIC_API_KEY",
    403: "the API key may not count tokens for this model",
    404: "the API has no such model or path",
    429: "the rate limit was reached; run the command again later",
}


class CountApi:
    def __init__(self, timeout: float) -> None:
        key = os.environ.get("ANTHROPIC_API_KEY", "").strip()
        if not key:
            raise UserError("--exact needs an API key: set ANTHROPIC_API_KEY")
        if not (key.isascii() and key.isprintable()):
            raise UserError("ANTHROPIC_API_KEY holds characters that no key has")
        self._timeout = timeout
        self._client = anthropic.Anthropic(api_key=key, timeout=timeout, max_retries=1)
        self.host = self._client.base_url.netloc.decode()

    def count(self, body: Mapping[str, Any], model_id: str) -> int:
        arguments = without_markers(body)
        messages = arguments.setdefault("messages", [])
        if not messages or messages[-1]["role"] != "user":
            messages.append(_LAST_TURN)
        try:
            answer = self._client.messages.count_tokens(model=model_id, **arguments)
        except anthropic.APITimeoutError as error:
            raise UserError(
                f"{self.host} timed out after {self._timeout:g} s; try again, or raise --timeout"
            ) from error
        except anthropic.APIConnectionError as error:
            raise UserError(f"cannot reach {self.host}: {error.__cause__ or error}") from error
        except anthropic.APIStatusError as error:
            cause = _ADVICE.get(error.status_code) or _explanation(error.body)
            raise UserError(f"{self.host} answered {error.status_code}: {cause}") from error
        except UnicodeEncodeError as error:
            raise UserError("the text holds a lone surrogate, which cannot be sent") from error
        except ValueError as error:
            raise UserError(f"{self.host} answered with broken JSON") from error
        count = getattr(answer, "input_tokens", None)
        if not isinstance(count, int) or count < 0:
            raise UserError(f"{self.host} answered with no count; check ANTHROPIC_BASE_URL")
        return count


def _explanation(body: object) -> str:
    match body:
        case {"error": {"message": str(message)}}:
            return message[:500]
    return "it gave no reason"

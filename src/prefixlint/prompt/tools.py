"""Tools that a request only names, and whose definition the provider adds."""

from collections.abc import Collection

_OWN_TYPES = ("function", "custom", "namespace")
_OWN_DEFINITION = ("name", "function", "toolSpec", "functionDeclarations", "function_declarations")


def is_providers_tool(keys: Collection[object], kind: object) -> bool:
    """Such as web search or code execution. `kind` is the value of the tool's `type`."""
    if isinstance(kind, str):
        return kind not in _OWN_TYPES
    return bool(keys) and not any(key in keys for key in _OWN_DEFINITION)

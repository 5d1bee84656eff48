"""The values of string literals, which libcst keeps as they are written."""

import codecs
import re

import libcst as cst

_ESCAPE = re.compile(r"""\\(?:[\n\\'"abfnrtv]|[0-7]{1,3}|x..|u.{4}|U.{8}|N\{.*?\})""")


def string_value(node: cst.SimpleString) -> str | bytes:
    if "\\" in node.value or "b" in node.prefix:
        return node.evaluated_value
    return node.raw_value  # the same, without a run of the compiler


def text_value(text: str, opening: str) -> str:
    """Of the text between the fields of an f-string. `opening` is its prefix and quote."""
    text = text.replace("{{", "{").replace("}}", "}")
    if "r" in opening.lower():
        return text
    return _ESCAPE.sub(lambda escape: codecs.decode(escape[0], "unicode_escape"), text)

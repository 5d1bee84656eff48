"""instructor, which wraps another SDK's client and adds a response model to the prefix."""

from __future__ import annotations

from prefixlint.rebuild.libraries import jinja
from prefixlint.rebuild.reading.draft import Draft
from prefixlint.rebuild.sdks import openai
from prefixlint.rebuild.sdks.common import Adapter, argument, makers, spread
from prefixlint.rebuild.values import logic, sequences, text
from prefixlint.rebuild.values.model import Call, Map, Seq, Unknown, Value
from prefixlint.rebuild.values.run import Run

_DEEPEST = 4  # a list of messages, each with a list of blocks


def _read(run: Run, callee: Unknown, call: Call) -> list[Draft] | None:
    if "response_model" not in call.keywords or not ("messages" in call.keywords or call.open):
        return None
    draft = openai.from_chat(run, call, "instructor")
    draft.dialect = "anthropic" if "from_anthropic" in callee.name else "any"
    draft.system, draft.translates = argument(call, None, "system"), True
    for context, at in argument(call, None, "context"):
        variables = spread(run, context, at)
        draft.system, draft.messages = (
            [(_rendered(run, sequences.clone(run, value), variables), site) for value, site in part]
            for part in (draft.system, draft.messages)
        )
    schema, site = argument(call, None, "response_model")[0]
    draft.tools = [(run.seq(site, [schema]), site), *draft.tools]
    for maker in makers(callee):
        if maker.name.endswith("from_provider()") and maker.call and "model" not in call.keywords:
            draft.take("model", argument(maker.call, 0, "model"))
    return [draft]


def _rendered(run: Run, value: Value, context: Call, depth: int = _DEEPEST) -> Value:
    """Take each text in a copy of some messages for a Jinja template."""

    def one(option: Value) -> Value:
        if type(option) is Seq and depth:
            run.touch(option)
            for item in option.items:
                item.value = _rendered(run, item.value, context, depth - 1)
        elif type(option) is Map and depth:
            run.touch(option)
            for key in (key for key in ("content", "text") if key in option.entries):
                option.entries[key] = _rendered(run, option.entries[key], context, depth - 1)
        elif text.is_text(option):
            rest = {"%rest": context.open} if context.open else {}
            return jinja.render_text(run, option, context.keywords | rest, context.site)
        return option

    return logic.each(run, value, one)


ADAPTER = Adapter(
    ("create", "create_with_completion", "create_partial", "create_iterable"),
    _read,
    keywords=("response_model",),
)

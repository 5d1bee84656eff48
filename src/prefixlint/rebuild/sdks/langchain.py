"""LangChain and LangGraph: chat models, prompt templates, chains, agents and their middleware."""

from __future__ import annotations

from prefixlint.prompt.call_facts import ADDS_NO_MARKER
from prefixlint.prompt.request import Dialect
from prefixlint.rebuild.evaluate import attributes
from prefixlint.rebuild.libraries.registry import model
from prefixlint.rebuild.reading.draft import Draft
from prefixlint.rebuild.sdks import langchain_caching, lcel
from prefixlint.rebuild.sdks.common import (
    Adapter,
    argument,
    as_turns,
    called,
    each_turn,
    made,
    makers,
    spread,
    take_settings,
)
from prefixlint.rebuild.values import formatting, logic, picks, sequences, text
from prefixlint.rebuild.values.model import (
    Call,
    Const,
    Func,
    Item,
    Map,
    Seq,
    Site,
    Unknown,
    Value,
    constant,
)
from prefixlint.rebuild.values.run import Run

_RUNS = ("invoke", "ainvoke", "stream", "astream", "batch", "abatch")
_AGENTS = ("create_agent", "create_react_agent", "create_deep_agent")
_MODELS: dict[str, tuple[Dialect, str | None]] = {
    "ChatAnthropic": ("anthropic", None),
    "ChatAnthropicVertex": ("anthropic", "vertex"),
    "ChatAnthropicBedrock": ("anthropic", "bedrock"),
    "ChatAnthropicMantle": ("anthropic", None),
    "ChatOpenAI": ("openai", None),
    "ChatOpenAIMantle": ("openai", "bedrock"),
    "AzureChatOpenAI": ("openai", "azure"),
    "ChatBedrock": ("any", "bedrock"),
    "ChatBedrockConverse": ("any", "bedrock"),
    "ChatGoogleGenerativeAI": ("gemini", None),
    "init_chat_model": ("any", None),
}
# What `init_chat_model` makes for a provider.
_CLASSES = {
    "anthropic": "ChatAnthropic",
    "bedrock": "ChatBedrock",
    "bedrock_converse": "ChatBedrockConverse",
}
_TEMPLATE_ROLES = {
    "SystemMessagePromptTemplate": "system",
    "HumanMessagePromptTemplate": "user",
    "AIMessagePromptTemplate": "assistant",
}


def _runnables(chain: list[Value]) -> list[Unknown]:
    """The stages that are LangChain's own objects."""
    return [stage for stage in chain if type(stage) is Unknown]


def _take_models(run: Run, draft: Draft, stages: list[Unknown]) -> bool:
    found = False
    # From the constructor outwards, since what is bound later wins.
    for maker in (maker for stage in stages for maker in reversed(list(makers(stage)))):
        assert maker.call
        if maker.last_name == "bind_tools":
            draft.tools = argument(maker.call, 0, "tools")
        elif maker.last_name == "with_structured_output":
            draft.tools = [
                (run.seq(site, [value]), site) for value, site in argument(maker.call, 0, "schema")
            ]
        elif maker.last_name in _MODELS:
            draft.dialect, draft.platform = _MODELS[maker.last_name]
            draft.take("model", argument(maker.call, 0, "model", "model_name", "model_id"))
        elif maker.last_name != "bind":
            continue
        take_settings(run, draft, spread(run, maker.call.get(None, "model_kwargs"), maker.site))
        take_settings(run, draft, maker.call)
        found = True
    return found


def _chat_class(run: Run, draft: Draft, runnable: Value | None) -> str | None:
    """The class of a chain's model, if it is the same on every path."""
    if not lcel.is_one_chain(run, runnable):
        return None
    stages = _runnables(lcel.stages(run, runnable))
    maker = next((m for stage in stages for m in makers(stage) if m.last_name in _MODELS), None)
    if maker and maker.last_name != "init_chat_model":
        return maker.last_name
    given = maker.call.get(None, "model_provider") if maker and maker.call else None
    name = constant(logic.single(run, given or draft.settings.get("model", [None])[0]), str) or ""
    found = _CLASSES.get(name.partition(":")[0])
    if found:
        draft.platform = _MODELS[found][1]
    return found


def _is_template(value: Unknown) -> bool:
    return value.external and "PromptTemplate" in value.name


def rendered(run: Run, template: Unknown, given: Call, site: Site) -> Value:
    """The messages of a prompt template, with its variables filled in."""
    variables = given.shifted(len(given.args))
    source: Value = run.seq(site)
    for maker in makers(template):
        assert maker.call
        bound = (
            maker.call
            if maker.last_name == "partial"
            else spread(run, maker.call.get(None, "partial_variables"), site)
        )
        for name, value in bound.keywords.items():
            if name not in variables.keywords:
                variables.keywords[name], variables.sites[name] = (
                    called(run, value, site),
                    bound.site_of(name),
                )
        if maker.last_name == "from_template" or maker.last_name == "PromptTemplate":
            role = next((r for name, r in _TEMPLATE_ROLES.items() if name in maker.name), "user")
            source = run.seq(
                site,
                [run.seq(site, [Const(role), maker.call.get(0, "template") or source], "tuple")],
            )
        elif maker.last_name in ("from_messages", "ChatPromptTemplate"):
            source = maker.call.get(0, "messages") or source
    result = run.seq(site)
    for item in sequences.items_of(run, source, site)[0]:
        filled = _filled(run, logic.single(run, item.value) or item.value, variables, site)
        result.items += [
            Item(i.value, i.guard | item.guard, i.stored)
            for i in sequences.items_of(run, filled, site)[0]
        ]
    return result


def _filled(run: Run, message: Value, variables: Call, site: Site) -> Value:
    lookup = formatting.lookup_in(run, variables)
    slot = None
    if type(message) is Unknown and message.call and message.last_name == "MessagesPlaceholder":
        slot = text.string(run, message.call.get(0, "variable_name")) or "messages"
    elif type(message) is Unknown and _is_template(message):
        return rendered(run, message, variables, site)
    elif type(message) is Map and {"role", "content"} <= message.entries.keys():
        message = run.seq(
            message.site, [message.entries["role"], message.entries["content"]], "tuple"
        )
    if type(message) is Seq and len(message.items) == 2:
        role, content = (item.value for item in message.items)
        if text.string(run, role) == "placeholder":
            slot = (text.string(run, content) or "messages").strip("{}")
        else:
            message = run.seq(message.site, [role, _formatted(run, content, lookup, site)], "tuple")
    if slot:
        return (lookup(slot) or (run.unknown(site, f"the messages for `{slot}`"), site))[0]
    return run.seq(site, [formatting.format_fields(run, message, lookup, site)])


def _formatted(run: Run, content: Value, lookup: formatting.Lookup, site: Site) -> Value:
    blocks = logic.single(run, content)
    if type(blocks) is not Seq:
        return formatting.format_fields(run, content, lookup, site)
    copy = sequences.clone(run, blocks)
    for item in sequences.items_of(run, copy, site)[0]:
        if type(block := run.force(item.value)) is Map and "text" in block.entries:
            block.entries["text"] = formatting.format_fields(
                run, block.entries["text"], lookup, site
            )
    return copy


@model("*.create_cache_point")
def _cache_point(run: Run, call: Call) -> Value:
    kind = call.get(0, "cache_type") or Const("default")
    return run.map(call.site, {"cachePoint": run.map(call.site, {"type": kind})})


def _read_run(run: Run, callee: Unknown, call: Call) -> list[Draft] | None:
    site, given = call.site, call.get(0, "input")
    draft = Draft("langchain", "any", site, translates=True)
    if callee.last_name in ("partial", "format_messages", "format_prompt"):
        if callee.owner is None or not _is_template(callee.owner):
            return None
        call.open = call.open or run.unknown(site, "a variable of the template")
        draft.messages, draft.partial = [(rendered(run, callee.owner, call, site), site)], True
        return [draft]
    chain = lcel.stages(run, callee.owner)
    stages = _runnables(chain)
    if given is None or not stages:
        return None
    if callee.last_name.endswith("batch"):
        given = picks.any_item(run, sequences.gather(run, given, site), given, site)
    has_model = _take_models(run, draft, stages)
    template = next((stage for stage in stages if _is_template(stage)), None)
    known = logic.single(run, given)
    if template:
        given = lcel.through(run, chain[: chain.index(template)], given, call.site_of(0))
        variables = spread(run, given, call.site_of(0))
        variables.open = variables.open or run.unknown(site, "a variable of the template")
        draft.messages = [(rendered(run, template, variables, site), call.site_of(0))]
    elif type(known) is Seq or (has_model and type(known) is not Map):
        draft.messages = [(as_turns(run, given, call.site_of(0)), call.site_of(0))]
    else:
        return None
    take_settings(run, draft, call)
    langchain_caching.take_class(run, draft, chat_class := _chat_class(run, draft, callee.owner))
    if chat_class:
        draft.note(ADDS_NO_MARKER)
    draft.open = draft.open or not has_model
    return [draft]


def _read_agent(run: Run, callee: Unknown, call: Call) -> list[Draft] | None:
    if not callee.name.startswith(("langchain", "langgraph", "deepagents")):
        return None
    draft = Draft("langchain", "any", call.site, translates=True, continues=True, open=True)
    draft.tools = argument(call, 1, "tools")
    for value, site in argument(
        call, None, "system_prompt", "prompt", "state_modifier", "instructions"
    ):
        known = logic.single(run, each_turn(run, value, site)) or value
        if type(known) is Unknown and _is_template(known):
            draft.messages = [
                (
                    rendered(
                        run, known, Call(site, open=run.unknown(site, "the agent's state")), site
                    ),
                    site,
                )
            ]
        elif type(known) is Seq:
            draft.messages = [(known, site)]
        else:
            draft.system = [(each_turn(run, value, site), site)]
    for value, site in argument(call, 0, "model"):
        if not _take_models(run, draft, _runnables(lcel.stages(run, value))):
            draft.settings["model"] = value, site
    chat_class, caching = _chat_class(run, draft, call.get(0, "model")), []
    langchain_caching.take_class(run, draft, chat_class)
    for value, site in argument(call, None, "middleware"):
        for item in sequences.items_of(run, value, site)[0]:
            _take_middleware(run, draft, logic.single(run, item.value), site)
            if (one := made(run, item.value)) and one.last_name in langchain_caching.MIDDLEWARE:
                caching.append((one, item.guard))
    langchain_caching.take_middleware(run, draft, chat_class, caching)
    return [draft]


def _take_middleware(run: Run, draft: Draft, middleware: Value | None, site: Site) -> None:
    if type(middleware) is Func and "dynamic_prompt" in middleware.scope.decorator_names:
        draft.system = [(each_turn(run, middleware, site), site)]
    elif type(middleware) is Unknown and middleware.last_name == "OpenAIPromptCachingMiddleware":
        keys = argument(middleware.call or Call(site), None, "prompt_cache_key")
        draft.take("prompt_cache_key", [(each_turn(run, key, at), at) for key, at in keys])


def _read_binding(run: Run, callee: Unknown, call: Call) -> list[Draft] | None:
    draft = Draft("langchain", "any", call.site, partial=True, open=True, translates=True)
    draft.tools, draft.continues = argument(call, 0, "tools"), True
    return [draft]


def _read_override(run: Run, callee: Unknown, call: Call) -> list[Draft] | None:
    """A middleware's change to the request of each step."""
    if callee.owner is None or call.args:
        return None
    draft = Draft("langchain", "any", call.site, partial=True, open=True, translates=True)
    draft.tools = argument(call, None, "tools")
    draft.system = argument(call, None, "system_message", "system_prompt")
    draft.messages = [(attributes.attribute(run, callee.owner, "messages", call.site), call.site)]
    return [draft]


_LIBRARIES = ("langchain", "langgraph")
BINDING_ADAPTER = Adapter(("bind_tools",), _read_binding, _LIBRARIES, sends=False)
OVERRIDE_ADAPTER = Adapter(
    ("override",), _read_override, _LIBRARIES, keywords=("tools", "system_message", "system_prompt")
)
ADAPTER = Adapter(
    (*_RUNS, "partial", "format_messages", "format_prompt"),
    _read_run,
    _LIBRARIES,
    messages_at=0,
)
AGENT_ADAPTER = Adapter(_AGENTS, _read_agent, sends=False)

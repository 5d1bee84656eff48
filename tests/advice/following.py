"""Do to an application what a help line says, taking what it quotes as it is written."""

import json
import re

from applications import MARKERS, Text

_STEPS = []


def follow(application, text):
    """Every clause must be understood, so that no advice goes untried."""
    for clause in text.split("; "):
        steps = [(step, found) for pattern, step in _STEPS if (found := re.search(pattern, clause))]
        assert steps, f"no step does this: {clause}"
        for step, found in steps:
            step(application, *found.groups())


def _on(pattern):
    return lambda step: _STEPS.append((pattern, step))


def _take_value(app):
    for block in app.blocks:
        block.pieces = [piece for piece in block.pieces if piece != app.value]
    app.system, app.turn = ([b for b in part if b.pieces] for part in (app.system, app.turn))
    app.described = "'A tool.'"


def _marker(quoted):
    return json.loads(quoted if quoted.startswith("{") else f"{{{quoted}}}")


def _last_fixed(app):
    return [block for block in app.blocks if "RULES" in block.pieces][-1]


@_on("^move (?:it to the end of the (?:user|newest)|what changes .* to the newest) message")
def _(app):
    _take_value(app)
    app.turn[-1].pieces.append(app.value)


@_on("^move it to an unmarked system block after the last marker")
def _(app):
    _take_value(app)
    app.system.append(Text([app.value]))


@_on("^put the (?:fixed|shared) text first, and (?:move )?this value(.*)")
def _(app, where):
    part = app.system if any(app.value in block.pieces for block in app.system) else app.turn
    block = next(block for block in part if app.value in block.pieces)
    block.pieces.remove(app.value)
    if "a block of its own" in where:
        part.append(Text([app.value]))
    else:
        block.pieces.append(app.value)


@_on("store th.. ?message in the history exactly as it is sent|store that message")
def _(app):
    app.stores_question_only = False


@_on("^mark the end of the fixed text with `(.+?)`")
def _(app, quoted):
    _last_fixed(app).marker = _marker(quoted)


@_on("^replace it with `(.+?)`")
def _(app, quoted):
    _last_fixed(app).marker = _marker(quoted)


@_on(r"^write `(\w+)`")
def _(app, key):
    block = _last_fixed(app)
    block.marker = {key: next(iter(block.marker.values()))}


@_on("^write `({.+})`")
def _(app, quoted):
    block = _last_fixed(app)
    block.marker = {next(iter(block.marker)): json.loads(quoted)}


@_on(r"pass `(\w+)=({.+?})`")
def _(app, keyword, value):
    app.options[keyword] = value


@_on("^mark the end of the newest message too, in a copy")
def _(app):
    app.newest_marker = MARKERS[app.api]


@_on("^remove the marker that falls on that turn")
def _(app):
    app.options.pop("cache_control", None)
    app.turn[-1].marker = None


@_on("^remove it: the model|^remove the marker(?:, and|: this model)")
def _(app):
    app.system[0].marker = None


@_on("^remove it: a later marker")
def _(app):
    app.system[0].marker = None


@_on("^move the marker to the end of the system prompt")
def _(app):
    app.system[-1].marker, app.system[0].marker = app.system[0].marker, None


@_on("^keep at most four")
def _(app):
    for block in app.system[:-1]:
        block.marker = None


@_on("^mark the block only if it has text")
def _(app):
    app.turn = [block for block in app.turn if not block.marker]  # it never has any here


@_on('set `"ttl": "(.+?)"` in (?:every|the) ')
def _(app, ttl):
    for block in (block for block in app.blocks if block.marker):
        block.marker = {key: {**fields, "ttl": ttl} for key, fields in block.marker.items()}


@_on("send the requests closer together")
def _(app):
    app.period = 120


@_on(r"^put at least ([\d,]+) tokens of fixed text ahead")
def _(app, tokens):
    app.repeats = int(tokens.replace(",", "")) // 12  # the least that the sentence may have


@_on("^pass `(sort_keys=True)`")
def _(app, option):
    _rewrite(app, f"{app.value[:-1]}, {option})")


@_on("^sort the items first")
def _(app):
    _rewrite(app, app.value.replace("TOPICS", "sorted(TOPICS)"))


@_on("^draw from a new `(.+?)` each time")
def _(app, generator):
    _rewrite(app, app.value.replace("random", generator))


@_on("^print the object's name")
def _(app):
    _rewrite(app, "Shop().name")


def _rewrite(app, value):
    for block in app.blocks:
        block.pieces = [value if piece == app.value else piece for piece in block.pieces]


@_on("^let the history grow")
def _(app):
    app.sent = "history"


@_on("^when it is too long, drop ten or more turns at once")
def _(app):
    app.trimming = "if len(history) > 60: history = history[20:]"


@_on("^send the same tools and descriptions every time")
def _(app):
    app.tools, app.described = dict.fromkeys(app.tools, ""), "'A tool.'"


@_on("^to limit the tools, say in the newest message")
def _(app):
    app.turn[-1].pieces.append("(' You may refund.' if 'refund' in question else ' Only track.')")


@_on("^to limit the tools, pass a `tool_choice` of the type `(.+?)`")
def _(app, kind):
    names = "['track', 'refund'] if 'refund' in question else ['track']"
    tools = f"[{{'type': 'function', 'name': name}} for name in ({names})]"
    app.options["tool_choice"] = f"{{'type': {kind!r}, 'mode': 'auto', 'tools': {tools}}}"


@_on(r"^keep `(\w+)` the same|^use one key")
def _(app, name):
    app.options[name or "prompt_cache_key"] = app.value.partition(" if ")[0] if name else "'v1'"


@_on("^copy the marker into the new block")
def _(app):
    app.rebuilds_system = False


@_on("^join the new blocks into fewer")
def _(app):
    app.readings = "joined"


@_on("^let one call finish first")
def _(app):
    app.first_alone = True


@_on("^send the model, tools and system prompt of the real requests")
def _(app):
    app.warm_up = app.system


@_on("^a prompt that stays this short|^`prefixlint cost` compares")
def _(app):
    """A remark, which asks for nothing."""

"""Turn a recipe into the files of a project whose entry point is `ask` in `app.py`."""

import ast
import re
import textwrap
from pathlib import PurePosixPath
from string import Template

from generator.catalogue import APIS, HANDOVERS, LAYERS, PLACES, SENDERS, SOURCES, Piece

CONSTANTS = """\
GUIDE = "Answer from the handbook, and name the section that you used. " * 200
CACHED = {"type": "ephemeral"}
"""
# A layer that `ask` and the decoys share. What one caller gives it must not reach another.
SHARED_LAYER = "def labelled(text):\n    return f'Note: {text}'"
DECOY_TEXT = "decoy desk"
RELAYS_PER_FILE = 4
DECOYS_PER_FILE = 4


def write_program(recipe):
    source = SOURCES[recipe.source]
    program = _Program(source.parameter)
    program.add(Piece(define=source.define, run=f"$out = {source.make}", files=source.files))
    program.add_steps(recipe.carriers)
    if source.show != "$in":
        program.add(Piece(define=source.helpers, run=f"$out = {source.show}"))
    program.add_steps(recipe.layers)
    if recipe.sends_from_ask:
        _add_request(program, recipe)
    else:
        program.files |= _delivery(recipe) | _relays(recipe) | _decoys(recipe)
        program.add(_call(recipe, recipe.relays, "$in"))
    parameters = ", ".join(dict.fromkeys(filter(None, (source.parameter, "question"))))
    program.add(Piece(define=f"def ask({parameters}):\n    $body\n    return response"))
    program.close_module("app.py")
    return program.files


def is_decoy(filename):
    return "_decoys_" in filename


def _add_request(program, recipe):
    place = PLACES[recipe.place]
    program.add(Piece(define=CONSTANTS))
    program.add(place)
    program.add(_sender(SENDERS[recipe.sender], place))


def _link(recipe, level):
    """The module, name and parameters of the function `level` calls above the one that sends."""
    parameters = "question" if recipe.handover else "text, question"
    if level == 0:
        return "delivery", "deliver", parameters
    return f"relays_{(level - 1) // RELAYS_PER_FILE}", f"relay_{level}", parameters


def _delivery(recipe):
    program = _Program("")
    program.add(Piece(define=SHARED_LAYER))
    if recipe.handover:
        program.add(HANDOVERS[recipe.handover])
    program.add(Piece(run="$out = load()" if recipe.handover else "$out = text"))
    _add_request(program, recipe)
    module, name, parameters = _link(recipe, 0)
    program.add(Piece(define=f"def {name}({parameters}):\n    $body\n    return response"))
    program.close_module(f"{module}.py")
    return program.files


def _relays(recipe):
    files = {}
    for level in range(1, recipe.relays + 1):
        module, name, parameters = _link(recipe, level)
        below, callee, _ = _link(recipe, level - 1)
        code = files.get(f"{module}.py", f"from {below} import {callee}\n")
        code += f"\n\ndef {name}({parameters}):\n    return {callee}({parameters})\n"
        files[f"{module}.py"] = code
    return files


def _decoys(recipe):
    """Callers at every level that send fixed text, and use the shared layer to log a clock."""
    program = _Program("")
    for first in range(0, recipe.decoys, DECOYS_PER_FILE):
        for n in range(first, min(first + DECOYS_PER_FILE, recipe.decoys)):
            program.add(Piece(define="import time", run="print(labelled(time.ctime()))"))
            program.add(_call(recipe, n % (recipe.relays + 1), f'"{DECOY_TEXT} {n}"'))
            program.add(Piece(define=f"def decoy_{n}(question):\n    $body\n    return response"))
        # Their names sort on both sides of `app.py`.
        program.close_module(f"{'az'[first // DECOYS_PER_FILE % 2]}_decoys_{first}.py")
    return program.files


def _call(recipe, level, text):
    module, name, _ = _link(recipe, level)
    imports = f"from delivery import labelled\nfrom {module} import {name}"
    if not recipe.handover:
        return Piece(define=imports, run=f"response = {name}(labelled({text}), question)")
    return Piece(
        define=f"{imports}\nfrom delivery import store",
        run=f"store(labelled({text}))\nresponse = {name}(question)",
    )


def _sender(sender, place):
    api = APIS[place.api]
    keywords = [api.settings, *(f"{name}={value}" for name, value in place.arguments.items())]
    values = {
        "client": f"{api.package}.{api.client}",
        "async_client": f"{api.package}.Async{api.client}",
        "method": api.method,
        "keywords": ", ".join(keywords),
    }
    return Piece(
        define=f"import {api.package}\n" + Template(sender.define).substitute(values),
        run=Template(sender.run).substitute(values).rstrip() + "\n" + place.after,
    )


class _Program:
    """Grows one module and one function body at a time, from the source towards the call."""

    def __init__(self, parameter):
        self.files = {}
        self._parameter = parameter
        self._count = 0
        self._value = ""  # the variable that holds the value so far
        self._imports = {}  # the line that binds each name, in any module that uses it
        self._definitions = []
        self._data = {}
        self._body = ""

    def add_steps(self, steps):
        for step in steps:
            self.add(LAYERS[step.layer])
            if step.import_style:
                self._move_definitions(step.import_style)

    def add(self, piece):
        self._count += 1
        out = f"value_{self._count}"
        values = {"in": self._value, "out": out, "n": self._count, "params": self._parameter}

        def fill(text):
            filled = Template(text).substitute(values, body="$body")
            return filled.replace(", )", ")")

        define = fill(piece.define)
        if hole := re.search(r"^( +)\$body$", define, re.MULTILINE):
            define = define.replace(hole[0], textwrap.indent(self._body.rstrip(), hole[1]))
            self._body = ""
        self._define(define)
        if piece.run:
            self._body += fill(piece.run).rstrip() + "\n"
        if "$out" in piece.run:
            self._value = out
        self._data |= {fill(name): text for name, text in piece.files.items()}

    def close_module(self, path):
        code = "\n\n\n".join(self._definitions)
        imports = sorted({self._imports[name] for name in _names(code) & self._imports.keys()})
        self.files[path] = "\n\n\n".join(filter(None, ("\n".join(imports), code))) + "\n"
        for name, text in self._data.items():
            self.files[str(PurePosixPath(path).parent / name).removeprefix("/")] = text
        self._definitions, self._data = [], {}

    def _define(self, code):
        lines = code.splitlines()
        for node in ast.parse(code).body:
            if isinstance(node, ast.Import | ast.ImportFrom):
                for alias in node.names:
                    self._imports[alias.asname or alias.name] = ast.unparse(node)
            else:
                first = min(n.lineno for n in (node, *getattr(node, "decorator_list", ())))
                self._definitions.append("\n".join(lines[first - 1 : node.end_lineno]))

    def _move_definitions(self, style):
        # A body that reads a file by `__file__` has to stay beside it.
        if not self._definitions or "__file__" in self._body:
            return
        module = f"part_{self._count}"
        wanted = sorted(_defined("\n".join(self._definitions)) & _names(self._body))
        if style == "re-export":
            self.close_module(f"{module}/core.py")
            self.files[f"{module}/__init__.py"] = "".join(
                f"from .core import {name}\n" for name in wanted
            )
        else:
            self.close_module(f"{module}.py")
        for name in wanted:
            self._import(name, module, style)

    def _import(self, name, module, style):
        line = f"from {module} import {name}"
        if style == "local-import":
            self._body = f"{line}\n{self._body}"
        elif style == "module-import":
            self._imports[module] = f"import {module}"
            self._body = re.sub(rf"\b{name}\b", f"{module}.{name}", self._body)
        elif style == "renamed-import":
            self._imports[f"the_{name}"] = f"{line} as the_{name}"
            self._body = re.sub(rf"\b{name}\b", f"the_{name}", self._body)
        else:
            self._imports[name] = line


def _names(code):
    return {node.id for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name)}


def _defined(code):
    nodes = ast.parse(code).body
    return {node.targets[0].id if isinstance(node, ast.Assign) else node.name for node in nodes}

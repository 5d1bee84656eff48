"""Whether a project calls a function that its configuration names."""

import os

from prefixlint.flow.calls import CallGraph
from prefixlint.flow.index.files import Unit
from prefixlint.flow.index.on_demand import OnDemandIndex, TooWide
from prefixlint.flow.symbols import External, Meaning, Symbols
from prefixlint.source.project import Project


class Usage:
    def __init__(self, project: Project) -> None:
        self._index = OnDemandIndex(project)
        self._symbols = Symbols(self._index, project.imports)

    def may_call(self, name: str) -> bool:
        """A name is dotted, or `*.method`, or `$command`. In doubt, the answer is yes."""
        if name.startswith("$"):
            return bool(self._index.mentioning(name[1:]))
        ending, last = "." + name.removeprefix("*.").replace("()", ""), name.rpartition(".")[2]
        try:
            for edge in CallGraph(self._symbols).uses(self._index.with_aliases(last)):
                meanings = self._symbols.meanings(edge.caller, edge.callee)
                if any(isinstance(m, External) and m.is_cut for m in meanings):
                    return True
                if not meanings or any(f".{_dotted(m)}".endswith(ending) for m in meanings):
                    return True
        except TooWide:
            return True
        return False


def _dotted(meaning: Meaning) -> str:
    if isinstance(meaning, External):
        return meaning.name.replace("()", "")
    if not isinstance(meaning, Unit):
        return ""
    if meaning.parent:
        return f"{_dotted(meaning.parent)}.{meaning.name}"
    return os.path.splitext(meaning.path)[0].replace(os.sep, ".").removesuffix(".__init__")

"""What a term refers to: by imports, the class hierarchy, annotations and constructor calls."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from functools import cache

from msgspec import Struct

from prefixlint.flow.index.facts import (
    Call,
    Defined,
    Entry,
    Imported,
    Local,
    Member,
    Result,
    Term,
    access_path,
    held,
    last_names,
    variable,
)
from prefixlint.flow.index.files import Index, Unit
from prefixlint.source.imports import Imports

# Definitions may form cycles. A bound on depth, unlike a record of what is in progress, makes an
# answer the same whichever question came first.
_DEPTH = 8
_SHAPELESS = ("typing", "builtins", "collections")  # types that say nothing about an object
_ONWARD = "…"
_CONTENTS = ("get", "items", "values", "copy", "pop")


class Instance(Struct, frozen=True):
    cls: Unit


class Folder(Struct, frozen=True):
    """A package with no `__init__.py`."""

    path: str


class External(Struct, frozen=True, gc=False):
    name: str  # dotted, with `()` for a call

    @property
    def is_cut(self) -> bool:
        return self.name.endswith(_ONWARD)

    def then(self, step: str) -> External:
        """A name ends at its second call, or `q = q.where(x)` would give one for every order."""
        if self.is_cut:
            return self
        head, called, _ = self.name.partition("()")
        return External(f"{head}(){_ONWARD}" if called and step == "()" else self.name + step)


Meaning = Unit | Instance | Folder | External


class Symbols:
    def __init__(self, index: Index, imports: Imports) -> None:
        self.index, self._imports = index, imports
        self._variable, self._member = cache(self._variable_now), cache(self._member_now)
        self.lineage, self.descendants = cache(self._lineage), cache(self._descendants)
        self._compound, self._module = cache(self._compound_now), cache(self._module_now)
        self._returned = cache(self._returned_now)
        self.bases, self.assignments = cache(self._bases), cache(self._assignments)

    def meanings(self, unit: Unit, term: Term, depth: int = _DEPTH) -> list[Meaning]:
        """Empty where nothing is known."""
        if name := variable(term):
            return self._variable(unit.declarer(name), name, depth - 1) if depth > 0 else []
        if type(term) is Local:
            return self.meanings(unit, unit.facts.values[term.value].term, depth)
        return [] if term is None else self._compound(unit, term, depth)

    def _compound_now(self, unit: Unit, term: Term, depth: int) -> list[Meaning]:
        if type(term) is Member:
            owners = self.meanings(unit, term.owner, depth)
            return _distinct([m for one in owners for m in self._member(one, term.name, depth)])
        if type(term) is Result:
            return self._result(unit, unit.facts.calls[term.call], depth)
        if type(term) is Defined:
            return [unit.siblings[term.scope]]
        if type(term) is Imported:
            return self._imported(unit.path, term, depth)
        return self._all(unit, held(term), depth)

    def _all(self, unit: Unit, terms: Iterable[Term], depth: int) -> list[Meaning]:
        return _distinct([m for term in terms for m in self.meanings(unit, term, depth)])

    def _variable_now(self, unit: Unit, name: str, depth: int) -> list[Meaning]:
        facts = unit.facts
        if name == unit.receiver and unit.owner:
            return [unit.owner if "classmethod" in facts.decorators else Instance(unit.owner)]
        if name not in facts.bindings:
            starred = self._all(unit, unit.bound("*"), depth)
            modules = (module for module in starred if isinstance(module, Unit))
            found = [m for module in modules for m in self.meanings(module, name, depth)]
            return found or [External(f"builtins.{name}")]
        declared = self._instances(unit, facts.annotations.get(name), depth)
        return declared or self._all(unit, unit.bound(name), depth)

    def _instances(self, unit: Unit, annotation: Term, depth: int) -> list[Meaning]:
        found: list[Meaning] = []
        for kind in self.meanings(unit.parent or unit, annotation, depth):
            if isinstance(kind, Unit) and kind.is_class:
                found.append(Instance(kind))
            elif isinstance(kind, External) and not kind.name.startswith(_SHAPELESS):
                found.append(External(f"{kind.name}()"))
        return found

    def _module_now(self, importer: str, name: str, level: int) -> Meaning | None:
        path = self._imports.resolve(os.path.dirname(importer), name, level)
        if path is None or (path == importer and not level and "." not in name):
            return None
        return self.index.unit(path) if path.endswith(".py") else Folder(path)

    def _imported(self, importer: str, term: Imported, depth: int) -> list[Meaning]:
        module = self._module(importer, term.module, term.level)
        if module is None and term.level:
            return []
        if term.member in (None, "*"):
            return [module or External(term.module)]
        found = self._member(module, term.member, depth) if module else []
        outside = module is None or isinstance(module, Folder)
        return found or [External(f"{term.module}.{term.member}")] * outside

    def _member_now(self, owner: Meaning, name: str, depth: int) -> list[Meaning]:
        cls = owner.cls if isinstance(owner, Instance) else owner
        if not isinstance(cls, Unit):
            return self._below(owner, name)
        if cls.parent:
            return self._of_class(cls, name, depth - 1) if cls.is_class and depth > 0 else []
        found = [m for m in self.meanings(cls, name, depth) if m != External(f"builtins.{name}")]
        return found or self._below(owner, name)

    def _of_class(self, cls: Unit, name: str, depth: int) -> list[Meaning]:
        declarer = next((c for c in self.lineage(cls) if name in c.facts.bindings), None)
        overriding = [c for c in self.descendants(cls) if name in c.facts.bindings]
        found: list[Meaning] = []
        for holder in [declarer, *overriding] if declarer else overriding:
            for member in self._variable(holder, name, depth):
                is_property = isinstance(member, Unit) and member.is_property
                found += self._returned(member, depth) if is_property else [member]
        for ancestor in () if found else self.lineage(cls):
            for method, value in self.assignments(ancestor).get(name, ()):
                annotation = method.facts.annotations.get(f"{method.receiver}.{name}")
                declared = self._instances(method, annotation, depth)
                found += declared or self.meanings(method, value, depth)
        return _distinct(found)

    def _assignments(self, cls: Unit) -> dict[str, list[tuple[Unit, Term]]]:
        """What the methods of a class assign to each of its fields."""
        table: dict[str, list[tuple[Unit, Term]]] = {}
        for method in (unit for unit in cls.siblings if unit.owner is cls):
            for write in method.facts.writes:
                root, path = access_path(write.target)
                if len(path) == 1 and variable(root) == method.receiver:
                    table.setdefault(path[0], []).append((method, write.value))
        return table

    def _result(self, unit: Unit, call: Call, depth: int) -> list[Meaning]:
        name = last_names(call.callee)
        if call.callee == "super" and unit.owner:
            return [Instance(base) for base in self.lineage(unit.owner)[1:]] or [
                External("super()")
            ]
        if name in (["partial"], ["cast"]) and call.arguments:
            return self.meanings(unit, call.arguments[-1 if "cast" in name else 0][1], depth)
        callees = self.meanings(unit, call.callee, depth)
        if not callees and isinstance(call.callee, Member) and call.callee.name in _CONTENTS:
            return self.meanings(unit, call.callee.owner, depth)
        return _distinct([m for callee in callees for m in self._returned(callee, depth - 1)])

    def _returned_now(self, callee: Meaning, depth: int) -> list[Meaning]:
        if isinstance(callee, External):
            return [] if callee.name.startswith(_SHAPELESS) else [callee.then("()")]
        if not isinstance(callee, Unit) or callee.is_class:
            return [Instance(callee)] if isinstance(callee, Unit) else []
        if depth <= 0:
            return []
        declared = self._instances(callee, callee.facts.annotations.get("return"), depth)
        return declared or self._all(callee, callee.facts.returns, depth - 1)

    def _bases(self, cls: Unit) -> list[Meaning]:
        return self._named(cls.parent or cls, cls.facts.bases, _DEPTH)

    def _named(self, unit: Unit, terms: Iterable[Term], depth: int) -> list[Meaning]:
        """As `meanings`, but by names and imports alone, so that no hierarchy depends on itself."""
        found: list[Meaning] = []
        for term in terms if depth else ():
            match term:
                case str(name) | Local(name=name):
                    holder = unit.declarer(name)
                    starred = [Member(0, 0, star, name) for star in holder.bound("*")]
                    found += self._named(holder, holder.bound(name) or starred, depth - 1)
                    found += [External(f"builtins.{name}")] if name in ("dict", "str") else []
                case Entry(owner=generic):
                    found += self._named(unit, [generic], depth)
                case Defined(scope=position):
                    found.append(unit.siblings[position])
                case Imported(module=module, member=None | "*", level=level):
                    found.append(self._module(unit.path, module, level) or External(module))
                case Imported(module=module, member=str(name), level=level):
                    found += self._named(
                        unit, [Member(0, 0, Imported(module, None, level), name)], depth
                    )
                case Member(owner=inner, name=name):
                    for owner in self._named(unit, [inner], depth):
                        if isinstance(owner, Unit) and (
                            own := self._named(owner, [name], depth - 1)
                        ):
                            found += own
                        else:
                            found += self._below(owner, name)
        return found

    def _below(self, owner: Meaning, name: str) -> list[Meaning]:
        """A package's submodule, or a library's member."""
        if isinstance(owner, External | Instance):
            return [owner.then(f".{name}")] if isinstance(owner, External) else []
        path = os.path.join(owner.path, "__init__.py") if isinstance(owner, Folder) else owner.path
        found = self._module(path, name, 1) if os.path.basename(path) == "__init__.py" else None
        return [found] if found else []

    def _lineage(self, cls: Unit) -> list[Unit]:
        """The class and its ancestors in the project, nearest first."""
        found = [cls]
        for current in found:
            classes = (b for b in self.bases(current) if isinstance(b, Unit) and b.is_class)
            found += [base for base in classes if base not in found]
        return found

    def _descendants(self, cls: Unit) -> list[Unit]:
        found = [cls]
        for current in found:
            found += [child for child in self._children(current) if child not in found]
        return found[1:]

    def _children(self, cls: Unit) -> Iterator[Unit]:
        names = self.index.with_aliases(cls.name)
        for unit in self.index.search("bases", names):
            named = any(not names.isdisjoint(last_names(base)) for base in unit.facts.bases)
            if named and cls in self.bases(unit):
                yield unit

    def are_related(self, first: Unit, second: Unit) -> bool:
        return first in self.lineage(second) or second in self.lineage(first)


def _distinct(meanings: list[Meaning]) -> list[Meaning]:
    return list(dict.fromkeys(meanings)) if len(meanings) > 1 else meanings

"""A file's libcst tree, with the places, parents and scopes of its nodes."""

import re
from collections.abc import Iterator
from functools import cached_property

import libcst as cst
from libcst import metadata

from prefixlint.findings import Span
from prefixlint.fix.edits import Declined, Edit, insert


class Tree:
    def __init__(self, text: str) -> None:
        self.text = text
        module = cst.parse_module(text)
        # Positions come from printing the tree, so they hold only if that gives the text back.
        if module.code != text:
            raise Declined("libcst does not reproduce this file exactly")
        self._wrapper = metadata.MetadataWrapper(module, unsafe_skip_copy=True)
        self._positions = self._wrapper.resolve(metadata.PositionProvider)
        self._parents = self._wrapper.resolve(metadata.ParentNodeProvider)
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", text))]

    def nodes(self) -> Iterator[cst.CSTNode]:
        return iter(self._positions)

    def parent(self, node: cst.CSTNode) -> cst.CSTNode:
        return self._parents[node]

    def ancestors(self, node: cst.CSTNode) -> Iterator[cst.CSTNode]:
        while node in self._parents:
            node = self._parents[node]
            yield node

    def scope(self, node: cst.CSTNode) -> metadata.Scope:
        scope = self._wrapper.resolve(metadata.ScopeProvider)[node]
        assert scope is not None
        return scope

    def is_builtin(self, name: str, at: cst.CSTNode) -> bool:
        return all(isinstance(found, metadata.BuiltinAssignment) for found in self.scope(at)[name])

    def bounds(self, node: cst.CSTNode) -> tuple[int, int]:
        """Where a node starts and ends, without its parentheses."""
        start, end = self._positions[node].start, self._positions[node].end
        starts = self._line_starts
        return starts[start.line - 1] + start.column, starts[end.line - 1] + end.column

    def outer_bounds(self, node: cst.BaseExpression) -> tuple[int, int]:
        if not node.lpar:
            return self.bounds(node)
        return self.bounds(node.lpar[0])[0], self.bounds(node.rpar[-1])[1]

    def code(self, node: cst.CSTNode) -> str:
        start, end = self.bounds(node)
        return self.text[start:end]

    def offsets(self, span: Span) -> tuple[int, int]:
        starts = self._line_starts
        if span.end_row > len(starts):
            raise Declined("the file has changed")
        return starts[span.row - 1] + span.column - 1, starts[
            span.end_row - 1
        ] + span.end_column - 1

    @cached_property
    def _expressions(self) -> dict[tuple[int, int], cst.BaseExpression]:
        found = [node for node in self.nodes() if isinstance(node, cst.BaseExpression)]
        return {
            place: node for node in found for place in (self.outer_bounds(node), self.bounds(node))
        }

    def find(self, span: Span) -> cst.BaseExpression | None:
        return self._expressions.get(self.offsets(span))

    def expression(self, span: Span) -> cst.BaseExpression:
        if node := self.find(span):
            return node
        raise Declined("the place is not one whole expression")

    @cached_property
    def _comments(self) -> list[Edit]:
        return [Edit(*self.bounds(node)) for node in self.nodes() if isinstance(node, cst.Comment)]

    def touches_comment(self, edit: Edit) -> bool:
        return any(edit.overlaps(comment) for comment in self._comments)

    def replace(self, node: cst.CSTNode, code: str) -> Edit:
        return Edit(*self.bounds(node), code)

    def line_start(self, offset: int) -> int:
        return self.text.rfind("\n", 0, offset) + 1

    def line_end(self, offset: int) -> int:
        end = self.text.find("\n", offset)
        return len(self.text) if end < 0 else end

    def indent_at(self, offset: int) -> str | None:
        """The indentation, if nothing else stands ahead of the offset on its line."""
        ahead = self.text[self.line_start(offset) : offset]
        return None if ahead.strip() else ahead

    def add_item(self, after: cst.Arg | cst.Element | cst.StarredElement, code: str) -> list[Edit]:
        """A further argument or list item, laid out like the one it follows."""
        start, end = self.bounds(after)[0], self.outer_bounds(after.value)[1]
        comma = after.comma if isinstance(after.comma, cst.Comma) else None
        behind = self.text.index(",", self.bounds(comma)[0]) + 1 if comma else end
        rest_of_line = self.text[behind : self.line_end(behind)].strip()
        indent = self.indent_at(start)
        if indent is None or rest_of_line[:1] not in ("", "#"):
            return [insert(end, f", {code}")]
        line = insert(self.line_end(behind), f"\n{indent}{code}{',' if comma else ''}")
        return [line] if comma else [insert(end, ","), line]

    def add_statement(self, after: cst.CSTNode, code: str) -> Edit:
        start, end = self.bounds(after)
        line, indent = self.parent(after), self.indent_at(start)
        if not isinstance(line, cst.SimpleStatementLine) or len(line.body) > 1 or indent is None:
            raise Declined("the statement shares its line with another")
        return insert(self.line_end(end), f"\n{indent}{code}")


def callee_name(call: cst.Call) -> str:
    """The last name of what is called: `dumps` for `json.dumps(x)`."""
    function = call.func.attr if isinstance(call.func, cst.Attribute) else call.func
    return function.value if isinstance(function, cst.Name) else ""


def entries(node: cst.CSTNode) -> dict[str, cst.DictElement | cst.Arg]:
    """The literal keys of a dict, or the keywords of a call."""
    if isinstance(node, cst.Call):
        return {argument.keyword.value: argument for argument in node.args if argument.keyword}
    return {
        element.key.raw_value: element
        for element in (node.elements if isinstance(node, cst.Dict) else ())
        if isinstance(element, cst.DictElement) and isinstance(element.key, cst.SimpleString)
    }

"""Lower libcst's `match` patterns, to the expressions that `patterns.py` takes for them."""

from typing import Any

import libcst as cst

from prefixlint.source.syntax import build, ir
from prefixlint.source.syntax.cst_expressions import ExpressionLowering
from prefixlint.source.syntax.ir import Node
from prefixlint.source.syntax.patterns import WILDCARD


class PatternLowering(ExpressionLowering):
    def pattern(self, node: Any) -> Node:
        if type(node) is cst.MatchSequenceElement:
            node = node.value
        if type(node) is cst.MatchStar:
            start = self.position
            self.take("*")
            name = self._capture(node.name)
            return ir.Starred(start, self.end, name)
        is_value = isinstance(node, cst.MatchValue | cst.MatchSingleton)
        return self.expression(node.value if is_value else node)

    def _capture(self, name: cst.Name | None) -> Node:
        return self.expression(name or cst.Name(WILDCARD))

    def onMatchAs(self, node: cst.MatchAs, start: int) -> Node:
        if node.pattern is None:
            return self._capture(node.name)
        inner = self.pattern(node.pattern)
        self.take("as")
        name = self.identifier(node.name)
        return ir.Walrus(start, self.end, inner, name)

    def onMatchOr(self, node: cst.MatchOr, start: int) -> Node:
        options = []
        for option in node.patterns:
            options.append(self.pattern(option.pattern))
            self.accept("|")
        return ir.Boolean(start, self.end, "or", options)

    def onMatchList(self, node: cst.MatchList, start: int) -> Node:
        if not node.lbracket:
            return self.tuple_of(node.patterns, self.pattern, is_enclosed=False)
        elements = self.enclosed("[]", node.patterns, self.pattern)
        return ir.Display(start, self.end, "list", elements)

    def onMatchTuple(self, node: cst.MatchTuple, start: int) -> Node:
        return self.tuple_of(node.patterns, self.pattern, is_enclosed=True)

    def onMatchMapping(self, node: cst.MatchMapping, start: int) -> Node:
        self.take("{")
        entries = self.separated(node.elements, self._mapping_entry)
        if node.rest:
            self.after("**", node.rest)
            self.accept(",")
        self.take("}")
        return ir.Dict(start, self.end, entries)

    def _mapping_entry(self, node: cst.MatchMappingElement) -> tuple[Node | None, Node]:
        key = self.expression(node.key)
        self.take(":")
        return key, self.pattern(node.pattern)

    def onMatchClass(self, node: cst.MatchClass, start: int) -> Node:
        callee = self.expression(node.cls)
        self.take("(")
        positional = self.separated(node.patterns, self.pattern)
        keywords = self.separated(node.kwds, self._keyword_pattern)
        self.take(")")
        return build.call(start, self.end, callee, positional, keywords)

    def _keyword_pattern(self, node: cst.MatchKeywordElement) -> ir.Argument:
        start, name = self.position, self.identifier(node.key)
        self.take("=")
        return ir.Argument(name, self.pattern(node.pattern), start)

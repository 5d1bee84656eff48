"""The comments and statements of a module, from its tokens.

Tokens suffice, cost no import of libcst, and can be read from syntax newer than the interpreter.
"""

import contextlib
import re
import tokenize
from bisect import bisect_left
from dataclasses import dataclass, field
from tokenize import TokenInfo

_LAYOUT = frozenset({tokenize.INDENT, tokenize.DEDENT, tokenize.NL, tokenize.ENDMARKER})
_ASSIGNED = re.compile(r"(\w+) (?::|\+?= )")


@dataclass(frozen=True)
class Comment:
    text: str
    row: int
    column: int  # from 1
    first_row: int  # of the line that it ends, which a multi-line string stretches
    stands_alone: bool


@dataclass(frozen=True)
class Statement:
    first_row: int
    last_row: int
    scope: str  # `Class.method`, or the name that a statement at the top level assigns
    text: str


@dataclass
class Outline:
    comments: list[Comment] = field(default_factory=list)
    statements: list[Statement] = field(default_factory=list)

    def statement_from(self, row: int) -> Statement | None:
        """The statement on this row, or else the next one."""
        index = bisect_left(self.statements, row, key=lambda statement: statement.last_row)
        return self.statements[index] if index < len(self.statements) else None


def read_outline(lines: list[str]) -> Outline:
    outline = Outline()
    scopes: list[tuple[int, str]] = []
    pending: list[TokenInfo] = []
    line_start = 1
    # What precedes a syntax error is still of use; PFX901 reports the error.
    with contextlib.suppress(tokenize.TokenError, SyntaxError, ValueError):
        for token in tokenize.generate_tokens((line + "\n" for line in lines).__next__):
            row, column = token.start
            if token.type == tokenize.COMMENT:
                alone = not lines[row - 1][:column].strip()
                outline.comments.append(Comment(token.string, row, column + 1, line_start, alone))
            elif token.type == tokenize.NEWLINE and pending:
                outline.statements.append(_statement(pending, scopes))
                pending = []
            elif token.type not in _LAYOUT:
                pending.append(token)
            if token.type in (tokenize.NL, tokenize.NEWLINE):
                line_start = row + 1
    return outline


def _statement(tokens: list[TokenInfo], scopes: list[tuple[int, str]]) -> Statement:
    first_row, indent = tokens[0].start
    while scopes and scopes[-1][0] >= indent:
        scopes.pop()
    words = [token.string for token in tokens if token.string != "async"]
    if len(words) > 1 and words[0] in ("def", "class"):
        scopes.append((indent, words[1]))
    text = " ".join(words)
    assigned = _ASSIGNED.match(text)
    scope = ".".join(name for _, name in scopes) or (assigned[1] if assigned else "")
    return Statement(first_row, tokens[-1].end[0], scope, text)

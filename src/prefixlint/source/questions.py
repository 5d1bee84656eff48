"""The log of what an evaluation asks about the project.

A cached result is valid exactly as long as all of its questions still get the same answers.
"""

from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, cast

from prefixlint.source.store import digest_within

Question = tuple[str | int, ...]
# An answer's digest. For the graph's, also the base names of the files that it has positions in.
Receipt = tuple[str, tuple[str, ...] | None]
Asked = tuple[Question, Receipt]
Files = Callable[[Any], tuple[str, ...]]
P = ParamSpec("P")
T = TypeVar("T")


class Questions:
    def __init__(self, root: str) -> None:
        self._root = root
        self.log: dict[Question, Receipt] = {}
        self._answerers: dict[str | int, tuple[Callable[..., Any], Files | None]] = {}
        self._answers: dict[Question, tuple[Any, Receipt]] = {}

    def logged(self, answerer: Callable[P, T], files: Files | None = None) -> Callable[P, T]:
        """The function, with its calls remembered and logged. It takes strings and integers."""
        name = answerer.__name__
        self._answerers[name] = answerer, files

        def ask(*arguments: str | int) -> Any:
            question = (name, *arguments)
            value, self.log[question] = self._answers.get(question) or self.answer(question)
            return value

        return cast(Callable[P, T], ask)

    def answer(self, question: Question) -> tuple[Any, Receipt]:
        if question not in self._answers:
            answerer, files = self._answerers[question[0]]
            value = answerer(*question[1:])
            self._answers[question] = value, (self.digest(value), files(value) if files else None)
        return self._answers[question]

    def digest(self, answer: object) -> str:
        return digest_within(self._root, answer)

"""The log of what an evaluation asks about the project.

A cached result is valid exactly as long as all of its questions still get the same answers.
"""

from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, cast

from prefixlint.source.store import digest_within

Question = tuple[str | int, ...]
Asked = tuple[Question, str]  # with the digest of its answer

P = ParamSpec("P")
T = TypeVar("T")


class Questions:
    def __init__(self, root: str) -> None:
        self._root = root
        self.log: dict[Question, str] = {}
        self.of_code: set[str] = set()  # their answers follow from the Python files alone
        self._answerers: dict[str | int, Callable[..., Any]] = {}
        self._answers: dict[Question, tuple[Any, str]] = {}

    def logged(self, answerer: Callable[P, T], of_code: bool = False) -> Callable[P, T]:
        """The function, with its calls remembered and logged. It takes strings and integers."""
        name = answerer.__name__
        self._answerers[name] = answerer
        if of_code:
            self.of_code.add(name)

        def ask(*arguments: str | int) -> Any:
            question = (name, *arguments)
            value, self.log[question] = self._answers.get(question) or self.answer(question)
            return value

        return cast(Callable[P, T], ask)

    def answer(self, question: Question) -> tuple[Any, str]:
        if question not in self._answers:
            value = self._answerers[question[0]](*question[1:])
            self._answers[question] = value, self.digest(value)
        return self._answers[question]

    def digest(self, answer: object) -> str:
        return digest_within(self._root, answer)

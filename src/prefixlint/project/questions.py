"""The log of what an evaluation asks about the project.

A cached result is valid exactly as long as all of its questions still get the same answers.
"""

from collections.abc import Callable, Iterable
from typing import Any, ParamSpec, TypeVar, cast

from prefixlint.project.store import digest_of

Question = tuple[str | int, ...]
Asked = tuple[Question, str]  # with a digest of the answer
P = ParamSpec("P")
T = TypeVar("T")


class Questions:
    def __init__(self) -> None:
        self.log: dict[Question, str] = {}
        self._answerers: dict[str | int, Callable[..., Any]] = {}
        self._answers: dict[Question, tuple[Any, str]] = {}

    def logged(self, answerer: Callable[P, T]) -> Callable[P, T]:
        """The function, with its calls remembered and logged. It takes strings and integers."""
        name = answerer.__name__
        self._answerers[name] = answerer

        def ask(*arguments: str | int) -> Any:
            question = (name, *arguments)
            value, self.log[question] = self._answer(question)
            return value

        return cast(Callable[P, T], ask)

    def _answer(self, question: Question) -> tuple[Any, str]:
        if question not in self._answers:
            value = self._answerers[question[0]](*question[1:])
            self._answers[question] = value, digest_of(value)
        return self._answers[question]

    def still_hold(self, asked: Iterable[Asked]) -> bool:
        """In the order of asking, so that none is put about a file that has changed."""
        return all(self._answer(question)[1] == known for question, known in asked)

"""The table of modelled library functions."""

from collections.abc import Callable

from prefixlint.rebuild.values.model import Call, Value
from prefixlint.rebuild.values.run import Run

# A model may decline with None, and the call is then treated like any unknown one.
Model = Callable[[Run, Call], Value | None]
MODELS: dict[str, Model] = {}


def model(names: str, prefix: str = "") -> Callable[[Model], Model]:
    def register(function: Model) -> Model:
        MODELS.update({prefix + name: function for name in names.split()})
        return function

    return register

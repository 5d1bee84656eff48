"""The operations on objects that `values/` calls back into. See `values.hooks.Interpreter`."""

from prefixlint.rebuild.evaluate.attributes import attribute
from prefixlint.rebuild.evaluate.objects import as_map, as_text, item, iterated

__all__ = ["as_map", "as_text", "attribute", "item", "iterated"]

"""Where the counts, the model, the id and the time are, in records that have the same fields."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from msgspec import Struct

from prefixlint.observe.usage.fields import plain
from prefixlint.observe.usage.formats import Discount, Format, usage_table

_Paths = dict[str, str]  # as written, by their plain form


class Shape(Struct, frozen=True):
    """Each list has the paths that are there, the likeliest first."""

    form: Format
    input: str
    read: list[str]
    written: list[str]
    by_ttl: dict[str, str]
    ttl_list: list[str]
    calls: list[str]
    sums: list[str]
    provider: list[str]
    event: list[str]
    iterations: list[str]
    by_provider: list[str]
    discounts: list[tuple[str, Discount]]
    model: list[str]
    id: list[str]
    time: list[str]
    strange: list[str]  # what may count cached tokens, and is not in the format

    @property
    def has_cache_fields(self) -> bool:
        return bool(self.read or self.written or self.by_ttl)


class SpanShape(Struct, frozen=True):
    span: list[str]
    parent: list[str]
    trace: list[str]
    kind: list[str]


@lru_cache(256)
def span_shape_of(written: tuple[str, ...]) -> SpanShape:
    paths, names = {plain(path): path for path in written}, usage_table().fields
    ids = (_present(paths, "", fields) for fields in (names.span, names.parent, names.trace))
    span, parent, trace = ids
    return SpanShape(span, parent, trace, _anywhere(paths, names.kind))


@lru_cache(256)
def shape_of(written: tuple[str, ...]) -> Shape | None:
    paths = {plain(path): path for path in written}
    candidates = list(_candidates(paths))
    if not candidates:
        return None
    form, prefix = max(candidates, key=lambda each: _fit(paths, *each))
    names = usage_table().fields

    def own(*fields: str) -> list[str]:
        return _present(paths, prefix, fields)

    understood = own(form.input, *form.cache_fields)
    return Shape(
        form,
        own(form.input)[0],
        read=own(*form.read),
        written=own(*form.written),
        by_ttl={ttl: path for ttl, field in form.by_ttl.items() for path in own(field)},
        ttl_list=own(form.ttl_list),
        calls=own(form.calls),
        sums=own(*form.sums),
        provider=_around(paths, prefix, names.provider) if form.varies else [],
        event=_present(paths, "", names.event),
        iterations=own("iterations"),
        by_provider=[path for path in written if re.search(names.by_provider, path)],
        discounts=[
            (p, row) for row in usage_table().discounts for p in _anywhere(paths, [row.field])
        ],
        model=_around(paths, prefix, names.model) or _anywhere(paths, names.model),
        id=_around(paths, prefix, names.id),
        time=_around(paths, prefix, names.time) or _anywhere(paths, names.time),
        strange=[
            path
            for name, path in paths.items()
            if path not in understood
            and counts_cache(path)
            # Beside a usage object that has cache counts, others are copies or settings.
            and (name.startswith(prefix) or len(understood) == 1)
        ],
    )


@lru_cache(4096)
def counts_cache(path: str) -> bool:
    """Whether a whole number there may count cached tokens."""
    names, name = usage_table().fields, plain(path)
    return bool(re.search(names.cache_count, name)) and not re.search(names.no_count, name)


def _candidates(paths: _Paths) -> Iterator[tuple[Format, str]]:
    """Each format that fits, with the path that leads to its fields."""
    for form in usage_table().formats:
        for path in _ending(paths, form.input):
            prefix = path.removesuffix(plain(form.input))
            signs = tuple(prefix + plain(sign) for sign in form.signs)
            is_signed = not signs or any(name.startswith(signs) for name in paths)
            if is_signed and (not form.within or _is_under(prefix, form.within)):
                yield form, prefix


def _fit(paths: _Paths, form: Format, prefix: str) -> tuple[int, bool, int]:
    """A total that was copied beside the usage object may lack the cache counts."""
    understood = len(_present(paths, prefix, form.cache_fields))
    is_named = _is_under(prefix, usage_table().fields.usage) or "." in form.input
    return understood, is_named, -prefix.count(".")


def _is_under(prefix: str, names: Iterable[str]) -> bool:
    return f".{prefix}".endswith(tuple(f".{plain(name)}." for name in names))


def _present(paths: _Paths, prefix: str, fields: Iterable[str]) -> list[str]:
    return [paths[name] for field in fields if field and (name := prefix + plain(field)) in paths]


def _ending(paths: _Paths, field: str) -> list[str]:
    return [name for name in paths if f".{name}".endswith(f".{plain(field)}")]


def _around(paths: _Paths, prefix: str, fields: Iterable[str]) -> list[str]:
    """In the usage object, then in each object around it."""
    ends = [0, *(match.end() for match in re.finditer(r"\.", prefix))]
    return [path for end in reversed(ends) for path in _present(paths, prefix[:end], fields)]


def _anywhere(paths: _Paths, fields: Iterable[str]) -> list[str]:
    return [paths[name] for field in fields for name in _ending(paths, field)]

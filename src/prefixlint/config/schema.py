"""The keys of a configuration file, and their validation."""

from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec import Struct, inspect

from prefixlint.catalogue import expand
from prefixlint.config.spelling import unknown
from prefixlint.errors import UserError
from prefixlint.findings import Severity
from prefixlint.hints import SourceRow, WrapperRow

_VERSION_CONTROL = ".bzr/ .git-rewrite/ .hg/ .jj/ .svn/"
_ENVIRONMENTS = (
    ".conda/ .direnv/ .eggs/ .nox/ .pixi/ .pyenv/ .tox/ .venv/ venv/ "
    "__pypackages__/ node_modules/ site-packages/"
)
_CACHES = ".cache/ .*_cache/ .history/ .ipynb_checkpoints/ .pants.d/ .pytype/ __pycache__/"
_BUILDS = "_build/ /build/ /dist/ **/build/lib/ **/build/lib.*/"
DEFAULT_EXCLUDE = tuple(f"{_VERSION_CONTROL} {_ENVIRONMENTS} {_CACHES} {_BUILDS}".split())


class Config(Struct, frozen=True, forbid_unknown_fields=True, rename="kebab"):
    select: tuple[str, ...] = ("ALL",)
    extend_select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    per_file_ignores: dict[str, tuple[str, ...]] = {}
    exclude: tuple[str, ...] = DEFAULT_EXCLUDE
    extend_exclude: tuple[str, ...] = ()
    min_severity: Severity = Severity.NOTE
    fail_on: Severity = Severity.WARNING
    severity: dict[str, Severity] = {}
    baseline: str = ".prefixlint-baseline.json"
    default_model: str | None = None
    source_roots: tuple[str, ...] = ()
    models: tuple[dict[str, Any], ...] = ()
    sources: tuple[SourceRow, ...] = ()
    wrappers: tuple[WrapperRow, ...] = ()


def parse_config(table: object) -> Config:
    check_spelling(table, inspect.type_info(Config))
    try:
        config = msgspec.convert(table, Config)
    except msgspec.ValidationError as error:
        raise UserError(
            str(error).replace(" - at `$.", " in `").replace("`object`", "`table`")
        ) from error
    selectors: dict[str, Iterable[str]] = {
        "select": config.select,
        "extend-select": config.extend_select,
        "ignore": config.ignore,
        "severity": config.severity,
        "per-file-ignores": [code for codes in config.per_file_ignores.values() for code in codes],
    }
    for key, words in selectors.items():
        try:
            expand(words)
        except UserError as error:
            raise UserError(f"in `{key}`: {error}") from error
    return config


def check_spelling(value: object, shape: inspect.Type, key: str = "") -> None:
    """msgspec rejects an unknown key or choice too, but cannot name the nearest valid one."""
    where = f"in `{key}`: " if key else ""
    match shape, value:
        case inspect.StructType(), dict():
            fields = {field.encode_name: field.type for field in shape.fields}
            for name, item in value.items():
                if name not in fields:
                    raise UserError(where + unknown("key", name, fields))
                check_spelling(item, fields[name], f"{key}.{name}" if key else name)
        case inspect.DictType(), dict():
            for name, item in value.items():
                check_spelling(item, shape.value_type, f"{key}.{name}")
        case inspect.VarTupleType() | inspect.ListType(), list():
            for item in value:
                check_spelling(item, shape.item_type, key)
        case inspect.LiteralType(), str() if value not in shape.values:
            raise UserError(where + unknown("value", value, map(str, shape.values)))
        case inspect.EnumType(), str() if value not in (valid := [m.value for m in shape.cls]):
            raise UserError(where + unknown("value", value, valid))

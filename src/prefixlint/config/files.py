"""Which folder is a path's project, and which file configures it."""

import re
import tempfile
import tomllib
from codecs import BOM_UTF8
from pathlib import Path

from prefixlint.config.schema import Config, parse_config
from prefixlint.errors import UserError
from prefixlint.source.imports import PACKAGING_NAMES
from prefixlint.source.text import Unreadable, read_source

CONFIG_NAMES = (".prefixlint.toml", "prefixlint.toml", "pyproject.toml")
_OUR_TABLE = re.compile(rb"""tool["']?\s*\.\s*["']?prefixlint\b|^\s*prefixlint\s*[.=]""", re.M)
_ANY_TABLE = re.compile(
    rb"""^[ \t]*\[+[ \t]*(tools?\.["']?prefix[-_. ]?lint(?:er)?)\b""", re.M | re.I
)


def misspelled_table(folder: Path) -> str | None:
    """A warning, if this folder's pyproject.toml has a table that was meant for us."""
    path = folder / "pyproject.toml"
    for match in _ANY_TABLE.finditer(
        path.read_bytes().removeprefix(BOM_UTF8) if path.is_file() else b""
    ):
        name = match[1].translate(None, b"\"'").decode()
        if name != "tool.prefixlint":
            return f"{path}: `[{name}]` is not read; write `[tool.prefixlint]`"
    return None


def config_file_in(folder: Path) -> Path | None:
    for name in CONFIG_NAMES:
        path = folder / name
        if path.is_file() and (name != "pyproject.toml" or _has_our_table(path)):
            return path
    return None


def _has_our_table(pyproject: Path) -> bool:
    # Another tool's broken or templated pyproject.toml is no reason to stop.
    if not _OUR_TABLE.search(pyproject.read_bytes().replace(b"\0", b"")):
        return False
    return _our_table(_read_toml(pyproject)) is not None


def _our_table(document: dict[str, object]) -> object:
    tools = document.get("tool")
    return tools.get("prefixlint") if isinstance(tools, dict) else None


def _read_toml(path: Path) -> dict[str, object]:
    try:
        return tomllib.loads(read_source(str(path)))
    except Unreadable as error:
        raise UserError(f"cannot read {path}: {error.cause}") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UserError(f"{path} is not valid TOML: {error}") from error


def read_config(path: Path) -> Config:
    document = _read_toml(path)
    table = _our_table(document)
    if table is None and path.name == "pyproject.toml":
        raise UserError(f"{path} has no [tool.prefixlint] table")
    try:
        return parse_config(document if table is None else table)
    except UserError as error:
        raise UserError(f"{path}: {error}") from error


def folders_in_repository(folder: Path) -> list[Path]:
    """`folder` and those above it, up to the top of its git repository if it has one."""
    folders = [folder, *folder.parents]
    top = next((index for index, above in enumerate(folders) if (above / ".git").exists()), None)
    return folders if top is None else folders[: top + 1]


def find_root(folder: Path, *, use_config_files: bool) -> Path:
    folders = folders_in_repository(folder)
    if use_config_files and (configured := next(filter(config_file_in, folders), None)):
        return configured
    too_wide = (Path(folder.anchor), Path.home(), Path(tempfile.gettempdir()))
    folders = [above for above in folders if above not in too_wide]
    if folders and (folders[-1] / ".git").exists():
        return folders[-1]
    for above in folders:
        if any((above / name).is_file() for name in PACKAGING_NAMES):
            return above
    while (folder / "__init__.py").is_file() and (folder.parent / "__init__.py").is_file():
        folder = folder.parent
    here = Path.cwd()
    return here if here in folders and folder.is_relative_to(here) else folder

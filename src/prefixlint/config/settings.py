"""One project's configuration, with its paths resolved."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from prefixlint.config.files import config_file_in, find_root, read_config
from prefixlint.config.schema import Config
from prefixlint.errors import UserError
from prefixlint.hints import Hints

if TYPE_CHECKING:
    from prefixlint.prompt.models import ModelTable


@dataclass(frozen=True)
class Settings:
    root: Path  # the project's folder
    config: Config
    base: Path  # what the configuration's paths and patterns are relative to
    file: Path | None = None

    @property
    def baseline_file(self) -> Path:
        return self.root / self.config.baseline

    @property
    def exact_file(self) -> Path:
        from prefixlint.prompt.tokens.counter import EXACT_COUNTS_FILENAME

        return self.root / EXACT_COUNTS_FILENAME

    def hints(self) -> Hints:
        roots = tuple(os.path.realpath(self.base / name) for name in self.config.source_roots)
        for name, root in zip(self.config.source_roots, roots, strict=True):
            if not os.path.isdir(root):
                raise UserError(f"{self.file}: in `source-roots`: `{name}` is not a folder")
        return Hints(roots, self.config.sources, self.config.wrappers)

    def model_table(self) -> ModelTable:
        from prefixlint.prompt.models import ModelTable

        try:
            table = ModelTable.load(self.config.models)
            if self.config.default_model is not None:
                table.require(self.config.default_model)
        except UserError as error:
            raise UserError(f"{self.file}: {error}") from error
        return table


def load_settings(
    folder: Path, config_file: Path | None = None, isolated: bool = False
) -> Settings:
    """The settings of the project that holds `folder`."""
    if config_file and isolated:
        raise UserError("--config and --isolated exclude each other")
    root = find_root(folder, use_config_files=not (config_file or isolated))
    if config_file:
        return Settings(root, read_config(config_file), Path.cwd(), config_file)
    file = None if isolated else config_file_in(root)
    return Settings(root, read_config(file) if file else Config(), root, file)

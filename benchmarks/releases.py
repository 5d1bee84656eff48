"""The pinned packages, and their unzipped wheels. Nothing of them is installed or run."""

import hashlib
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import TypeVar

import click
import msgspec
from msgspec import Struct

from prefixlint.findings import Severity

T = TypeVar("T")
HERE = Path(__file__).parent
# Outside the checkout, so that our own configuration and .gitignore do not apply to the packages.
DEFAULT_FOLDER = Path.home() / ".cache" / "prefixlint-benchmarks"


class BenchmarkError(click.ClickException):
    exit_code = 2


class Release(Struct, frozen=True):
    requirement: str
    sha256: str


class Bug(Struct, forbid_unknown_fields=True):
    code: str
    severity: Severity
    changes: str
    origin: str
    flow: list[str]
    fixed_in: str = ""
    fixed_sha256: str = ""
    fixed_at: str = ""


class Package(Struct, forbid_unknown_fields=True):
    requirement: str
    sha256: str
    lines: int
    quiet: list[str] = []
    bugs: list[Bug] = msgspec.field(name="bug", default_factory=list)

    @property
    def name(self) -> str:
        return self.requirement.partition("==")[0]

    @property
    def release(self) -> Release:
        return Release(self.requirement, self.sha256)

    def fixed_release(self, bug: Bug) -> Release:
        return Release(f"{self.name}=={bug.fixed_in}", bug.fixed_sha256)


class _Corpus(Struct, forbid_unknown_fields=True):
    package: list[Package]


def read_file(path: Path, shape: type[T]) -> T:
    try:
        text = path.read_text(encoding="utf-8-sig")
        if path.suffix == ".toml":
            return msgspec.toml.decode(text, type=shape)
        return msgspec.json.decode(text, type=shape)
    except (OSError, UnicodeError, msgspec.DecodeError) as error:
        raise BenchmarkError(f"cannot read {path}: {error}") from error


def read_packages(path: Path, names: tuple[str, ...] = ()) -> list[Package]:
    packages = read_file(path, _Corpus).package
    known = [package.name for package in packages]
    if unknown := [name for name in names if name not in known]:
        raise BenchmarkError(f"{path} has no package {unknown[0]}; it has {', '.join(known)}")
    return [package for package in packages if not names or package.name in names]


def unzipped(release: Release, folder: Path) -> Path:
    """`folder/NAME-VERSION`, downloaded unless it is there."""
    target = folder.absolute() / release.requirement.replace("==", "-")
    if target.is_dir():
        return target
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        # Wheels only: pip runs a source distribution's build code even to download it.
        options = ["--no-deps", "--only-binary", ":all:", "--python-version", "3.12"]
        pip(sys.executable, "download", *options, "--dest", scratch, release.requirement)
        (wheel,) = Path(scratch).glob("*.whl")
        found = hashlib.sha256(wheel.read_bytes()).hexdigest()
        if found != release.sha256:
            raise BenchmarkError(f"{wheel.name} has SHA-256 {found}, not {release.sha256}")
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(Path(scratch, "files"))
        Path(scratch, "files").rename(target)
    return target


def pip(python: str | Path, *arguments: str) -> None:
    done = subprocess.run([python, "-m", "pip", *arguments], capture_output=True, text=True)
    if done.returncode:
        raise BenchmarkError(f"pip {' '.join(arguments)} failed:\n{done.stderr.strip()}")

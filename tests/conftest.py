import compileall
from collections.abc import Iterator
from pathlib import Path

import pytest
from programs import Program, read_programs
from support import REPOSITORY, Project


def pytest_configure() -> None:
    """Under PYTHONDONTWRITEBYTECODE, each process that a test starts would compile the package."""
    compileall.compile_dir(REPOSITORY / "src", quiet=2)


@pytest.fixture
def project(tmp_path: Path) -> Project:
    return Project(tmp_path)


@pytest.fixture(autouse=True)
def _outside_ci(monkeypatch: pytest.MonkeyPatch) -> None:
    """Results must not depend on the terminal or the CI service that runs the tests."""
    for name in ("CI_PROJECT_DIR", "GITHUB_WORKSPACE", "FORCE_COLOR", "NO_COLOR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PREFIXLINT_TRACEBACK", "1")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.suffix == ".txt":
        return ProgramFile.from_parent(parent, path=file_path)
    return None


def pytest_collect_directory(path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if (path / "expect.txt").is_file():
        return ProgramFolder.from_parent(parent, path=path)
    return None


class ProgramFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        for title, sources in read_programs(self.path):
            yield _program_test(self, title, Program.from_sources(sources))


class ProgramFolder(pytest.Directory):
    def collect(self) -> Iterator[pytest.Item]:
        yield _program_test(self, "expect.txt", Program.from_folder(self.path))


class ProgramTest(pytest.Function):
    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self.path.name}: {self.name}"


def _program_test(parent: pytest.Collector, name: str, program: Program) -> pytest.Item:
    def test(project: Project) -> None:
        if faults := program.faults(project):
            pytest.fail("\n".join(faults), pytrace=False)

    return ProgramTest.from_parent(parent, name=name, callobj=test)

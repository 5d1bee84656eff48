import compileall
from collections.abc import Iterator
from pathlib import Path

import inline
import pytest
from programs import Program, read_programs
from support import REPOSITORY, Project

# These test what is found and not how the work is run, so they do without worker processes.
_INLINE = (
    "advice",
    "checks",
    "fix",
    "generator",
    "invariance",
    "report",
    "triage",
    "test_rule_pages.py",
)


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--real-workers", action="store_true", help="start workers in every test")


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


@pytest.fixture(autouse=True)
def _without_workers(request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch) -> None:
    group = request.path.relative_to(REPOSITORY / "tests").parts[0]
    is_inline = isinstance(request.node, ProgramTest) or group in _INLINE
    if is_inline and not request.config.getoption("--real-workers"):
        monkeypatch.setattr("prefixlint.source.workers.Pool.run", inline.run)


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

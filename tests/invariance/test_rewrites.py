"""What does not change a program's meaning changes none of its findings."""

from pathlib import Path
from random import Random

import pytest
from programs import Program, read_programs
from rewrites import REWRITES, move_functions

SUBJECTS = {
    title: sources["app.py"]
    for title, sources in read_programs(Path(__file__).with_name("subjects.txt"))
}


@pytest.mark.parametrize("title", SUBJECTS)
@pytest.mark.parametrize("rewrite", REWRITES)
def test_a_rewrite_changes_no_finding(project, rewrite, title):
    program = Program.from_sources(rewrite(SUBJECTS[title], Random(title)))
    assert program.faults(project) == []


@pytest.mark.parametrize("title", SUBJECTS)
def test_a_warm_cache_changes_no_finding(project, title):
    chance = Random(title)
    sources = move_functions(SUBJECTS[title], chance)
    cold = project.write(Program.from_sources(sources).files).findings()
    assert project.findings() == cold

    # Every line of one file moves, so a span that is kept from the last run is wrong.
    edited = chance.choice(list(sources))
    sources[edited] = "def unused():\n    return 1\n\n\n" + sources[edited]
    assert Program.from_sources(sources).faults(project) == []
    assert project.findings() == project.findings("--no-cache")

"""A short, seeded run of the generator. docs/testing.md has the command for a long one."""

import hypothesis
import pytest
from generator.catalogue import IMPORT_STYLES, LAYERS, SOURCES
from generator.compare import compare, disagreement, execute
from generator.recipe import Recipe, Step, recipes
from generator.writer import write_program


@hypothesis.seed(0)
@hypothesis.settings(
    max_examples=50,
    database=None,
    deadline=None,
    suppress_health_check=[hypothesis.HealthCheck.too_slow],
    report_multiple_bugs=False,
)
@hypothesis.given(recipes)
def test_static_and_executed_verdicts_agree(recipe):
    for name, text in write_program(recipe).items():
        hypothesis.note(f"--- {name}\n{text}")
    outcome = compare(recipe)
    assert outcome.disagreement is None, outcome


@pytest.mark.parametrize("name", SOURCES)
def test_a_source_varies_exactly_if_it_names_a_rule(name):
    assert execute(Recipe(source=name)).reuses_cache == (not SOURCES[name].rules)


@pytest.mark.parametrize("import_style", IMPORT_STYLES)
def test_a_program_made_of_every_layer_runs(import_style):
    steps = tuple(Step(name, import_style) for name in LAYERS)
    assert execute(Recipe(source="literal", layers=steps)).reuses_cache


@pytest.mark.parametrize(
    ("place", "executed", "reported", "expected"),
    [
        ("marked-system", "reused", "PFX101 note", None),
        ("marked-system", "reused", "PFX101 warning", "false alarm"),
        ("marked-system", "lost between calls", "PFX101 note", "miss"),
        ("marked-system", "lost between calls", "PFX401 warning", "wrong rule"),
        ("marked-system", "lost between calls", "PFX101 warning", "wrong severity"),
        ("marked-system", "lost between processes", "PFX101 error", "wrong severity"),
        ("instructions", "lost between calls", "PFX101 warning", None),
        ("between-markers", "lost between processes", "PFX101 note", None),
        ("between-markers", "lost between calls", "PFX101 note", "miss"),
    ],
)
def test_disagreements_are_named(place, executed, reported, expected):
    code, severity = reported.split()
    findings = [{"code": code, "severity": severity}]
    assert disagreement(Recipe(place=place), executed, findings) == expected

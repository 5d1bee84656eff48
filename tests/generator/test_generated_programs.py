"""A short, seeded run of the generator. docs/testing.md has the command for a long one."""

import pytest
from oracle import run_program

from generator.catalogue import HANDOVERS, IMPORT_STYLES, LAYERS, SOURCES
from generator.compare import compare, compare_fixed, disagreement, execute, save
from generator.recipe import Recipe, Step, draw_recipes
from generator.writer import is_decoy

# Each of these disagreed in a long run.
KEPT = [
    Recipe(source="date"),
    Recipe(place="stored-user-turn"),
    Recipe(source="unsorted-settings", layers=(Step("sorted-json"),)),
    Recipe(layers=(Step("self-registering"),), handover="self-registering-handover"),
    Recipe(layers=(Step("filled-by-helper"),), decoys=6, handover="field-handover"),
]


@pytest.mark.parametrize("recipe", [*draw_recipes(50, seed=0), *KEPT])
def test_static_and_executed_verdicts_agree(recipe):
    outcome = compare(recipe)
    assert outcome.disagreement is None, f"{recipe}\n{outcome}"


@pytest.mark.parametrize("handover", [None, *HANDOVERS])
@pytest.mark.parametrize(
    ("source", "executed"), [("clock", "lost between calls"), ("literal", "reused")]
)
def test_verdicts_agree_on_a_large_project(source, executed, handover):
    outcome = compare(Recipe(source=source, relays=12, decoys=36, handover=handover))
    assert (outcome.executed, outcome.disagreement) == (executed, None), outcome


@pytest.mark.parametrize("handover", [None, "global-handover"])
def test_decoys_are_harmless_when_run(project, handover):
    save(Recipe(relays=5, decoys=8, handover=handover), project.root)
    modules = [path.stem for path in project.root.glob("*.py") if is_decoy(path.name)]
    assert [run_program(project.root, module).verdict for module in modules] == ["reused"] * 2


@pytest.mark.parametrize(
    ("source", "place", "fixes"),
    [
        ("set", "marked-system", ("safe",)),
        ("set-in-a-shared-helper", "marked-system", ()),
        ("set-or-none", "tool-description", ()),
        ("set-shown-and-indexed", "marked-system", ()),
        ("listing-enumerated-and-indexed", "marked-system", ("unsafe",)),
        ("listing-zipped", "marked-system", ("unsafe",)),
        ("listing-made-twice", "marked-system", ()),
        ("settings-in-a-shared-dump", "marked-system", ()),
        ("dumped-literal", "marked-system", ()),
        ("clock", "end-of-marked-system", ("unsafe",)),
        ("clock", "marked-by-position", ()),
    ],
)
def test_a_program_is_run_again_after_its_fixes(source, place, fixes):
    outcome = compare(Recipe(source=source, place=place))
    assert (outcome.disagreement, outcome.fixes) == (None, fixes), outcome


@pytest.mark.parametrize(
    ("source", "old", "new", "expected"),
    [
        ("set-in-a-shared-helper", "in items", "in sorted(items)", "harmful fix"),
        ("set-or-none", "{tags}", "{sorted(tags)}", "harmful fix"),
        ("set-shown-and-indexed", "join(trees)", "join(sorted(trees))", "harmful fix"),
        ("listing-enumerated-and-indexed", "ate(names)", "ate(sorted(names))", "harmful fix"),
        ("listing-zipped", "zip(names", "zip(sorted(names)", "harmful fix"),
        (
            "listing-made-twice",
            "join(os.listdir(shelf)",
            "join(sorted(os.listdir(shelf))",
            "harmful fix",
        ),
        ("set", "join(value_1)", "join(sorted(value_1)[1:])", "harmful fix"),
        ("dumped-literal", "dumps(value_1", "dumps(value_1, sort_keys=True", "harmful fix"),
        ("set", "join(value_1)", "join(list(value_1))", "useless fix"),
        ("set", "", "", "unmade fix"),
    ],
)
def test_a_bad_fix_is_caught(project, monkeypatch, source, old, new, expected):
    def fix_badly(*_):
        project.write({"app.py": project.read("app.py").replace(old, new)})
        return []

    recipe = Recipe(source=source)
    before = run_program(save(recipe, project.root).root)
    monkeypatch.setattr(type(project), "findings", fix_badly)
    outcome = compare_fixed(recipe, project, before, [{"fix": {"applicability": "safe"}}])
    assert outcome.disagreement == expected, outcome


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

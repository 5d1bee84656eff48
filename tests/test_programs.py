"""The runner of programs fails when it should. `conftest.py` collects the programs themselves."""

import pytest
from programs import Program

APP = """from datetime import date
def ask(client, plan):
    system = f"Be brief on {{date.today()}}, {{plan.tone}}."{}
    client.messages.create(system=system, messages=[{{"role": "user", "content": "Hi"}}]){}
"""
NOTE = "  # PFX101 note"


@pytest.mark.parametrize(
    ("claim", "fault"),
    [
        ('sends: system "Be…{day clock}, {unknown}." | user "Hi"', None),
        ('sends: system "Be {…}"', None),
        ('sends: system "Be …"', "expected"),
        ('sends: system "Be {…}" marked', "expected"),
        ('sends: user "Hi" | system "Be {…}"', "expected"),
        ("coverage: 1 found, 0 resolved", None),
        ("coverage: 1 found, 1 resolved", "expected"),
        ("no PFX102", None),
        ("no PFX101", "forbidden"),
        ("PFX101 note", "missed"),
    ],
)
def test_a_claim_is_checked(project, claim, fault):
    faults = Program.from_sources({"app.py": APP.format(NOTE, f"  # {claim}")}).faults(project)
    assert [text.split()[0] for text in faults] == ([fault] if fault else [])


def test_a_note_that_nothing_claims_is_a_fault(project):
    [fault] = Program.from_sources({"app.py": APP.format("", "")}).faults(project)
    assert fault.startswith("unexpected PFX101 note app.py:3")


def test_a_folder_has_the_same_claims_in_a_file(project):
    claims = '# Why.\nPFX101|PFX102 note app.py:4\nsends: user "Hi" app.py:4\nno PFX101\nnone\n'
    project.write({"app.py": APP.format("", ""), "expect.txt": claims})
    faults = Program.from_folder(project.root).faults(project)
    assert faults == ["forbidden PFX101 note app.py:3", "not a claim: none"]

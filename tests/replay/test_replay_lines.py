"""The line of the project that writes the text which differs."""

import json

import pytest
from captures import CLOCKS, RULES, claude, replay

DECOYS = {"other.py": 'log(f"Orders as of {now}!")\nTITLE = "Rule of the day"\n'}


def place(project, files, texts):
    project.write({"pyproject.toml": "", **DECOYS, **files})
    difference = replay(project, *(claude(text + RULES) for text in texts))[1][1]["difference"]
    location = difference["location"]
    return location and (difference["filename"], location["row"], difference["exact"])


def clock_place(project, files):
    return place(project, files, [f"You help.\nStock as of {now}.\n" for now in CLOCKS[:2]])


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("app.py", 'TEXT = """You help.\nStock as of {now}.\n"""'),
        ("app.py", 'text = ("You help.\\nStock as of "\n    + str(row.synced) + ".\\n")'),
        ("app.py", 'parts = ["You help."]\nparts.append(f"Stock as of {row.synced}.")'),
        ("app.py", '\ntext = "You help.\\nStock as of %s.\\n%s" % (row.synced, rules)'),
        ("app.py", '\ntext = row.synced.strftime("Stock as of %Y-%m-%d %H:%M:%S.")'),
        ("prompts/system.j2", "You help.\r\n    Stock as of {{ row.synced }}.\r\n{{ rules }}"),
        ("prompts.yaml", 'role: You help.\nstock: "Stock as of ${synced}."'),
    ],
)
def test_each_way_to_print_a_value(project, name, source):
    assert clock_place(project, {name: source.encode()}) == (name, 2, True)


def test_fixed_text_that_only_stands_next_to_the_value(project):
    source = 'text = "You help.\\n"\ntext += "Stock as of "\ntext += row.synced\n'
    assert clock_place(project, {"app.py": source}) == ("app.py", 2, False)


def test_a_dump_behind_a_short_label(project):
    dumps = [json.dumps(dict.fromkeys(keys, 1)) for keys in (("plan", "tier"), ("tier", "plan"))]
    files = {"app.py": 'text = f"Profile: {json.dumps(profile)}\\n{rules}"'}
    assert place(project, files, [f"Profile: {dump}\n" for dump in dumps]) == ("app.py", 1, True)


def test_no_line_is_named_if_the_project_does_not_write_the_text(project):
    library = {"env/pyvenv.cfg": "", "env/lib/agent.py": 'text = f"Stock as of {now}."'}
    assert clock_place(project, library) is None

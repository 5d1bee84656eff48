"""A project gives the same findings however its files are saved."""

import pytest
from samples import CLOCK, app

FILES = {
    "app.py": app("intro()") + "from helper import intro\n",
    "helper.py": """from datetime import datetime
from pathlib import Path
import jinja2, json

def intro():
    # 挨拶
    names = json.loads((Path(__file__).parent / "names.json").read_text())
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    template = jinja2.Environment(loader=loader).get_template(names["intro"])
    return template.render(now=datetime.now())
""",
    "names.json": '{\n"intro": "intro.j2"}\n',
    "intro.j2": "こんにちは\nIt is {{ now }}.\n",
    "old.py": CLOCK,
    "prefixlint.toml": '# 設定\nignore = ["PFX102"]\n',
    "ignored.py": app("uuid.uuid4()"),
}
SAVES = {
    "BOM": lambda name, text: text.encode("utf-8-sig"),
    "CRLF": lambda name, text: text.replace("\n", "\r\n").encode(),
    "BOM and CRLF": lambda name, text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "CR": lambda name, text: (text.replace("\n", "\r") if name.endswith(".py") else text).encode(),
    "no final newline": lambda name, text: text.rstrip("\n").encode(),
    "trailing spaces": lambda name, text: text.replace(":\n", ":  \n").encode(),
}


@pytest.mark.parametrize("save", SAVES)
def test_every_kind_of_file_can_be_saved_another_way(project, save):
    project.write(FILES).run("check", "--write-baseline", "old.py")
    clean = project.findings()
    assert [(found["filename"], found["location"]["row"]) for found in clean] == [("intro.j2", 2)]
    for name in (*FILES, ".prefixlint-baseline.json"):
        project.write({name: SAVES[save](name, project.read(name))})
    assert project.findings() == clean


@pytest.mark.parametrize(("encoding", "word"), [("shift_jis", "表示"), ("latin-1", "déjà")])
def test_a_coding_line_is_honoured_and_columns_count_characters(project, encoding, word):
    source = CLOCK.replace("It is", word)
    [clean] = project.write({"app.py": f"#\n{source}"}).findings()
    project.write({"app.py": f"# coding: {encoding}\n{source}".encode(encoding)})
    assert project.findings() == [clean]
    assert clean["location"]["column"] == source.splitlines()[6].index("datetime") + 1


@pytest.mark.parametrize(
    "source",
    [
        CLOCK.replace("    ", "\t"),
        CLOCK.replace("guide", "手引き").replace("ask", "größe"),
        CLOCK.replace("\n\ndef", "\n\f\ndef").replace("It is", "It\u2028is\x0b"),
        CLOCK.replace("It is", "<|endoftext|>" * 400),
        CLOCK.replace("def ask(", "def ask[T](") + "type Turns = list[str]\n",
        CLOCK.replace("{guide}", '{guide["name"]}'),
        CLOCK + "try:\n    x = t'{ask}'\nexcept KeyError, ValueError:\n    pass\n",
    ],
    ids=["tabs", "names", "separators", "special token", "generics", "nested quotes", "3.14"],
)
def test_any_valid_python_is_read(project, source):
    name = "my app/größe 表.py"
    assert project.write({name: source.encode()}).verdicts() == [f"PFX101 error {name}:7"]
    assert "datetime.now()" in project.run("check").stdout

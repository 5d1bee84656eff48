"""`prefixlint server`, driven over stdio. Most tests share one server, as a day of work does."""

import os
import sys
import time
from pathlib import Path

import pytest
from editor import Editor, marked
from lsprotocol import types as lsp
from pygls.uris import to_fs_path
from samples import CALLER, CLEAN, CLOCK, DATE, IMPORTS, RANDOM_HELPER, STABLE_HELPER, app, sender

CLOCK_LINE, CALL_LINE = 6, 9
GUIDE = 'GUIDE = "Count stocks as ingredients, and say so when you are unsure. " * 300\n'
IN_A_LIST = f"""{IMPORTS}{GUIDE}
def ask(client: anthropic.Anthropic, question):
    text = f"It is {{datetime.now()}}.\\n{{GUIDE}}"
    return client.messages.create(
        model="claude-sonnet-4-6",
        system=[
            {{"type": "text", "text": text, "cache_control": {{"type": "ephemeral"}}}},
        ],
        messages=[{{"role": "user", "content": question}}],
    )
"""
# Stands in for git, and holds up an analysis for as long as `.git/hold` exists.
SLOW_GIT = """#!/bin/sh
echo $$ >> .git/started
while [ -e .git/hold ]; do sleep 0.02; done
case "$*" in *--ignored*) cat .git/ignored ;; esac
"""
on_posix = pytest.mark.skipif(sys.platform == "win32", reason="needs a shell, or symbolic links")


@pytest.fixture(scope="module")
def env(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bin")
    (folder / "git").write_text(SLOW_GIT)
    (folder / "git").chmod(0o755)
    return os.environ | {"PATH": os.pathsep.join([str(folder), os.environ["PATH"]])}


@pytest.fixture(scope="module")
def running(tmp_path_factory, env):
    with Editor(tmp_path_factory.mktemp("start"), env=env) as editor:
        yield editor
    assert (editor.process.returncode, editor.errors) == (0, b"")


@pytest.fixture
def opened(running, project):
    """Writes a project, and only then shows it to the server."""

    def open_project(files, folder=""):
        running.move_to(project.write(files).root / folder)
        return running

    return open_project


def with_guide(value):
    return app(value).replace("{guide}", "{GUIDE}") + GUIDE


def fix_at(editor, name, line):
    """Fixes follow the findings, and nothing announces them."""
    for _ in range(2000):
        if len(actions := editor.actions(name, line)) > 1:
            return actions[0]
        time.sleep(0.02)
    pytest.fail("no fix was offered")


def test_an_unsaved_helper_gives_the_finding_of_check_with_its_trace(opened, project):
    editor = opened({"app.py": CALLER, "helper.py": STABLE_HELPER})
    editor.edit("helper.py", RANDOM_HELPER)
    [found] = editor.diagnostics("helper.py")

    project.write({"helper.py": RANDOM_HELPER})
    [expected] = project.findings()
    project.write({"helper.py": STABLE_HELPER})
    assert (found.code, found.severity) == ("PFX102", lsp.DiagnosticSeverity.Error)
    assert found.message.startswith(expected["message"]) and expected["help"] in found.message
    assert marked(RANDOM_HELPER, found.range) == "uuid.uuid4()"
    assert [
        (hop.location.uri, hop.location.range.start.line + 1, hop.message)
        for hop in found.related_information
    ] == [
        (editor.uri(s["filename"]), s["location"]["row"], s["message"]) for s in expected["trace"]
    ]
    assert "intro()" in [
        marked(CALLER, hop.location.range) for hop in found.related_information[1:]
    ]
    assert Path(to_fs_path(found.code_description.href)).read_text("utf-8").startswith("# PFX102")

    editor.close("helper.py")
    editor.until(lambda: not editor.codes("helper.py"))


def test_a_prompt_file_counts_from_its_buffer_and_from_disk(opened, project):
    reading = "Path(__file__).with_name('guide.txt').read_text()"
    source = "from pathlib import Path\n" + app(reading).replace(" {guide}", "")
    editor = opened({"app.py": source, "guide.txt": "Count stocks as ingredients. " * 900})
    editor.edit("guide.txt", "Be brief.")
    assert editor.codes("app.py") == ["PFX401"]
    editor.close("guide.txt")
    editor.until(lambda: not editor.codes("app.py"))

    project.write({"guide.txt": "Be brief."})
    editor.changed_on_disk("guide.txt")
    assert editor.until(lambda: editor.codes("app.py")) == ["PFX401"]
    assert editor.registered[0].registrations[0].method == lsp.WORKSPACE_DID_CHANGE_WATCHED_FILES


def test_settings_comments_and_the_baseline_apply(opened, project):
    project.write({"old.py": CLOCK}).run("check", "--write-baseline")
    editor = opened(
        {
            "prefixlint.toml": 'ignore = ["PFX102"]\nextend-exclude = ["vendor"]',
            "random_id.py": app("uuid.uuid4()"),
            "accepted.py": app(comment="# prefixlint: ignore[PFX101] one call a day"),
            "vendor/app.py": CLOCK,
        }
    )
    editor.type("vendor/app.py", CLOCK)
    editor.edit("never_saved.py", DATE)
    own = [each for each in editor.published if each.uri.startswith(project.root.as_uri())]
    assert {each.uri for each in own if each.diagnostics} == {editor.uri("never_saved.py")}
    assert editor.diagnostics("never_saved.py")[0].severity == lsp.DiagnosticSeverity.Information


def test_a_request_has_its_verdict_and_what_explain_shows(opened, project):
    source = with_guide("'```` <b>noon</b>'")
    editor = opened({"app.py": source})
    editor.edit("app.py")
    [hint] = editor.hints("app.py")
    assert hint.position == lsp.Position(CALL_LINE, len(source.split("\n")[CALL_LINE]))
    state, reuse = hint.label.split(": ")
    explained = project.run("explain").stdout
    assert explained.startswith(f"app.py:{CALL_LINE + 1}: {state}\n  {reuse}\n")
    assert state == "cached" and "tokens reused" in reuse and "```` <b>" in explained
    assert editor.hover("app.py", CALL_LINE).contents.value == f"`````text\n{explained}`````"
    assert editor.hover("app.py", 0) is None


def test_a_half_typed_file_keeps_its_findings_while_others_go_on(opened, project):
    editor = opened({"app.py": CLEAN, "other.py": CLEAN})
    editor.edit("app.py", CLOCK)
    half_typed = "import (\n\n" + CLOCK + "\ndef more("
    editor.type("app.py", half_typed)
    editor.edit("other.py", DATE)
    [found] = editor.diagnostics("app.py")
    assert (found.code, marked(half_typed, found.range)) == ("PFX101", "datetime.now()")
    assert [hint.position.line for hint in editor.hints("app.py")] == [CALL_LINE + 2]
    assert editor.codes("other.py") == ["PFX101"]


def test_a_file_that_never_parsed_is_reported_as_by_check(opened, project):
    editor = opened({"app.py": "def ask(\n", "good_on_disk.py": CLOCK})
    editor.type("good_on_disk.py", CLOCK + "def more(")
    editor.edit("app.py")
    assert (editor.codes("app.py"), editor.codes("good_on_disk.py")) == (["PFX901"], ["PFX101"])
    assert editor.actions("app.py", 0) == []


def test_fixes_are_those_of_check_and_unsafe_ones_are_marked(opened, project):
    sources = {
        "safe.py": with_guide("'🥚' + ', '.join({'egg', 'milk', 'soya'})"),
        "unsafe.py": IN_A_LIST.replace("\n", "\r\n"),
    }
    editor = opened({name: text.encode() for name, text in sources.items()})
    for name, text in sources.items():
        editor.type(name, text)
    editor.edit(name, text)
    fixes = {name: fix_at(editor, name, CLOCK_LINE) for name in sources}
    assert [(fix.title.endswith("(unsafe)"), fix.is_preferred) for fix in fixes.values()] == [
        (False, True),
        (True, False),
    ]
    assert project.run("check", "--fix", "--unsafe-fixes").exit_code == 0
    for name, fix in fixes.items():
        assert editor.applied(name, fix) == (project.root / name).read_bytes().decode()

    editor.type("safe.py", "import (\n" + sources["safe.py"])
    titles = [action.title for action in editor.actions("safe.py", CLOCK_LINE + 1)]
    assert titles == ["PFX104: Ignore with a comment"]


def test_an_ignore_comment_hides_the_finding_and_changes_no_string(opened, project):
    line = 'f"It is {datetime.now()}. {guide}"'
    sources = {
        "commented.py": app(comment="# für später 🕐"),
        "string.py": CLOCK.replace(line, 'f"""It is {datetime.now()}.\n{guide}"""'),
        "backslash.py": CLOCK.replace(line, line + ' \\\n        "Be brief."'),
    }
    editor = opened(sources)
    for name, text in sources.items():
        editor.type(name, text)
    editor.edit(name)
    for name in sources:
        project.write({name: editor.applied(name, editor.actions(name, CLOCK_LINE)[-1])})
    assert '{guide}"""  # prefixlint: ignore[PFX101]\n' in project.read("string.py")
    assert project.verdicts() == []


def test_columns_count_utf_16_units(opened):
    wide = "# \f \u2028\n" + CLOCK.replace("It is", "🕐 Il est déjà 時")
    latin = "# coding: latin-1\n" + CLOCK.replace("It is", "Il est déjà")
    editor = opened({})
    editor.type("wide.py", wide)
    editor.edit("latin é.py", latin)
    assert marked(wide, editor.diagnostics("wide.py")[0].range) == "datetime.now()"
    assert marked(latin, editor.diagnostics("latin é.py")[0].range) == "datetime.now()"


def test_a_bad_configuration_is_one_message(opened, project):
    editor = opened({"app.py": CLOCK, "prefixlint.toml": "selct = []"})
    editor.edit("app.py")
    editor.edit("app.py", CLOCK + "\n")
    project.write({"prefixlint.toml": ""})
    editor.client.text_document_did_save(lsp.DidSaveTextDocumentParams(editor.document("app.py")))
    assert editor.until(lambda: editor.codes("app.py")) == ["PFX101"]
    [shown] = editor.shown
    assert shown.type == lsp.MessageType.Error
    assert "prefixlint.toml" in shown.message and "selct" in shown.message


@on_posix
def test_replies_come_during_an_analysis_and_stale_work_is_dropped(opened, project):
    editor = opened({"app.py": CLOCK, ".git/ignored": ""})
    editor.edit("app.py")
    project.write({".git/hold": "", ".git/started": ""})
    editor.published.clear()

    editor.type("app.py", DATE)
    editor.until(lambda: project.read(".git/started"))
    assert "not cached" in editor.hover("app.py", CALL_LINE).contents.value
    assert editor.hints("app.py") and editor.actions("app.py", CLOCK_LINE)

    for count in range(20):
        editor.type("app.py", CLEAN + "\n" * count)
    editor.until(lambda: len(project.read(".git/started").split()) > 1)
    (project.root / ".git/hold").unlink()
    editor.until(lambda: editor.published)
    assert [(each.version, list(each.diagnostics)) for each in editor.published] == [
        (editor.version, [])
    ]


@on_posix
def test_an_open_file_that_git_ignores_is_not_read(opened, project):
    source = "from pathlib import Path\n" + app("Path('key.txt').read_text()")
    editor = opened({"app.py": source, "key.txt": "hunter2", ".git/ignored": "key.txt\0"})
    editor.type("key.txt", "hunter2")
    editor.edit("app.py")
    explained = editor.hover("app.py", CALL_LINE + 1).contents.value
    assert "It is" in explained and "hunter2" not in explained


@on_posix
def test_a_workspace_behind_a_link_keeps_the_editors_paths(opened, project):
    (project.root / "link").symlink_to("real")
    editor = opened({"real/app.py": CALLER, "real/helper.py": STABLE_HELPER}, "link")
    editor.edit("helper.py", RANDOM_HELPER)
    [found] = editor.diagnostics("helper.py")
    places = {hop.location.uri for hop in found.related_information}
    assert places == {editor.uri("helper.py"), editor.uri("app.py")}


@on_posix
def test_a_plain_client_with_utf_8_columns_and_no_folder_that_kills_the_server(project, env):
    # A module of the project must not stand in for one that the server imports.
    planted = dict.fromkeys(["click.py", "random.py"], "open('ran', 'w')")
    source = IMPORTS + sender().replace("It is", "🕐 déjà")
    project.write({"app.py": source, ".git/ignored": "", **planted})
    general = lsp.GeneralClientCapabilities(position_encodings=[lsp.PositionEncodingKind.Utf8])
    capabilities = lsp.ClientCapabilities(general=general)
    with Editor(project.root, capabilities=capabilities, has_folder=False, env=env) as editor:
        editor.findings_after("app.py", source)
        assert marked(source, editor.diagnostics("app.py")[0].range, "utf-8") == "datetime.now()"
        project.write({".git/hold": "", ".git/started": ""})
        editor.type("app.py", CLEAN)
        editor.until(lambda: project.read(".git/started"))
        editor.process.kill()
        editor.until(lambda: editor.process.returncode is not None)
    # Standard error has come to its end, so the analysis that was held up is gone too.
    assert (editor.registered, editor.hinted, editor.errors) == ([], [], b"")
    assert not (project.root / "ran").exists()


def test_without_pygls_the_command_says_what_to_install(project, monkeypatch):
    monkeypatch.setitem(sys.modules, "pygls.lsp.server", None)
    result = project.run("server")
    assert result.exit_code == 2 and "`server` extra" in result.stderr

"""Fixed files keep their bytes, and are written whole or not at all."""

import codecs
import subprocess
import sys

import pytest
from fixing import PATH, repairs, unmarked
from samples import app

from prefixlint.errors import UserError
from prefixlint.fix.plan import plan_fixes

SOURCE = '# coding: {}\nif 名:\n\t文 = "あ" + «dumps(\n\t\t名,  # 注\n\t)»\nend = 1'
FIXED = SOURCE.replace("注\n", "注\n\t\tsort_keys=True,\n")
SAVED_AS = {
    "utf-8": lambda text: text.format("utf-8").encode(),
    "bom": lambda text: codecs.BOM_UTF8 + text.format("utf-8").encode(),
    "crlf": lambda text: text.format("utf-8").replace("\n", "\r\n").encode(),
    "cr": lambda text: text.format("utf-8").replace("\n", "\r").encode(),
    "mixed": lambda text: text.format("utf-8").replace("\n", "\r\n", 2).encode(),
    "shift_jis": lambda text: text.format("shift_jis").encode("shift_jis"),
}


def plan(path, form="utf-8"):
    path.write_bytes(SAVED_AS[form](unmarked(SOURCE)))
    (fix,) = plan_fixes(repairs(SOURCE, "sort-keys", "json", path=str(path))).files
    return fix


@pytest.mark.parametrize("form", SAVED_AS)
def test_the_rest_of_the_file_keeps_its_bytes(tmp_path, form):
    plan(tmp_path / "app.py", form).write()
    assert (tmp_path / "app.py").read_bytes() == SAVED_AS[form](unmarked(FIXED))


@pytest.mark.parametrize("form", SAVED_AS)
def test_the_diff_applies(tmp_path, form):
    fix = plan(tmp_path / "app.py", form)
    apply = ["git", "-c", "core.autocrlf=false", "apply", "-p0", "--whitespace=nowarn"]
    subprocess.run(apply, input=fix.diff("app.py"), cwd=tmp_path, check=True)
    assert (tmp_path / "app.py").read_bytes() == fix.new


def test_a_write_keeps_the_mode_and_the_link(tmp_path):
    (tmp_path / "link.py").symlink_to("app.py")
    fix = plan(tmp_path / "link.py")
    (tmp_path / "app.py").chmod(0o751)
    fix.write()
    assert (tmp_path / "app.py").stat().st_mode & 0o777 == 0o751
    assert (tmp_path / "app.py").read_bytes() == fix.new
    assert sorted(path.name for path in tmp_path.iterdir()) == ["app.py", "link.py"]


def test_an_edit_made_meanwhile_is_not_overwritten(tmp_path):
    fix = plan(tmp_path / "app.py")
    (tmp_path / "app.py").write_text("newer")
    with pytest.raises(UserError, match="changed since it was read"):
        fix.write()
    assert (tmp_path / "app.py").read_text() == "newer"


def test_a_failed_write_leaves_the_file_whole(tmp_path, monkeypatch):
    def fill_the_disk(path, data):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    fix = plan(tmp_path / "app.py")
    monkeypatch.setattr("pathlib.Path.write_bytes", fill_the_disk)
    with pytest.raises(UserError, match="no space left"):
        fix.write()
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [fix.old]


def test_two_findings_with_one_repair_make_one_edit():
    (fix,) = plan_fixes(repairs("f(«s»)", "sort") * 2, {PATH: b"f(s)"}).files
    assert fix.new == b"f(sorted(s))"


def test_of_two_fixes_that_overlap_one_is_made():
    outer = "[«{'text': A + ⟦f(s)⟧, 'cache_control': M}»]"
    found = [*repairs(outer, "split-block"), *repairs("[{'text': A + f(«s»)", "sort")]
    (fix,), declined = plan_fixes(found, {PATH: unmarked(outer).encode()})
    assert fix.new == b"[{'text': A + f(sorted(s)), 'cache_control': M}]"
    assert list(declined) == found[:1]


def test_a_warm_run_offers_a_fix_without_loading_libcst(project):
    project.write({"app.py": app("', '.join({'a', 'b'})")}).run("check")
    command = [sys.executable, "-X", "importtime", "-m", "prefixlint", "check"]
    result = subprocess.run(command, cwd=project.root, capture_output=True, text=True)
    assert "try `--fix`" in result.stdout
    assert "prefixlint.fix.offers" in result.stderr and "libcst" not in result.stderr

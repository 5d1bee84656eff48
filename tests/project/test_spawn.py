"""Workers that are spawned, as on Windows and macOS, give what forked ones do."""

from samples import CLOCK, TOO_SHORT, app

from prefixlint.source import workers

CONFIG = """
source-roots = ["lib"]
sources = [{names = ["vendor.tick"], kind = "clock"}]
"""


def test_spawned_workers_know_the_settings_the_graph_and_standard_input(project, monkeypatch):
    project.write(
        {
            "prefixlint.toml": CONFIG,
            "lib/helper.py": "import vendor\ndef intro(): return vendor.tick()\n",
            "app.py": app("intro()") + "from helper import intro\n",
            "short.py": TOO_SHORT,
            "broken.py": "def f(:\n",
        }
    )

    def outputs():
        check = ("check", "--no-cache", "--output-format", "concise")
        runs = project.run(*check), project.run(*check, "--stdin-filename", "new.py", input=CLOCK)
        return [(run.exit_code, run.stdout, run.stderr) for run in runs]

    usual = outputs()
    monkeypatch.setattr(workers, "START_METHOD", "spawn")
    assert outputs() == usual
    assert [code for code, _, _ in usual] == [1, 1]
    assert "PFX101" in usual[0][1] and "PFX901" in usual[0][1] and "new.py:7" in usual[1][1]

"""Programs past the planner's and the reader's limits."""

COSTLY = """
def padding():
    text = ""
    for row in range(28):
        for column in range(28):
            text += "." if row < column else ","
    return text
"""


def test_a_request_that_is_nested_too_deeply_to_read_is_counted(project):
    lines = "".join(f'    p{n + 1} = f"{{p{n}}}{{q}}"\n' for n in range(3500))
    call = '    c.messages.create(model="claude-opus-5-5", system=p3500, messages=[])\n'
    run = project.write({"app.py": f'def ask(c, q):\n    p0 = "Hi"\n{lines}{call}'}).run("check")
    assert run.exit_code == 0
    assert "1 request found, " in run.stdout + run.stderr


def test_a_costly_caller_hides_no_other(project):
    sender = 'def ask(c, opening):\n    c.messages.create(system=f"Say {opening}", messages=[])\n'
    caller = "import time\nimport app\ndef main(c):\n    app.ask(c, {})\n"
    files = {"app.py": sender, "near.py": caller.format("time.ctime()")}
    project.write(files | {"far.py": caller.format("padding()") + COSTLY})
    assert [finding["code"] for finding in project.findings()] == ["PFX101"]

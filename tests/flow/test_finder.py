"""The finder alone: a program in, and the paths out that it hands to the interpreter."""

import re

import pytest

from prefixlint.failures import Failures
from prefixlint.flow.candidates import leads
from prefixlint.flow.finder import meetings
from prefixlint.flow.index.files import index_file
from prefixlint.flow.values import ValueGraph
from prefixlint.hints import Hints
from prefixlint.rebuild.plan.tasks import RouteTask
from prefixlint.source.layout import Layout
from prefixlint.source.project import Project

IMPORTS = "import json, os, time, uuid\nfrom datetime import datetime\n"
# A line that ends in `# KIND ROLE` is where a sure candidate enters a request. There is no other.
PROGRAMS = {
    "a call is matched with its return": """
def quoted(text):
    return f"<{text}>"
def build():
    print(quoted(time.ctime()))
    return {"role": "system", "content": quoted("Be brief.")}
def build_timed():
    system_prompt = quoted(f"The time is {time.ctime()}")  # clock system
""",
    "a key is matched with a key": """
def context():
    return {"now": datetime.now(), "shop": os.environ["SHOP"]}
def build():
    system_prompt = f"You work at {context()['shop']}."
def build_timed():
    system_prompt = f"The time is {context()['now']}."  # clock system
""",
    "a field is matched by its class": """
class Audit:
    def __init__(self):
        self.label = f"run {uuid.uuid4()}"
class Desk:
    def __init__(self):
        self.label = "the front desk"
    def system_prompt(self):
        return f"You work at {self.label}."
""",
    "a later assignment replaces an earlier one": """
def build():
    line = f"The time is {time.ctime()}"
    print(line)
    line = "Be brief."
    system_prompt = line
""",
    "sorting ends an order, and a test of membership reads none": """
def build(names: set[str]):
    system_prompt = "Skills: " + ", ".join(sorted(names))
def build_tested(names: set[str]):
    system_prompt = "Use tables." if "tables" in names else "Use lists."
def build_listed(names: set[str]):
    system_prompt = "Skills: " + ", ".join(names)  # order system
""",
    "a file's name is not its content": """
def build():
    system_prompt = open(f"/tmp/{uuid.uuid4()}.txt").read()
""",
    "a history is not system text": """
def build(messages):
    messages.append({"role": "user", "content": f"The time is {time.ctime()}"})
    return [{"role": "system", "content": "Be brief."}, *messages]
""",
    "a value passes through a template that cannot be read": """
def build(loader):
    system_prompt = loader.get("desk").render(now=datetime.now())  # clock system
""",
    "a test carries request data to what it filters": """
def choose(agent, every, user_input):
    agent.bind_tools([tool for tool in every if tool.name in user_input])  # data tools
def choose_by_setting(agent, every, config):
    agent.bind_tools([tool for tool in every if tool.name in config.enabled])
""",
    "a dump is a source unless it is sorted": """
def build(profile):
    system_prompt = f"The profile is {json.dumps(profile)}"  # json system
def build_sorted(profile):
    system_prompt = f"The profile is {json.dumps(profile, sort_keys=True)}"
""",
    "a cut of the history slides, and a cut of its end does not": """
def ask(llm, history):
    llm.chat(model="m", messages=history[-10:])  # window history
def ask_again(llm, history):
    llm.chat(model="m", messages=history[:-1])
""",
}


def candidates(folder, source):
    (path := folder / "app.py").write_text(source)
    project = Project(Layout(str(folder), (str(path),), (str(folder),)), ())
    task = RouteTask(project, {str(path): index_file(project.parsed(str(path)))}, Hints())
    failures = Failures()
    found = leads(project, meetings(ValueGraph(task.graph, task.sources, failures), []), failures)
    assert failures.messages == []
    return [lead.candidate for lead in found]


@pytest.mark.parametrize("title", PROGRAMS)
def test_sure_candidates(tmp_path, title):
    source = IMPORTS + PROGRAMS[title]
    claims = (re.search(r"# (\w+) (\w+)$", line) for line in source.split("\n"))
    wanted = {(row, *claim.groups()) for row, claim in enumerate(claims, 1) if claim}
    found = (one for one in candidates(tmp_path, source) if one.is_sure)
    assert {(one.cause.place.row, one.cause.kind, one.role) for one in found} == wanted


def test_a_path_has_every_hop_however_long(tmp_path):
    relays = "".join(f"def relay_{n + 1}():\n    return relay_{n}()\n" for n in range(10))
    source = f'{IMPORTS}def relay_0():\n    return f"The time is {{time.ctime()}}"\n{relays}'
    (found,) = candidates(tmp_path, source + "def build():\n    system_prompt = relay_10()\n")
    assert [step.span.row for step in found.cause.steps] == list(range(4, 27, 2))


def test_other_code_does_not_change_a_paths_doubt(tmp_path):
    source = IMPORTS + PROGRAMS["a call is matched with its return"]
    others = "".join(f"def other_{n}(row):\n    print(quoted(row))\n" for n in range(50))
    alone, among = (candidates(tmp_path, text) for text in (source, source + others))
    assert [one.doubt for one in alone] == [one.doubt for one in among] != []

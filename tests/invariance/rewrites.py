"""Rewrites of a one-file program that keep its meaning, and keep its claims on their lines.

Each takes the source and a seeded `Random`, and gives the files of the new program.
"""

import ast
import re
import string
from random import Random

COMMENTS = (
    'block.pop("cache_control")',
    'del block["cache_control"]',
    "asyncio.Semaphore(1)",
    "ThreadPoolExecutor(max_workers=1)",
    'system_prompt = f"It is {datetime.now()}"',
    "json.dumps(tools, sort_keys=True); tools.sort()",
    "history = history[-4:]",
    "time.sleep(3600)",
)
MISLEADING_NAMES = """
    system_prompt build_system_prompt instructions timestamp current_time request_id user_query
    config settings options tools messages cache_control warm_up retry attempt logger sorted_items
    semaphore model
""".split()
CALLERS_PER_FILE = 5


def add_comments(source: str, chance: Random) -> dict[str, str]:
    """Comments that look like code, inside every function and at the end of the file."""
    comments = list(COMMENTS)
    for name in _own_names(source):
        comments += [f"global {name}", f"{name} = uuid.uuid4()", f"{name}(time.time())"]
    chance.shuffle(comments)
    block = "".join(f"    # {comment}\n" for comment in comments)
    commented = re.sub(r"def .*:\n", lambda header: header[0] + block, source)
    return {"app.py": commented + block.replace("    #", "#")}


def shorten_names(source: str, chance: Random) -> dict[str, str]:
    return _rename(source, list(string.ascii_lowercase), chance)


def mislead_with_names(source: str, chance: Random) -> dict[str, str]:
    return _rename(source, MISLEADING_NAMES, chance)


def move_functions(source: str, chance: Random) -> dict[str, str]:
    """Each group of definitions gets a module, and their names sort in any order."""
    imports, *groups = _groups(source)
    modules = chance.sample(["api", "core", "desk", "misc", "utils", "zone"], len(groups))
    files = {}
    for module, group in zip(modules, groups, strict=True):
        files[f"{module}.py"] = f"{imports}\n\n\n{group}\n"
        imports += f"\nfrom {module} import {', '.join(_top_level_names(group))}"
    return files


def move_file(source: str, chance: Random) -> dict[str, str]:
    package = chance.choice(["backend", "src/shop", "vendor_desk"])
    files = {f"{package}/__init__.py": "", f"{package}/v2/__init__.py": ""}
    return files | {f"{package}/v2/_impl.py": source}


def add_fifty_callers(source: str, chance: Random) -> dict[str, str]:
    """Copies of `harmless`, in files that sort both ahead of the program and behind it."""
    imports, *_, harmless = _groups(source)
    header = f"{imports}\nfrom app import {', '.join(_top_level_names(source))}"
    files = {"app.py": source}
    for first in range(0, 50, CALLERS_PER_FILE):
        numbers = range(first, first + CALLERS_PER_FILE)
        copies = [harmless.replace("harmless", f"harmless_{number}") for number in numbers]
        files[f"{chance.choice('az')}_{first}.py"] = "\n\n\n".join([header, *copies]) + "\n"
    return files


REWRITES = (
    add_comments,
    shorten_names,
    mislead_with_names,
    move_functions,
    move_file,
    add_fifty_callers,
)


def _rename(source: str, pool: list[str], chance: Random) -> dict[str, str]:
    names = _own_names(source)
    new = dict(zip(names, chance.sample(pool, len(names)), strict=True))
    renamed = re.sub(r"\w+", lambda word: new.get(word[0], word[0]), source)
    assert _foreign_words(renamed) == _foreign_words(source), "a name is not the program's alone"
    return {"app.py": renamed}


def _own_names(source: str) -> list[str]:
    names = set()
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                names.add(node.name)
            case ast.arg(arg=name) | ast.Name(id=name, ctx=ast.Store()):
                names.add(name)
    return sorted(names - {"self"})


def _foreign_words(source: str) -> list[object]:
    nodes = list(ast.walk(ast.parse(source)))
    keywords = [node.arg for node in nodes if isinstance(node, ast.keyword)]
    return keywords + [node.value for node in nodes if isinstance(node, ast.Constant)]


def _groups(source: str) -> list[str]:
    return source.strip().split("\n\n\n")


def _top_level_names(source: str) -> list[str]:
    return re.findall(r"^(?:async def |def |class |(?=\w+ = ))(\w+)", source, flags=re.M)

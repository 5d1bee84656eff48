"""The small fixes: sorted items, sorted keys and a renamed key."""

import pytest
from fixing import outcome, unmarked


@pytest.mark.parametrize(
    ("source", "fixed"),
    [
        ("', '.join(«TAGS»)", "', '.join(sorted(TAGS))"),
        ("', '.join(«a | b»)  # all", "', '.join(sorted(a | b))  # all"),
        ("[t for t in «(a | b)»]", "[t for t in (sorted(a | b))]"),
        ("''.join(«t for t in TAGS»)", "''.join(sorted(t for t in TAGS))"),
        ("for é in «{'á', 'b'}»: pass", "for é in sorted({'á', 'b'}): pass"),
        ("f'Tags: {«tags»!s:>9}'", "f'Tags: {sorted(tags)!s:>9}'"),
        ("[*«tags», last]", "[*sorted(tags), last]"),
        ("tools = list(«set(names)»)", "tools = sorted(set(names))"),
        ("tools = «list(set(names))»", "tools = sorted(set(names))"),
        ("f(«{t for t in «tags»}»)", "f(sorted({t for t in sorted(tags)}))"),
    ],
)
def test_items_are_sorted(source, fixed):
    assert outcome(source, "sort") == fixed


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("''.join(«sorted(tags)»)", "sorted already"),
        ("''.join(sorted(«tags»))", "sorted already"),
        ("def f(sorted):\n    return ''.join(«tags»)", "means something else"),
        ("tags = «set(names)»", "stay a set"),
        ("''.join(«a» | b)", "stay a set"),
        ("«tags».pop()", "stay a set"),
        ("f'{«tags»=}'", "stay a set"),
        ("''.join(«ta»gs)", "not one whole expression"),
        ("for t in«{'a'}»: pass", "not be valid Python"),
        ("''.join(«tags»", "not Python"),
    ],
)
def test_sorting_is_declined(source, reason):
    assert reason in outcome(source, "sort")


@pytest.mark.parametrize(
    ("module", "source", "fixed"),
    [
        ("json", "«json.dumps(d)»", "json.dumps(d, sort_keys=True)"),
        ("ujson", "«dumps(d, indent=2,)»", "dumps(d, indent=2, sort_keys=True,)"),
        ("json", "«dumps((a or b))»", "dumps((a or b), sort_keys=True)"),
        ("json", "«dumps(d, sort_keys=False)»", "dumps(d, sort_keys=True)"),
        ("json", "«dumps(\n  d,  # all\n)»", "dumps(\n  d,  # all\n  sort_keys=True,\n)"),
        ("json", "«dumps(\n  d  # all\n)»", "dumps(\n  d,  # all\n  sort_keys=True\n)"),
        ("json", "«dumps(\n  d\n)»", "dumps(\n  d,\n  sort_keys=True\n)"),
        ("orjson", "«oj.dumps(d)».decode()", "oj.dumps(d, option=oj.OPT_SORT_KEYS).decode()"),
        ("orjson", "«oj.dumps(d, None, None)»", "oj.dumps(d, None, oj.OPT_SORT_KEYS)"),
        (
            "orjson",
            "«oj.dumps(d, option=oj.OPT_INDENT_2)»",
            "oj.dumps(d, option=oj.OPT_INDENT_2 | oj.OPT_SORT_KEYS)",
        ),
    ],
)
def test_keys_are_sorted(module, source, fixed):
    head = "import orjson as oj\n"
    assert outcome(head + source, "sort-keys", module) == head + fixed


@pytest.mark.parametrize(
    ("module", "source", "reason"),
    [
        ("json", "«dumps(d, **options)»", "unpacked arguments"),
        ("json", "«dumps(d, sort_keys=flag)»", "set already"),
        ("json", "«dumps(d, sort_keys=True)»", "set already"),
        ("json", "«dumps(x for x in d)»", "not be valid Python"),
        ("json", "«dumps»(d)", "not a call"),
        ("toml", "«dumps(d)»", "how toml sorts keys"),
        ("orjson", "from orjson import dumps\n«dumps(d)»", "not imported"),
        ("orjson", "import orjson\n«orjson.dumps(d, option=maybe)»", "not a plain list"),
    ],
)
def test_sorting_keys_is_declined(module, source, reason):
    assert reason in outcome(source, "sort-keys", module)


@pytest.mark.parametrize(
    "source",
    [
        "{«'cacheControl'»: M}",
        '[{«"cacheControl"»: M}, {«"cacheControl"»: M}]',
        "block[«'cacheControl'»] = M",
        "TextBlockParam(text=T, «cacheControl»=M)",
    ],
)
def test_a_key_is_renamed(source):
    fixed = unmarked(source).replace("cacheControl", "cache_control")
    assert outcome(source, "rename-key", "cache_control") == fixed


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("{«'cacheControl'»: M, 'cache_control': M}", "there already"),
        ("f(«cacheControl»=M, cache_control=M)", "there already"),
        ("{«KEY»: M}", "not written out"),
        ("a = {«'cacheControl'»: M}\ndel a['cacheControl']", "looks for `cacheControl`"),
    ],
)
def test_renaming_is_declined(source, reason):
    assert reason in outcome(source, "rename-key", "cache_control")

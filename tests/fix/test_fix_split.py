"""Splitting a marked block into a stable and a varying one."""

import pytest
from fixing import outcome, unmarked


def split(source):
    return outcome(source, "split-block")


@pytest.mark.parametrize(
    ("text", "stable", "varying"),
    [
        (r'f"{RULES}\nTime: {⟦now()⟧:%H:%M}."', r'f"{RULES}\n"', 'f"Time: {now():%H:%M}."'),
        (r'f"Time: {⟦now⟧}\n{RULES}"', 'f"{RULES}"', r'f"Time: {now}\n"'),
        (r'f"{RULES} Time: ⟦{now}⟧"', 'f"{RULES}"', 'f" Time: {now}"'),
        ('f"Be kind. It is {⟦now⟧}. Be brief."', '"Be kind. Be brief."', 'f"It is {now}. "'),
        ('f"丁寧に。今は{⟦now⟧}。簡潔に。"', '"丁寧に。簡潔に。"', 'f"今は{now}。"'),
        (r'f"Use {{}}.\n{⟦now⟧}"', r'"Use {}.\n"', 'f"{now}"'),
        (r'f"Be kind. In C:\\new at {⟦now⟧}"', '"Be kind. "', r'f"In C:\\new at {now}"'),
        (r'rf"Be kind. Match \n at {⟦now⟧}"', 'r"Be kind. "', r'rf"Match \n at {now}"'),
        (
            'f"""Be kind.\nAt {⟦now⟧}\nBe brief."""',
            '"""Be kind.\nBe brief."""',
            'f"""At {now}\n"""',
        ),
        (r'RULES + "\nTime: " + str(⟦now⟧)', r'RULES + "\n"', '"Time: " + str(now)'),
        ("RULES + ⟦stamp()⟧", "RULES", "stamp()"),
        ("(⟦now⟧.isoformat() + ' ') + RULES", "RULES", "now.isoformat() + ' '"),
        (r'"Be kind.\n" f"At {⟦now⟧}\n" "Bye"', r'"Be kind.\n" "Bye"', r'f"At {now}\n"'),
        ('f"{RULES}. {⟦now⟧:%H}:{now:%M}"', 'f"{RULES}. "', 'f"{now:%H}:{now:%M}"'),
        (r'f"{⟦now⟧}\n{RULES}\nId {⟦uuid4()⟧}"', r'f"{RULES}\n"', r'f"{now}\nId {uuid4()}"'),
        (r'dedent(f"Hi.\n{⟦now⟧}").strip()', r'dedent("Hi.\n").strip()', 'f"{now}"'),
    ],
)
def test_the_sentence_of_the_value_moves(text, stable, varying):
    assert split(f"[«dict(text={text}, cache_control=M)»]") == (
        f"[dict(text={stable}, cache_control=M), dict(text={varying})]"
    )


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ('f"Time: {⟦now⟧}"', "no stable text"),
        ("⟦build()⟧", "no stable text"),
        ('f"{RULES}. {name} came at {⟦now⟧}"', "shares its sentence"),
        ('f"{RULES}. It is {⟦now⟧} in {city}"', "shares its sentence"),
        ("INTRO + TEMPLATE.format(now=⟦now⟧)", "more than `+` and f-strings"),
        ("INTRO + TEMPLATE % ⟦now⟧", "more than `+` and f-strings"),
        ("'. '.join([RULES, ⟦now⟧])", "more than `+` and f-strings"),
        ("RULES + ('At '  # local\n + ⟦now⟧)", "comment would be lost"),
    ],
)
def test_other_texts_are_left_alone(text, reason):
    assert reason in split(f"[«dict(text={text}, cache_control=M)»]")


LAYOUTS = {
    "a block to a line": (
        """
        system = [
            «{"type": "text", "text": RULES + ⟦now⟧, "cache_control": M}»,  # cached
            last,
        ]
        """,
        """
        system = [
            {"type": "text", "text": RULES, "cache_control": M},  # cached
            {"type": "text", "text": now},
            last,
        ]
        """,
    ),
    "behind a later marker": (
        "[«{'text': A + ⟦now⟧, 'cache_control': M}», {'text': B, 'cache_control': M}, C]",
        "[{'text': A, 'cache_control': M}, {'text': B, 'cache_control': M}, {'text': now}, C]",
    ),
    "behind a cache point": (
        "[«{'text': A + ⟦now⟧}», {'cachePoint': M}]",
        "[{'text': A}, {'cachePoint': M}, {'text': now}]",
    ),
    "appended": (
        """
        if cached:
            blocks.append(«Block(type="text", text=A + ⟦now⟧, cache_control=M)»)  # first
        """,
        """
        if cached:
            blocks.append(Block(type="text", text=A, cache_control=M))  # first
            blocks.append(Block(type="text", text=now))
        """,
    ),
    "comments between literals": (
        r"""
        def blocks():
            text = (
                "Be kind.\n"  # tone
                f"At {⟦now()⟧}\n"
                # length
                "Be brief."
            )
            return [«{"text": text, "cache_control": M}»]
        """,
        r"""
        def blocks():
            text = (
                "Be kind.\n"  # tone
                # length
                "Be brief."
            )
            text_tail = f"At {now()}\n"
            return [{"text": text, "cache_control": M}, {"text": text_tail}]
        """,
    ),
    "comments between terms": (
        """
        [«{"text": (
            RULES  # long
            + ⟦now⟧  # short
        ), "cache_control": M}»]
        """,
        """
        [{"text": (
            RULES  # long
            # short
        ), "cache_control": M}, {"text": now}]
        """,
    ),
    "a constant": (
        r"""
        SYSTEM: str = f"{RULES}\nStarted {⟦now()⟧}"
        def blocks():
            return [«{"text": SYSTEM, "cache_control": M}»]
        """,
        r"""
        SYSTEM: str = f"{RULES}\n"
        SYSTEM_TAIL = f"Started {now()}"
        def blocks():
            return [{"text": SYSTEM, "cache_control": M}, {"text": SYSTEM_TAIL}]
        """,
    ),
    "a variable that varies whole": (
        """
        stamp = f"At {⟦now()⟧}"
        log(stamp)
        [«{"text": RULES + stamp, "cache_control": M}»]
        """,
        """
        stamp = f"At {now()}"
        log(stamp)
        [{"text": RULES, "cache_control": M}, {"text": stamp}]
        """,
    ),
    "added in place": (
        """
        text = RULES
        text += f"At {⟦now()⟧}"  # for deadlines
        if more:
            text += MORE
        [«{"text": text, "cache_control": M}»]
        """,
        """
        text = RULES
        text_tail = f"At {now()}"  # for deadlines
        if more:
            text += MORE
        [{"text": text, "cache_control": M}, {"text": text_tail}]
        """,
    ),
    "added to": (
        """
        text = f"At {⟦now()⟧}"
        text += RULES
        [«{"text": text, "cache_control": M}»]
        """,
        """
        text_tail = f"At {now()}"
        text = ""
        text += RULES
        [{"text": text, "cache_control": M}, {"text": text_tail}]
        """,
    ),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_layout(name):
    source, fixed = LAYOUTS[name]
    assert split(source) == unmarked(fixed)


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        ("text = A + ⟦now⟧\nlog(text)", "used in other places"),
        ("text = A + ⟦now⟧\ndef other():\n    return text", "used in other places"),
        ("text = A + ⟦now⟧\ntext_tail = 1", "is taken"),
        ("text = A + ⟦now⟧; count = 1", "shares its line"),
        ("text = A\nif timed:\n    text += ⟦now⟧", "not always added"),
        ("text = A\nfor _ in B:\n    text += ⟦now⟧", "not always added"),
        ("text = A + ⟦now⟧\nif short:\n    text = B", "not an f-string or a concatenation"),
        ("text = other = A + ⟦now⟧", "not an f-string or a concatenation"),
    ],
)
def test_other_variables_are_left_alone(lines, reason):
    assert reason in split(lines + "\n[«{'text': text, 'cache_control': M}»]\n")


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("block = «{'text': A + ⟦now⟧, 'cache_control': M}»", "neither an item of a list"),
        ("[«{**base, 'text': A + ⟦now⟧, 'cache_control': M}»]", "unpacked"),
        ("[«{'text': A + ⟦now⟧}»]", "marker is not written in the block"),
        ("[«cached(A + ⟦now⟧)»]", "not written out"),
    ],
)
def test_other_blocks_are_left_alone(source, reason):
    assert reason in split(source)

"""However many callers a wrapper has, each of them is judged."""

from collections.abc import Container
from random import Random

import pytest
from programs import Program

WRAPPER = """import anthropic
from handbook import RULES

def send(opening, question):
    system = [{"type": "text", "text": opening + RULES, "cache_control": {"type": "ephemeral"}}]
    messages = [{"role": "user", "content": question}]
    client = anthropic.Anthropic()
    return client.messages.create(model="claude-sonnet-4-6", system=system, messages=messages)
"""
# Every caller reads a clock, so that a search for one cannot single out the faulty caller.
CALLER = """
def handle_{number}(question):
    print(datetime.now())
    return send({opening}, question){claim}
"""
CALLERS = 60
CALLERS_PER_FILE = 3
POSITIONS = [0, *sorted(Random(0).sample(range(1, CALLERS - 1), 3)), CALLERS - 1]


def with_clocks_in(faulty: Container[int]) -> Program:
    sources = {"llm.py": WRAPPER}
    for number in range(CALLERS):
        if number in faulty:
            opening, claim = 'f"It is {datetime.now()}. "', "  # PFX101 error"
        else:
            opening, claim = f'"You work at desk {number}. "', ""
        name = f"desk_{number // CALLERS_PER_FILE:02}.py"
        sources.setdefault(name, "from datetime import datetime\nfrom llm import send\n")
        sources[name] += CALLER.format(number=number, opening=opening, claim=claim)
    return Program.from_sources(sources)


@pytest.mark.parametrize("position", POSITIONS)
def test_a_cold_run_finds_a_clock_in_any_one_of_sixty_callers(project, position):
    assert with_clocks_in({position}).faults(project) == []


@pytest.mark.parametrize("position", POSITIONS)
def test_a_warm_run_finds_a_clock_added_to_any_one_of_sixty_callers(project, position):
    healthy = with_clocks_in(())
    assert healthy.faults(project) == []
    assert with_clocks_in({position}).faults(project) == []
    assert healthy.faults(project) == []


def test_twenty_faulty_callers_give_twenty_findings(project):
    program = with_clocks_in(Random(0).sample(range(CALLERS), 20))
    assert len(program.claims) == 20
    assert program.faults(project) == []

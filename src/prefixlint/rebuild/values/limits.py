"""Every budget of the evaluator. A spent budget gives an unknown value, and shows in `explain`."""

from enum import StrEnum
from typing import NamedTuple


class Purpose(StrEnum):
    """What steps are being spent on. The value names the budget."""

    WAY = "steps on the way to the request"
    TOOLS = "steps for the tools"
    TEXT = "evaluation steps"
    MESSAGES = "steps for the messages"
    EFFECTS = "steps for effects"  # calls that may change a list or dict
    CONDITIONS = "steps for conditions"  # telling which way a branch goes
    CAUSES = "steps for the conditions of a cause"
    CHOICES = "steps for what chooses the tools"
    SETUP = "steps for setting up objects"  # whose construction is not seen
    PROBES = "steps for callers and writers"
    FAR_PROBES = "steps for callers and writers far from a source"


# Work is on the path to a source if the flow graph has at most this many edges between them.
# The graph is coarse, and over more edges nearly everything is connected.
HORIZON = 8


class Allowance(NamedTuple):
    off_path: int  # past this, only work on the path to a source is begun
    in_all: int  # each purpose has its own, so that none can starve another


ALLOWANCES = {
    Purpose.WAY: Allowance(3_000, 8_000),
    Purpose.TOOLS: Allowance(2_000, 8_000),
    Purpose.TEXT: Allowance(6_000, 25_000),
    Purpose.MESSAGES: Allowance(3_000, 12_000),
    Purpose.EFFECTS: Allowance(3_000, 12_000),
    Purpose.CONDITIONS: Allowance(1_500, 5_000),
    Purpose.CAUSES: Allowance(2_000, 4_000),
    Purpose.CHOICES: Allowance(2_000, 4_000),
    Purpose.SETUP: Allowance(3_000, 8_000),
    Purpose.PROBES: Allowance(1_500, 8_000),
    Purpose.FAR_PROBES: Allowance(1_500, 3_000),
}
FRUGAL = {purpose: Allowance(*(n // 5 for n in steps)) for purpose, steps in ALLOWANCES.items()}
STEPS_PER_FUNCTION = 3_000  # over all the calls to it
VARIANTS = 4  # subclasses, callers or writers that are considered for one value

# These bound everything, so that any input ends.
PROBE_DEPTH = 12  # callers and writers behind one another
CHARACTERS_PER_STEP = 200  # what parsing a template or a data file is charged
CALL_DEPTH = 40
REPEATED_ITEMS = 4  # stretches of unknown length that a loop tells apart
RECURSION = 2
ALTERNATIVES = 12
UNROLLED = 64
ITEMS = 600
TEXT_CHARACTERS = 2_000_000
TEXT_PARTS = 2_000
READ_PARTS = 40_000  # values visited while reading one request
ANCESTORS = 400  # values searched for what an unknown was computed from

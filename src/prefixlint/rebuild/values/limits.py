"""The thresholds of the interpreter. Past one, a value is unknown, and `explain` says so."""

from enum import StrEnum

from prefixlint.prompt.request import Blur


class Purpose(StrEnum):
    """What steps are being spent on. Each has the whole budget, so that none can starve another."""

    WAY = "steps on the way to the request"
    TOOLS = "steps for the tools"
    TEXT = "steps for the system text"
    MESSAGES = "steps for the messages"
    EFFECTS = "steps for calls that change a list or dict"
    CONDITIONS = Blur.CONDITIONS.value
    CAUSES = "steps for the conditions of a cause"
    SETUP = "steps for setting up objects"  # whose construction is not seen


STEPS = 1_600  # the budget: past it, only the functions on a candidate's path are entered
ON_PATH = 6  # times as many steps end those too
VARIANTS = 4  # subclasses, callers or writers off the path that are run for one value
CHEAP = 800  # steps of a run that is repeated from its callers, with no candidate there
LONG_CALLER = 8_000  # characters of a function that is run only for a candidate or a marker
ROUTES_PER_CALL = 4  # that are run through one call with no candidate
CONTEXT_DEPTH = 2  # callers that are run only to see how a request is sent

# These bound everything, so that any input ends.
ASIDE_DEPTH = 12  # callers and writers behind one another
CHARACTERS_PER_STEP = 200  # what parsing a template or a data file is charged
SWITCH_LENGTH = 100  # characters of a function that is looked at past the budget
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

"""Every budget of the evaluator. A spent budget gives an unknown value, and shows in `explain`."""

# For one run, which evaluates one starting point from one caller.
STEPS = 30_000
STEPS_IN_RESERVE = 10_000  # for the request itself, if the way to it has spent the others
STEPS_FOR_EFFECTS = 8_000  # of those, on calls that may change a list or dict
STEPS_FOR_CONDITIONS = 2_000  # and on telling which way a branch goes
STEPS_FOR_CAUSES = 3_000  # and, past that, on the branches that a finding would rest on
STEPS_FOR_PROBES = 5_000  # and on finding what callers pass to a constructor or a setter
STEPS_PER_PROBE = 1_000
# A call gets half of what its caller has left, within these bounds. Past that its loops stop, so
# that no single helper can starve the rest of the prompt.
STEPS_PER_CALL = (200, 3_000)
STEPS_PER_FUNCTION = 5_000  # over all the calls to it
SOURCE_CHARACTERS = 3_000_000  # of the modules that are loaded
CHARACTERS_PER_STEP = 200  # what parsing a template or a data file is charged
CALL_DEPTH = 20
REPEATED_ITEMS = 4  # stretches of unknown length that a loop tells apart
RECURSION = 2
ALTERNATIVES = 12
UNROLLED = 64
ITEMS = 600
TEXT_CHARACTERS = 2_000_000
TEXT_PARTS = 2_000
READ_PARTS = 40_000  # values visited while reading one request
ANCESTORS = 400  # values searched for what an unknown was computed from

# For the search around one starting point.
CALLER_DEPTH = 6
CALLER_FILES = 8
CALLER_FILES_SEARCHED = 24  # for a clock or an id, to choose those
CALLERS = 5
RUNS = 12
STEPS_FOR_CALLERS = 12_000
STEPS_FOR_CALLERS_OF_MARKED = 40_000  # more is at stake there
VARIANTS = 4  # subclasses, constructor calls or assigning methods considered for one value

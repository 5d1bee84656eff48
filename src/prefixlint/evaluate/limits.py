"""Every budget of the evaluator. A spent budget gives an unknown value, and shows in `explain`."""

# For one run, which evaluates one starting point from one caller.
STEPS = 120_000
STEPS_FOR_EFFECTS = 40_000  # of those, on calls that may change a list or dict
STEPS_FOR_CONDITIONS = 15_000  # and on telling which way a branch goes
CHARACTERS_PER_STEP = 60  # a module is charged by its size when the run first needs it
CALL_DEPTH = 24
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
CALLERS = 5
RUNS = 14
STEPS_PER_START = 400_000
VARIANTS = 4  # subclasses, constructor calls or assigning methods considered for one value

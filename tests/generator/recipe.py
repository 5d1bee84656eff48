"""What a generated program is made of: how recipes are drawn, and how they are made smaller."""

import random
from dataclasses import dataclass, replace

from generator.catalogue import CARRIERS, HANDOVERS, IMPORT_STYLES, LAYERS, PLACES, SENDERS, SOURCES

PLAIN = {
    "source": ("clock", "literal"),
    "place": ("marked-system",),
    "sender": ("direct",),
    "handover": (None,),
}
PLAIN_LAYER = "function"
SIZES = ("relays", "decoys")


@dataclass(frozen=True)
class Step:
    layer: str
    # If set, all that is defined so far moves to another module, which is imported in this way.
    import_style: str | None = None


@dataclass(frozen=True)
class Recipe:
    source: str = "clock"
    carriers: tuple[Step, ...] = ()  # ahead of printing the value
    layers: tuple[Step, ...] = ()
    place: str = "marked-system"
    sender: str = "direct"
    relays: int = 0  # functions on the way from `ask` down to the one that sends
    decoys: int = 0  # harmless callers of those, in other files
    handover: str | None = None  # by default the text goes down as an argument

    @property
    def sends_from_ask(self):
        return not (self.relays or self.decoys or self.handover)

    @property
    def features(self):
        """What sets it apart from the plainest program."""
        names = [getattr(self, key) for key in PLAIN if getattr(self, key) not in PLAIN[key]]
        names += [key for key in SIZES if getattr(self, key)]
        for step in self.carriers + self.layers:
            names += filter(None, (step.layer, step.import_style))
        return frozenset(names) - {PLAIN_LAYER}

    @property
    def runs(self):
        return sum(LAYERS[step.layer].own_loop for step in self.carriers + self.layers) <= 1

    def simpler(self):
        """The recipes that are one step nearer to the plainest."""
        for key in SIZES:
            if size := getattr(self, key):
                yield from (replace(self, **{key: less}) for less in sorted({0, size // 2}))
        for key in ("layers", "carriers"):
            steps = getattr(self, key)
            for n, step in enumerate(steps):
                yield replace(self, **{key: steps[:n] + steps[n + 1 :]})
                if step.import_style:
                    for plainer in (Step(step.layer), Step(PLAIN_LAYER, step.import_style)):
                        if plainer != step:
                            yield replace(self, **{key: (*steps[:n], plainer, *steps[n + 1 :])})
        for key, plain in PLAIN.items():
            if getattr(self, key) not in plain:
                yield from (replace(self, **{key: name}) for name in plain)


def draw_recipes(count, seed):
    """They depend on the seed and the pieces alone, and a longer sample extends a shorter one."""
    chance, drawn = random.Random(seed), {}
    while len(drawn) < count:
        if (recipe := _draw(chance)).runs:
            drawn[recipe] = None
    return list(drawn)


def _draw(chance):
    # Varying sources twice over, since many layers and places make them harmless.
    varying = [name for name, source in SOURCES.items() if source.rules]
    source = chance.choice([*SOURCES, *varying])

    def fitting(pieces):
        return chance.choice([name for name in pieces if pieces[name].fits(SOURCES[source])])

    def steps(pieces, fewest, most):
        styles = [None] * 2 * len(IMPORT_STYLES) + list(IMPORT_STYLES)
        count = chance.randint(fewest, most)
        return tuple(Step(fitting(pieces), chance.choice(styles)) for _ in range(count))

    recipe = Recipe(
        source=source,
        carriers=steps(CARRIERS, 0, 2),
        layers=steps(LAYERS, 1, 4),
        place=fitting(PLACES),
        sender=chance.choice(list(SENDERS)),
    )
    # Only some programs are large, since those take longer.
    if chance.random() > 1 / 3:
        return recipe
    return replace(
        recipe,
        relays=chance.choice([0, 2, 10, 16]),
        decoys=chance.choice([0, 24, 48]),
        handover=chance.choice([None] * len(HANDOVERS) + list(HANDOVERS)),
    )

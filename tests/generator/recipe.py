"""What a generated program is made of: how recipes are drawn, and how they are made smaller."""

from dataclasses import dataclass, replace

from hypothesis import strategies as st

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


@st.composite
def _recipes(draw):
    # Varying sources twice over, since many layers and places make them harmless.
    varying = [name for name, source in SOURCES.items() if source.rules]
    source = draw(st.sampled_from([*SOURCES, *varying]))

    def fitting(pieces):
        return st.sampled_from([name for name in pieces if pieces[name].fits(SOURCES[source])])

    def steps(pieces, fewest, most):
        styles = st.sampled_from([None] * 2 * len(IMPORT_STYLES) + list(IMPORT_STYLES))
        count = draw(st.integers(fewest, most))
        return tuple(Step(draw(fitting(pieces)), draw(styles)) for _ in range(count))

    recipe = Recipe(
        source=source,
        carriers=steps(CARRIERS, 0, 2),
        layers=steps(LAYERS, 1, 4),
        place=draw(fitting(PLACES)),
        sender=draw(st.sampled_from(list(SENDERS))),
    )
    # Only some programs are large, since those take longer.
    if not draw(st.sampled_from([False, True, False])):
        return recipe
    return replace(
        recipe,
        relays=draw(st.sampled_from([0, 2, 10, 16])),
        decoys=draw(st.sampled_from([0, 24, 48])),
        handover=draw(st.sampled_from([None] * len(HANDOVERS) + list(HANDOVERS))),
    )


recipes = _recipes().filter(lambda recipe: recipe.runs)

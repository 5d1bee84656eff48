import random

import pytest

from prefixlint.flow.distances import Distances


def plain_search(edges, starts):
    level, seen, depth = set(starts), set(starts), 0
    while level and 0 not in level:
        level = {other for vertex in level for other in edges[vertex]} - seen
        seen, depth = seen | level, depth + 1
    return depth if level else None


@pytest.mark.parametrize("seed", range(10))
def test_every_answer_is_that_of_a_fresh_search(seed):
    draw = random.Random(seed)
    edges = {vertex: draw.sample(range(80), draw.choice([0, 1, 2, 3])) for vertex in range(80)}
    distances = Distances(edges.__getitem__, 0)
    for _ in range(400):
        starts = draw.sample(range(80), draw.choice([0, 1, 2]))
        assert distances.nearest(starts) == plain_search(edges, starts)

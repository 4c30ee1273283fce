"""The census of a small configuration space, from every arrangement of its facets."""

import numpy as np

from maxent import work
from maxent.engines.exact.census import Census
from maxent.engines.summed import Draws
from maxent.spaces.count_table import pick
from maxent.spaces.space import Space
from observables.terms.statistics import Statistics


class Arranged(Census):
    description = "exact, summed over every complex"

    def __init__(self, space: Space, stats: Statistics) -> None:
        self.space, members = space, work.tracked(space, space.size, "Listing complexes")
        values = np.array([[*stats.value(c), c.f(1)] for c in members])
        self.rows, self.row_of, counts = np.unique(values, axis=0, return_inverse=True, return_counts=True)
        self.counts = counts.astype(float)

    def weighted_sampler(self, weights: np.ndarray) -> Draws:
        return lambda count, rng: [*map(self.space.member, pick(weights[self.row_of], rng, count))]

"""Many weighted counts on a listed space, where a table of them would not fit in memory.

One zeta transform gives P(C ⊇ D) for every D, and so every mean and covariance.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy import sparse

from maxent.engines.exact.listed import word_sampler
from maxent.engines.exact.zeta import Zeta, zeta_of
from maxent.engines.summed import Draws, Sums
from maxent.models.model import Face
from maxent.spaces.layout import Layout, mask_totals, weighted_counts
from observables.terms.counts import f
from observables.terms.statistics import Statistics
from solvers.families.family import FACE_TOLERANCE, Family, Moments

MAX_LATTICE = 2**23


class LatticeFamily(Family):
    """x is the sum of `matrix` rows over the `masks` that a word holds; `allowed` marks a face."""

    def __init__(
        self, zeta: Zeta, masks: np.ndarray, matrix: np.ndarray, allowed: np.ndarray | None = None
    ) -> None:
        self.zeta, self.masks, self.matrix, self.size = zeta, masks, matrix, matrix.shape[1]
        self.allowed = allowed

    def heights(self, direction: np.ndarray) -> np.ndarray:
        """direction·x for every word; infinite off the face."""
        weights = sparse.csr_array((self.matrix @ direction)[:, None])
        heights = weighted_counts(self.zeta.words, self.masks, weights)[0]
        return heights if self.allowed is None else np.where(self.allowed, heights, np.inf)

    def probabilities(self, theta: np.ndarray) -> tuple[float, np.ndarray]:
        """ln Z, and the probability of every word."""
        weights = self.heights(theta)
        lowest = weights.min()
        np.exp(np.subtract(lowest, weights, out=weights), out=weights)
        total = weights.sum()
        return np.log(total) - lowest, np.divide(weights, total, out=weights)

    def moments(self, theta: np.ndarray) -> Moments:
        log_z, chances = self.probabilities(theta)
        both = self.zeta.above(chances)[self.zeta.positions(self.masks[:, None] | self.masks)]
        return indicator_moments(log_z, both, self.matrix)

    def lowest(self, direction: np.ndarray) -> np.ndarray:
        word = self.zeta.words[self.heights(direction).argmin()]
        return (word & self.masks == self.masks) @ self.matrix

    def restrict(self, direction: np.ndarray) -> LatticeFamily:
        heights = self.heights(direction)
        allowed = heights <= heights.min() + FACE_TOLERANCE * abs(self.matrix @ direction).sum()
        return LatticeFamily(self.zeta, self.masks, self.matrix, allowed)

    @cached_property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        return indicator_bounds(self, self.matrix)

    def known_inequalities(self) -> Iterator[np.ndarray]:
        return implications(self.masks[:, None] & self.masks == self.masks[:, None], self.matrix)


def indicator_moments(log_z: float, both: np.ndarray, matrix: np.ndarray) -> Moments:
    """Moments of weighted counts, from the probability of each pair of indicators."""
    single = np.diag(both)
    return Moments(np.array(log_z), single @ matrix, matrix.T @ (both - np.outer(single, single)) @ matrix)


def indicator_bounds(family: Family, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Bounds on each component, with no search for those that are one indicator."""
    centre = family.spread[0]
    low, high = np.minimum(matrix, 0).sum(axis=0), np.maximum(matrix, 0).sum(axis=0)
    for k, axis in enumerate(np.eye(family.size)):
        if np.count_nonzero(matrix[:, k]) > 1:
            low[k], high[k] = family.lowest(axis)[k], family.lowest(-axis)[k]
        elif centre[k] == 0 or np.isclose(centre[k], low[k] + high[k], rtol=1e-12, atol=0):
            low[k] = high[k] = 0 if centre[k] == 0 else low[k] + high[k]
    return low, high


def implications(follows: np.ndarray, matrix: np.ndarray) -> Iterator[np.ndarray]:
    """Directions x_j − x_k ≥ 0 for components that are single indicators, where k's implies j's."""
    single = np.flatnonzero(np.count_nonzero(matrix, axis=0) == 1)
    indicator = abs(matrix[:, single]).argmax(axis=0)
    axes = np.eye(matrix.shape[1])[single] / matrix[indicator, single][:, None]
    implied = follows[np.ix_(indicator, indicator)] & (indicator[:, None] != indicator)
    direct = implied & (implied.astype(float) @ implied == 0)
    for j, k in np.argwhere(direct):
        yield axes[j] - axes[k]


class Lattice(Sums):
    description = "exact, summed over every complex"
    family: LatticeFamily

    def __init__(self, layout: Layout, stats: Statistics) -> None:
        self.layout = layout
        masks, matrix = layout.weights(stats)
        self.family = LatticeFamily(zeta_of(layout), masks, matrix.toarray())

    def _chances(self, theta: np.ndarray, face: Face) -> np.ndarray:
        return self.family.on(face).probabilities(theta)[1]

    def sampler(self, theta: np.ndarray, face: Face) -> Draws:
        return word_sampler(self.layout, self.layout.words, self._chances(theta, face))

    def by_edges(self, theta: np.ndarray, face: Face) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        words, chances, masks = self.layout.words, self._chances(theta, face), self.family.masks
        counting = self.layout.weights(Statistics.of(f(1), self.layout.space.frame))
        edges = weighted_counts(words, *counting)[0].astype(np.int64)
        values = np.flatnonzero(np.bincount(edges))
        held = mask_totals(words, chances, edges, masks)[values]
        return values, np.bincount(edges, chances)[values], held @ self.family.matrix

"""Many weighted counts on a listed space, where a table of them would not fit in memory.

One zeta transform gives P(C ⊇ D) for every D, and so every mean and covariance.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse

from maxent.engines.exact.indicators import IndicatorFamily, unions
from maxent.engines.exact.listed import word_sampler
from maxent.engines.exact.zeta import Zeta, zeta_of
from maxent.engines.summed import Draws, Sums
from maxent.models.model import Face
from maxent.spaces.layout import Layout, mask_totals, weighted_counts
from observables.terms.counts import f
from observables.terms.statistics import Statistics
from solvers.families.family import FACE_TOLERANCE

MAX_LATTICE = 2**23


class LatticeFamily(IndicatorFamily):
    """An indicator holds on the words that hold its mask; `allowed` marks a face."""

    def __init__(
        self, zeta: Zeta, masks: np.ndarray, matrix: np.ndarray, allowed: np.ndarray | None = None
    ) -> None:
        super().__init__(matrix)
        self.zeta, self.masks, self.allowed = zeta, masks, allowed

    def heights(self, energies: np.ndarray) -> np.ndarray:
        """The total over each word's indicators; infinite off the face."""
        heights = weighted_counts(self.zeta.words, self.masks, sparse.csr_array(energies[:, None]))[0]
        return heights if self.allowed is None else np.where(self.allowed, heights, np.inf)

    def probabilities(self, energies: np.ndarray) -> tuple[float, np.ndarray]:
        """ln Z, and the probability of every word."""
        weights = self.heights(energies)
        lowest = weights.min()
        np.exp(np.subtract(lowest, weights, out=weights), out=weights)
        total = weights.sum()
        return np.log(total) - lowest, np.divide(weights, total, out=weights)

    def joint(self, energies: np.ndarray, order: int) -> list[Any]:
        log_z, chances = self.probabilities(energies)
        above = self.zeta.above(chances) if order else chances
        return [log_z, *(above[self.zeta.positions(unions(self.masks, j + 1))] for j in range(order))]

    def lowest(self, direction: np.ndarray) -> np.ndarray:
        word = self.zeta.words[self.heights(self.matrix @ direction).argmin()]
        return (word & self.masks == self.masks) @ self.matrix

    def restrict(self, direction: np.ndarray) -> LatticeFamily:
        heights = self.heights(self.matrix @ direction)
        allowed = heights <= heights.min() + FACE_TOLERANCE * abs(self.matrix @ direction).sum()
        return LatticeFamily(self.zeta, self.masks, self.matrix, allowed)

    @property
    def follows(self) -> np.ndarray:
        return self.masks[:, None] & self.masks == self.masks[:, None]


class Lattice(Sums):
    description = "exact, summed over every complex"
    family: LatticeFamily

    def __init__(self, layout: Layout, stats: Statistics) -> None:
        self.layout = layout
        masks, matrix = layout.weights(stats)
        self.family = LatticeFamily(zeta_of(layout), masks, matrix.toarray())

    def _chances(self, theta: np.ndarray, face: Face) -> np.ndarray:
        return self.family.on(face).probabilities(self.family.matrix @ theta)[1]

    def sampler(self, theta: np.ndarray, face: Face) -> Draws:
        return word_sampler(self.layout, self.layout.words, self._chances(theta, face))

    def by_edges(self, theta: np.ndarray, face: Face) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        words, chances, masks = self.layout.words, self._chances(theta, face), self.family.masks
        counting = self.layout.weights(Statistics.of(f(1), self.layout.space.frame))
        edges = weighted_counts(words, *counting)[0].astype(np.int64)
        values = np.flatnonzero(np.bincount(edges))
        held = mask_totals(words, chances, edges, masks)[values]
        return values, np.bincount(edges, chances)[values], held @ self.family.matrix

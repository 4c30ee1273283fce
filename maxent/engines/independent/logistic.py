"""Independent yes-or-no choices as a family for the solver."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from maxent.engines.merging import merged, sparse_fingerprints
from observables.compiled import kernel
from solvers.families.family import FACE_TOLERANCE, Family, Moments

if TYPE_CHECKING:
    from solvers.families.partition import LogZ


class Logistic(Family):
    """x = offset + Σ weights[i] · (how many of `trials[i]` candidates are filled)."""

    def __init__(self, weights: sparse.csr_array, trials: np.ndarray, offset: np.ndarray) -> None:
        self.weights, self.trials, self.offset, self.size = weights, trials, offset, len(offset)

    @classmethod
    def merged(cls, weights: sparse.csr_array, trials: np.ndarray, offset: np.ndarray) -> Logistic:
        """With equal rows as one, where there are few enough components for that to be likely."""
        if weights.shape[1] > 64 or weights.shape[0] < 64:
            return cls(weights, trials, offset)
        which, examples = merged(sparse_fingerprints(weights.indptr, weights.indices, weights.data + 0.0))
        return cls(weights[examples], np.bincount(which, trials).astype(float), offset)

    def pooled(self, parts: Sequence[Family], copies: Sequence[float]) -> Family:
        alike = [part for part in parts if isinstance(part, Logistic)]
        return Logistic.stacked(alike, copies) if len(alike) == len(parts) else super().pooled(parts, copies)

    @staticmethod
    def stacked(alike: Sequence[Logistic], copies: Sequence[float]) -> Logistic:
        trials = np.concatenate([times * part.trials for part, times in zip(alike, copies, strict=True)])
        offset = np.dot(copies, [part.offset for part in alike])
        return Logistic(sparse.vstack([part.weights for part in alike], "csr"), trials, offset)

    @property
    def log_z(self) -> LogZ:
        from solvers.families.partition import Partial, of_layer

        entries = self.weights.tocoo()
        return Partial(of_layer, *entries.coords, entries.data, self.trials, self.offset)

    def _sums(self, theta: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """JAX differentiates in the energies; the sparse weights carry that to θ, however many components it has."""
        from solvers.families.compiled import choices

        log_z, filled, variances = choices(self.trials, self.weights @ theta)
        return float(log_z - theta @ self.offset), self.offset + filled @ self.weights, variances

    def log_z_and_mean(self, theta: np.ndarray) -> tuple[float, np.ndarray]:
        return self._sums(theta)[:2]

    def variances(self, theta: np.ndarray) -> np.ndarray:
        return self._sums(theta)[2]

    def moments(self, theta: np.ndarray) -> Moments:
        log_z, mean, variances = self._sums(theta)
        return Moments(np.array(log_z), mean, self._gram(variances))

    def _gram(self, factors: np.ndarray) -> np.ndarray:
        """Σ factor · w wᵀ over the rows."""
        return _gram(
            self.weights.indptr,
            self.weights.indices,
            self.weights.data,
            factors,
            np.zeros((self.size, self.size)),
        )

    def exposed(self, theta: np.ndarray, target: np.ndarray) -> np.ndarray | None:
        """Where Newton's method has driven some candidates to 0 or 1, the direction that it ran along.

        It must leave the other candidates alone, so a linear programme in their null space is small.
        """
        from scipy.optimize import linprog

        energy = self.weights @ theta
        if theta @ (target - self.lowest(theta)) < -1e-9 * (abs(theta) @ abs(target)):
            return theta
        settled = abs(energy) > 18
        values, vectors = np.linalg.eigh(self._gram(1.0 * ~settled))
        null = vectors[:, values < 1e-11 * max(values[-1], 1)]
        pushes = np.unique(
            (np.sign(energy[settled])[:, None] * (self.weights[settled] @ null)).round(10), axis=0
        )
        if not pushes.size:
            return None
        found = linprog(
            -pushes.sum(axis=0),
            np.r_[-pushes, pushes],
            np.r_[np.zeros(len(pushes)), np.ones(len(pushes))],
            bounds=(None, None),
        )
        if not found.success or found.fun > -1e-6:
            return None
        return null @ np.linalg.lstsq(pushes, pushes @ found.x, rcond=1e-9)[0]

    def sharpened(self, direction: np.ndarray, blur: np.ndarray) -> np.ndarray:
        heights, magnitudes = abs(self.weights @ direction), abs(self.weights)
        sizes, doubts = magnitudes @ abs(direction), magnitudes @ blur
        near = (heights < doubts) & (sizes > 0)
        if (heights <= FACE_TOLERANCE * sizes)[near].all():
            return direction
        shares = (self.weights[near] * blur / doubts[near, None]).toarray()
        moves = np.linalg.lstsq(shares, self.weights[near] @ direction / doubts[near], rcond=1e-5)[0]
        return direction - moves * blur if abs(moves).max() < len(moves) else direction

    def lowest(self, direction: np.ndarray) -> np.ndarray:
        return self.offset + (self.trials * (leaning(self.weights, direction) < 0)) @ self.weights

    def restrict(self, direction: np.ndarray) -> Logistic:
        level = leaning(self.weights, direction) == 0
        return Logistic(self.weights[level], self.trials[level], self.lowest(direction))

    @cached_property
    def spread(self) -> tuple[np.ndarray, np.ndarray]:
        centre = self.offset + self.trials / 2 @ self.weights
        return centre, self._gram(np.ones(len(self.trials)))

    @cached_property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        low, high = self.weights.minimum(0), self.weights.maximum(0)
        return self.offset + self.trials @ low, self.offset + self.trials @ high

    @property
    def strides(self) -> np.ndarray:
        return abs(self.weights).max(axis=0).toarray().ravel()


def leaning(weights: sparse.csr_array, direction: np.ndarray) -> np.ndarray:
    """The sign of direction·w for each row, with rounding taken as 0."""
    heights = weights @ direction
    return np.sign(heights) * (abs(heights) > FACE_TOLERANCE * (abs(weights) @ abs(direction)))


@kernel
def _gram(
    starts: np.ndarray, columns: np.ndarray, values: np.ndarray, factors: np.ndarray, out: np.ndarray
) -> np.ndarray:
    for row in range(len(factors)):
        for i in range(starts[row], starts[row + 1]):
            for j in range(starts[row], starts[row + 1]):
                out[columns[i], columns[j]] += factors[row] * values[i] * values[j]
    return out

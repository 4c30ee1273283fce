"""Independent yes-or-no choices as a family for the solver."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from maxent.engines.merging import merged, sparse_fingerprints
from observables.compiled import kernel
from solvers.families.family import FACE_TOLERANCE, Family, Moments

if TYPE_CHECKING:
    from solvers.families.partition import LogZ

_SETTLED = 18  # a choice with an energy beyond this is as good as made


class Choices(Family):
    """Independent choices in blocks, which are held or made when needed."""

    @property
    @abstractmethod
    def makers(self) -> Sequence[Callable[[], Logistic]]:
        """A function for each block."""

    @abstractmethod
    def mapped(self, change: Callable[[Logistic], Logistic]) -> Choices:
        """With the same change to each block. It must be linear in the offset."""

    @abstractmethod
    def shifted(self, by: np.ndarray) -> Choices:
        """With a constant added to x."""

    @property
    @abstractmethod
    def sketch(self) -> Logistic: ...

    def blocks(self) -> Iterator[Logistic]:
        return (make() for make in self.makers)

    def leans(self, direction: np.ndarray) -> bool:
        """Whether any choice changes direction·x."""
        return any(leaning(block.weights, direction).any() for block in self.blocks())

    def opposes(self, first: np.ndarray, second: np.ndarray) -> bool:
        """Whether any choice rises along one direction and falls along the other."""
        return any(
            (leaning(block.weights, first) * leaning(block.weights, second) < 0).any()
            for block in self.blocks()
        )

    def exposed(self, theta: np.ndarray, target: np.ndarray) -> np.ndarray | None:
        """Where Newton's method has driven some candidates to 0 or 1, the direction that it ran along.

        It must leave the other candidates alone, so a linear programme in their null space is small.
        """
        from scipy.optimize import linprog

        if theta @ (target - self.lowest(theta)) < -1e-9 * (abs(theta) @ abs(target)):
            return theta
        gram = np.zeros((self.size, self.size))
        for block in self.blocks():
            block.add_gram(1.0 * (abs(block.weights @ theta) <= _SETTLED), gram)
        values, vectors = np.linalg.eigh(gram)
        null = vectors[:, values < 1e-11 * max(values[-1], 1)]
        pushes = np.zeros((0, null.shape[1]))
        for block in self.blocks():
            energy = block.weights @ theta
            settled = abs(energy) > _SETTLED
            own = np.sign(energy[settled])[:, None] * (block.weights[settled] @ null)
            pushes = np.unique(np.r_[pushes, own.round(10)], axis=0)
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


class Logistic(Choices):
    """x = offset + Σ weights[i] · (how many of `trials[i]` candidates are filled)."""

    def __init__(self, weights: sparse.csr_array, trials: np.ndarray, offset: np.ndarray) -> None:
        self.weights, self.trials, self.offset, self.size = weights, trials, offset, len(offset)

    @classmethod
    def empty(cls, offset: np.ndarray) -> Logistic:
        return cls(sparse.csr_array((0, len(offset))), np.zeros(0), offset)

    @classmethod
    def merged(cls, weights: sparse.csr_array, trials: np.ndarray, offset: np.ndarray) -> Logistic:
        """With equal rows as one, where there are few enough components for that to be likely."""
        if weights.shape[1] > 64 or weights.shape[0] < 64:
            return cls(weights, trials, offset)
        which, examples = merged(sparse_fingerprints(weights.indptr, weights.indices, weights.data + 0.0))
        return cls(weights[examples], np.bincount(which, trials).astype(float), offset)

    @property
    def makers(self) -> Sequence[Callable[[], Logistic]]:
        return [lambda: self]

    @property
    def sketch(self) -> Logistic:
        return self

    def mapped(self, change: Callable[[Logistic], Logistic]) -> Logistic:
        return change(self)

    def shifted(self, by: np.ndarray) -> Logistic:
        return Logistic(self.weights, self.trials, self.offset + by)

    def repeated(self, copies: float) -> Logistic:
        return Logistic(self.weights, copies * self.trials, copies * self.offset)

    def columns(self, which: np.ndarray) -> Logistic:
        return Logistic(self.weights[:, which], self.trials, self.offset[which])

    def pooled(self, parts: Sequence[Family], copies: Sequence[float]) -> Family:
        for part in parts:
            if isinstance(part, Choices) and not isinstance(part, Logistic):
                return part.pooled(parts, copies)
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

        listed = self.weights.tocoo()
        return Partial(of_layer, *listed.coords, listed.data, self.trials, self.offset)

    def sums(self, theta: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """ln Z, the means, and each row's variance.

        JAX differentiates in the energies; the sparse weights carry that to θ, however many components it has.
        """
        from solvers.families.compiled import choices

        log_z, filled, variances = choices(self.trials, self.weights @ theta)
        return float(log_z - theta @ self.offset), self.offset + filled @ self.weights, variances

    def log_z_and_mean(self, theta: np.ndarray) -> tuple[float, np.ndarray]:
        return self.sums(theta)[:2]

    def variances(self, theta: np.ndarray) -> np.ndarray:
        return self.sums(theta)[2]

    def moments(self, theta: np.ndarray) -> Moments:
        log_z, mean, variances = self.sums(theta)
        return Moments(np.array(log_z), mean, self._gram(variances))

    def _gram(self, factors: np.ndarray) -> np.ndarray:
        """Σ factor · w wᵀ over the rows."""
        return _gram(*entries(self.weights), factors, np.zeros((self.size, self.size)))

    def add_gram(self, factors: np.ndarray, total: np.ndarray) -> None:
        """A subtotal keeps rounding from hiding dependent terms. In a large matrix, each sum is short anyway."""
        if total.size <= len(factors):
            total += self._gram(factors)
        else:
            _gram(*entries(self.weights), factors, total)

    def near_ties(self, direction: np.ndarray, blur: np.ndarray, most: int | None = None) -> Logistic:
        """The rows that a move by `blur` could make level; if they are too many, some of every height."""
        heights, magnitudes = abs(self.weights @ direction), abs(self.weights)
        near = np.flatnonzero((heights < magnitudes @ blur) & (magnitudes @ abs(direction) > 0))
        if most and len(near) > most:
            near = near[np.argsort(heights[near])[np.linspace(0, len(near) - 1, most).astype(int)]]
        return Logistic(self.weights[near], self.trials[near], self.offset)

    def sharpened(self, direction: np.ndarray, blur: np.ndarray) -> np.ndarray:
        near = self.near_ties(direction, blur).weights
        if not leaning(near, direction).any():
            return direction
        doubts = abs(near) @ blur
        shares = (near * blur / doubts[:, None]).toarray()
        moves = np.linalg.lstsq(shares, near @ direction / doubts, rcond=1e-5)[0]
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
    def _extents(self) -> np.ndarray:
        return _extents(*entries(self.weights), self.trials, self.size)

    @cached_property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        return self.offset + self._extents[0], self.offset + self._extents[1]

    @property
    def strides(self) -> np.ndarray:
        return self._extents[2]


def entries(weights: sparse.csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The matrix as kernels take it: where each row starts, then the columns and the values.

    Unsigned indices spare each look-up a test for a negative one.
    """
    starts, columns = (each.view(f"u{each.itemsize}") for each in (weights.indptr, weights.indices))
    return starts, columns, weights.data


def leaning(weights: sparse.csr_array, direction: np.ndarray) -> np.ndarray:
    """The sign of direction·w for each row, with rounding taken as 0."""
    return _leaning(*entries(weights), np.ascontiguousarray(direction, float), FACE_TOLERANCE)


@kernel
def _leaning(
    starts: np.ndarray, columns: np.ndarray, values: np.ndarray, direction: np.ndarray, tolerance: float
) -> np.ndarray:
    signs = np.empty(len(starts) - 1)
    for row in range(len(signs)):
        height = size = 0.0
        for i in range(starts[row], starts[row + 1]):
            height += values[i] * direction[columns[i]]
            size += abs(values[i] * direction[columns[i]])
        signs[row] = (height > tolerance * size) - 1.0 * (height < -tolerance * size)
    return signs


@kernel
def _extents(
    starts: np.ndarray, columns: np.ndarray, values: np.ndarray, trials: np.ndarray, size: int
) -> np.ndarray:
    """For each column: the totals of its negative and of its positive weights, and the largest in size."""
    found = np.zeros((3, size))
    for row in range(len(trials)):
        for i in range(starts[row], starts[row + 1]):
            found[int(values[i] > 0), columns[i]] += trials[row] * values[i]
            found[2, columns[i]] = max(found[2, columns[i]], abs(values[i]))
    return found


@kernel
def _gram(
    starts: np.ndarray, columns: np.ndarray, values: np.ndarray, factors: np.ndarray, out: np.ndarray
) -> np.ndarray:
    for row in range(len(factors)):
        for i in range(starts[row], starts[row + 1]):
            column, scaled = columns[i], factors[row] * values[i]
            for j in range(starts[row], starts[row + 1]):
                out[column, columns[j]] += scaled * values[j]
    return out

"""Maximise the log of a ratio of two partition functions, which is the likelihood of incomplete data.

The numerator sums over the states that agree with what was seen. The slope is the difference of the two means, and the
information is that of the two covariances. It need not be concave.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from solvers.errors import ConvergenceError
from solvers.families.family import Moments
from solvers.newton import inverse_root

FLAT = 1e-7
"""A direction in which what was seen has no more than this share of the whole information has none."""
_ITERATIONS = 300
_LONGEST = 2.0  # of a step, in standard errors, unless it changes no θ by as much as 1
_MET, _SLIGHT = 1e-20, 1e-10  # gains in the log-likelihood: at a maximum, and on the way to infinity
_STRIDE = 0.02  # a step this long that gains so little is no step towards a maximum


@dataclass(frozen=True, eq=False)
class Point:
    """A step away from the present θ, which moves only the `free` components."""

    step: np.ndarray
    whole: Moments
    seen: Moments
    free: np.ndarray

    @property
    def value(self) -> float:
        return float(self.seen.log_z - self.whole.log_z)

    @property
    def slope(self) -> np.ndarray:
        return self.whole.mean - self.seen.mean

    @cached_property
    def spectrum(self) -> tuple[np.ndarray, np.ndarray]:
        """The shares of the information that were seen; and their directions, each one standard error long."""
        block = np.ix_(self.free, self.free)
        root = inverse_root(self.whole.covariance[block])
        shares, vectors = np.linalg.eigh(np.eye(len(root)) - root.T @ self.seen.covariance[block] @ root)
        directions = np.zeros((len(self.step), len(root)))
        directions[self.free] = root @ vectors
        return shares, directions

    @cached_property
    def blind(self) -> np.ndarray:
        """Rows that span the directions without information. Each ends in a 1, where the others have 0."""
        shares, directions = self.spectrum
        sd, rows = np.sqrt(np.diag(self.whole.covariance)), directions[:, shares <= FLAT].T.copy()
        for place, row in enumerate(rows):
            row *= abs(row) * sd > 1e-6 * (abs(row) * sd).max()
            row /= row[last := np.flatnonzero(row)[-1]]
            others = np.arange(len(rows)) != place
            rows[others] -= np.outer(rows[others, last], row)
        return rows * (abs(rows) * sd > 1e-6 * (abs(rows) * sd).max(axis=1, keepdims=True, initial=0))

    def move(self, least_share: float = FLAT) -> tuple[np.ndarray, float]:
        """Newton's step, turned uphill where the curvature is wrong; and its length in standard errors."""
        shares, directions = self.spectrum
        lengths = self.slope @ directions / np.maximum(abs(shares), least_share)
        return directions @ lengths, float(np.linalg.norm(lengths))


def ascended(at: Callable[[np.ndarray], Point], start: np.ndarray) -> tuple[Point, np.ndarray | None]:
    """A maximum; or a point far along a direction in which the likelihood rises for ever, and that direction."""
    point = at(start)
    for _ in range(_ITERATIONS):
        move, length = point.move()
        gain, longest = point.slope @ move, abs(move).max(initial=0)
        if gain < _SLIGHT and longest > _STRIDE:
            return point, move
        if gain < _MET or longest < 1e-11:
            return point, None
        move *= min(1, max(_LONGEST / length, 1 / longest), 4 / longest)
        noise = 1e-13 * (1 + abs(point.whole.log_z))
        while not (trial := at(point.step + move)).value >= point.value + point.slope @ move / 10 - noise:
            if abs(move := move / 2).max() < 1e-14:
                return point, None
        point = trial
    raise ConvergenceError(f"the likelihood of what was seen did not reach a maximum in {_ITERATIONS} steps")

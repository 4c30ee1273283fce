"""Solving with some θ held at given values, whose means are then left free."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from solvers.families.family import Family, Moments
from solvers.geometry import hull
from solvers.geometry.inequality import Inequality
from solvers.solution import Solution
from solvers.solving import solve


@dataclass(frozen=True, eq=False)
class Held:
    values: np.ndarray
    """NaN for each component that is free. An infinite one keeps the law to a face."""

    @classmethod
    def none(cls, size: int) -> Held:
        return cls(np.full(size, np.nan))

    @cached_property
    def mask(self) -> np.ndarray:
        return ~np.isnan(self.values)

    @property
    def face(self) -> tuple[np.ndarray, ...]:
        size, infinite = len(self.values), np.flatnonzero(np.isinf(self.values)).tolist()
        return tuple(np.sign(self.values[k]) * np.eye(1, size, k)[0] for k in infinite)

    @property
    def in_steps(self) -> Held:
        """For steps away from a θ that has the values already, on its face."""
        return Held(np.where(self.mask, 0.0, np.nan))

    def applied(self, theta: np.ndarray) -> np.ndarray:
        return np.where(self.mask, np.nan_to_num(self.values, posinf=0, neginf=0), theta)

    def padded(self, free: np.ndarray) -> np.ndarray:
        whole = np.zeros(len(self.values))
        whole[~self.mask] = free
        return whole

    def _relation(self, relation: Inequality) -> Inequality:
        return replace(relation, direction=self.padded(relation.direction))

    def dependencies(self, family: Family) -> dict[int, Inequality]:
        """Among the free components."""
        if not self.mask.any():
            return hull.dependencies(family)
        free = np.flatnonzero(~self.mask)
        found = hull.dependencies(_Rest(family, self)) if len(free) else {}
        return {int(free[k]): self._relation(each) for k, each in found.items()}

    def solve(self, family: Family, target: np.ndarray, names: Any, solver: Any) -> Solution:
        if not self.mask.any():
            return solve(family, target, names=names, solver=solver)
        family, free = family.on(self.face), np.flatnonzero(~self.mask)
        found = Solution(np.zeros(0), 0.0, np.zeros(0), np.zeros((0, 0)), free)
        if len(free):
            found = solve(_Rest(family, self), target[free], names=[names[k] for k in free], solver=solver)
        theta, face = self.applied(self.padded(found.finite_theta)), [*map(self.padded, found.face)]
        log_z, mean = family.on(face).log_z_and_mean(theta)
        return replace(
            found,
            finite_theta=theta,
            log_z=log_z,
            mean=mean,
            free=free[found.free],
            sides=tuple(map(self._relation, found.sides)),
            face=(*self.face, *face),
            dependent=tuple((int(free[k]), self._relation(each)) for k, each in found.dependent),
        )


class _Rest(Family):
    """The free components. The held ones are part of each state's weight."""

    def __init__(self, whole: Family, held: Held) -> None:
        self.whole, self.held, self.free = whole, held, np.flatnonzero(~held.mask)
        self.size = len(self.free)

    def moments(self, theta: np.ndarray) -> Moments:
        log_z, mean, covariance = self.whole.moments(self.held.applied(self.held.padded(theta)))
        return Moments(log_z, mean[self.free], covariance[np.ix_(self.free, self.free)])

    def lowest(self, direction: np.ndarray) -> np.ndarray:
        return self.whole.lowest(self.held.padded(direction))[self.free]

    def restrict(self, direction: np.ndarray) -> _Rest:
        return _Rest(self.whole.restrict(self.held.padded(direction)), self.held)

    @cached_property
    def spread(self) -> tuple[np.ndarray, np.ndarray]:
        centre, covariance = self.whole.spread
        return centre[self.free], covariance[np.ix_(self.free, self.free)]

    @cached_property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        low, high = self.whole.bounds
        return low[self.free], high[self.free]

    @property
    def strides(self) -> np.ndarray:
        return self.whole.strides[self.free]

    @cached_property
    def sketch(self) -> Family:
        return self if self.whole.sketch is self.whole else _Rest(self.whole.sketch, self.held)

    @property
    def least_entropy(self) -> float:
        return -np.inf

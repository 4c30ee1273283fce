"""What the solvers need to know about an exponential family P = exp(−θ·x) / Z."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

if TYPE_CHECKING:
    from solvers.families.partition import LogZ

FACE_TOLERANCE = 1e-10
"""Values of direction·x count as equal within this fraction of their largest possible size."""


class Moments(NamedTuple):
    """ln Z with the mean and covariance of x; each has a leading axis when θ has."""

    log_z: np.ndarray
    mean: np.ndarray
    covariance: np.ndarray


class Family(ABC):
    """A finite sample space with `size` statistics."""

    size: int

    @abstractmethod
    def moments(self, theta: np.ndarray) -> Moments:
        """The moments at one θ."""

    @abstractmethod
    def lowest(self, direction: np.ndarray) -> np.ndarray:
        """The statistics of a state that minimises direction·x."""

    @abstractmethod
    def restrict(self, direction: np.ndarray) -> Self:
        """The family on the states that minimise direction·x: the limit of θ + t·direction."""

    @property
    def log_z(self) -> LogZ:
        """ln Z as a JAX function of θ. By default it comes from the tables."""
        from solvers.families import partition

        if (tables := self.tables()) is None:
            raise NotImplementedError(f"{type(self).__name__} has no ln Z in JAX")
        parts = [partition.Partial(partition.of_table, rows.T, log_counts) for rows, log_counts, _ in tables]
        return partition.Partial(partition.of_parts, parts, np.array([each[2] for each in tables], float))

    def log_z_and_mean(self, theta: np.ndarray) -> tuple[float, np.ndarray]:
        """For families where the covariance is the expensive part."""
        log_z, mean, _ = self.moments(theta)
        return float(log_z), mean

    def many_moments(self, thetas: np.ndarray) -> Moments:
        return Moments(*map(np.array, zip(*map(self.moments, thetas), strict=True)))

    @cached_property
    def spread(self) -> tuple[np.ndarray, np.ndarray]:
        """A point well inside the hull, and a covariance that spans the hull's directions."""
        return self.moments(np.zeros(self.size))[1:]

    @cached_property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The least and the greatest value of each statistic."""
        low, high = ([self.lowest(axis) @ abs(axis) for axis in sign * np.eye(self.size)] for sign in (1, -1))
        return np.array(low), np.array(high)

    @property
    def strides(self) -> np.ndarray:
        """The most that each statistic can change within one independent part of a state."""
        return self.bounds[1] - self.bounds[0]

    @property
    def sketch(self) -> Family:
        """A quick approximation, to start from and to propose sides. Only a family with slow sums has another."""
        return self

    @property
    def least_entropy(self) -> float:
        """A floor under ln Z + θ·x̄ for every feasible target."""
        return 0.0

    def known_inequalities(self) -> Iterable[np.ndarray]:
        """Directions known to have direction·x ≥ 0 on every state, to spare a search."""
        return ()

    def sharpened(self, direction: np.ndarray, blur: np.ndarray) -> np.ndarray:
        """The direction, moved by about `blur` at most so that states which nearly tie along it tie exactly."""
        return direction

    def tables(self) -> list[tuple[np.ndarray, np.ndarray, float]] | None:
        """(rows, log counts, copies) for each independent part, if the states are listed."""
        return None

    def pooled(self, parts: Sequence[Family], copies: Sequence[float]) -> Family:
        """The family of independent draws from `parts`, of which this is one."""
        return Pooled(parts, copies)

    def on(self, face: Iterable[np.ndarray]) -> Self:
        """The family after each direction of a face in turn."""
        family = self
        for direction in face:
            family = family.restrict(direction)
        return family


class Pooled(Family):
    """Independent draws from several families under one θ; x is their sum."""

    def __init__(self, parts: Sequence[Family], copies: Sequence[float]) -> None:
        self.parts, self.copies, self.size = parts, copies, parts[0].size

    def _total(self, values: Iterable[Sequence[np.ndarray]]) -> list[np.ndarray]:
        return [np.tensordot(self.copies, np.array(each), 1) for each in zip(*values, strict=True)]

    @property
    def log_z(self) -> LogZ:
        from solvers.families.partition import Partial, of_parts

        return Partial(of_parts, [part.log_z for part in self.parts], np.array(self.copies, float))

    def moments(self, theta: np.ndarray) -> Moments:
        return Moments(*self._total(part.moments(theta) for part in self.parts))

    def lowest(self, direction: np.ndarray) -> np.ndarray:
        return self._total([part.lowest(direction)] for part in self.parts)[0]

    def restrict(self, direction: np.ndarray) -> Pooled:
        return Pooled([part.restrict(direction) for part in self.parts], self.copies)

    @cached_property
    def spread(self) -> tuple[np.ndarray, np.ndarray]:
        centre, covariance = self._total(part.spread for part in self.parts)
        return centre, covariance

    @cached_property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        low, high = self._total(part.bounds for part in self.parts)
        return low, high

    @property
    def strides(self) -> np.ndarray:
        return np.max([part.strides for part in self.parts], axis=0)

    @cached_property
    def sketch(self) -> Family:
        sketches = [part.sketch for part in self.parts]
        return self if sketches == list(self.parts) else Pooled(sketches, self.copies)

    @property
    def least_entropy(self) -> float:
        return float(np.dot(self.copies, [part.least_entropy for part in self.parts]))

    def known_inequalities(self) -> Iterable[np.ndarray]:
        return self.parts[0].known_inequalities() if len(self.parts) == 1 else ()

    def tables(self) -> list[tuple[np.ndarray, np.ndarray, float]] | None:
        found = []
        for part, copies in zip(self.parts, self.copies, strict=True):
            if (tables := part.tables()) is None:
                return None
            found += [(rows, log_counts, copies * inner) for rows, log_counts, inner in tables]
        return found

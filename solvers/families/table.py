"""A family given as a table: a row of statistics per kind of state, and how many states share it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, cast

import numpy as np
from numpy.typing import ArrayLike

from solvers.families.family import FACE_TOLERANCE, Family, Moments, Pooled

if TYPE_CHECKING:
    from solvers.families.compiled import PaddedTable, StackedTables

_MANY = 100  # pooled tables, from which a shape of their own repays compiling


class Table(Family):
    """States with statistics `rows`, each row standing for exp(log_counts) of them."""

    def __init__(self, rows: np.ndarray, log_counts: np.ndarray) -> None:
        self.rows, self.log_counts, self.size = rows, log_counts, rows.shape[1]

    @classmethod
    def of(cls, statistics: ArrayLike, counts: ArrayLike | None = None) -> Table:
        """A checked table from a (states, statistics) matrix and optional counts."""
        rows = np.asarray(statistics, float)
        rows = rows[:, None] if rows.ndim == 1 else rows
        if rows.ndim != 2 or not rows.size or not np.isfinite(rows).all():
            raise ValueError("statistics must be a matrix of finite numbers, with a row per state")
        weights = np.ones(len(rows)) if counts is None else np.asarray(counts, float)
        if weights.shape != (len(rows),) or not (np.isfinite(weights) & (weights >= 0)).all():
            raise ValueError(f"counts must be {len(rows)} finite numbers, one per row, and none negative")
        if not weights.any():
            raise ValueError("every count is zero, so there is no state")
        return cls(rows[weights > 0], np.log(weights[weights > 0]))

    def __getstate__(self) -> dict[str, object]:
        """Device arrays would come back as float32 in another process."""
        return {name: value for name, value in vars(self).items() if name != "_padded"}

    @cached_property
    def _padded(self) -> PaddedTable:
        from solvers.families.compiled import PaddedTable

        return PaddedTable(self.rows, self.log_counts)

    def moments(self, theta: np.ndarray) -> Moments:
        return Moments(*(each[0] for each in self.many_moments(theta[None])))

    def many_moments(self, thetas: np.ndarray) -> Moments:
        return Moments(*self._padded.moments(thetas))

    def pooled(self, parts: Sequence[Family], copies: Sequence[float]) -> Family:
        small = [part for part in parts if isinstance(part, Table) and part._padded.is_batched]
        return (
            _ManyTables(parts, copies) if len(small) == len(parts) > _MANY else super().pooled(parts, copies)
        )

    def lowest(self, direction: np.ndarray) -> np.ndarray:
        return self.rows[np.argmin(self.rows @ direction)]

    def restrict(self, direction: np.ndarray) -> Table:
        kept = minimisers(self.rows, direction)
        return Table(self.rows[kept], self.log_counts[kept])

    @cached_property
    def spread(self) -> tuple[np.ndarray, np.ndarray]:
        centre = self.rows.mean(axis=0)
        centred = self.rows - centre
        return centre, centred.T @ centred / len(centred)

    @cached_property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        return self.rows.min(axis=0), self.rows.max(axis=0)

    @property
    def least_entropy(self) -> float:
        return float(self.log_counts.min())

    def tables(self) -> list[tuple[np.ndarray, np.ndarray, float]]:
        return [(self.rows, self.log_counts, 1.0)]


class _ManyTables(Pooled):
    """A call for each would take far longer than its sums."""

    @cached_property
    def _stacks(self) -> list[StackedTables]:
        from solvers.families.compiled import StackedTables

        by_shape = defaultdict(list)
        for part, copies in zip(cast(list[Table], self.parts), self.copies, strict=True):
            by_shape[part._padded.arrays[0].shape].append((part._padded, copies))
        return [StackedTables(*zip(*each, strict=True)) for each in by_shape.values()]

    def moments(self, theta: np.ndarray) -> Moments:
        found = (stack.moments(theta) for stack in self._stacks)
        return Moments(*(np.sum(each, axis=0) for each in zip(*found, strict=True)))


def minimisers(rows: np.ndarray, direction: np.ndarray) -> np.ndarray:
    """Which rows have the least direction·x, up to rounding."""
    heights = (rows - rows[0]) @ direction
    return heights <= heights.min() + FACE_TOLERANCE * (np.ptp(rows, axis=0) @ abs(direction))

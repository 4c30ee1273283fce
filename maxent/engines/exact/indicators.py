"""Families whose statistics are weighted sums of indicators, with totals from zeta transforms."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property, partial, reduce
from typing import TYPE_CHECKING, Any

import numpy as np

from solvers.families.family import Family, Moments

if TYPE_CHECKING:
    from solvers.families.partition import LogZ


class IndicatorFamily(Family):
    """x is the sum of `matrix` rows over the indicators that hold."""

    def __init__(self, matrix: np.ndarray) -> None:
        self.matrix, self.size = matrix, matrix.shape[1]

    @abstractmethod
    def joint(self, energies: np.ndarray, order: int) -> list[Any]:
        """ln Z; then the probability of each indicator, of each two together, and so on up to `order`."""

    @property
    @abstractmethod
    def follows(self) -> np.ndarray:
        """Whether the indicator of each row holds wherever that of each column does."""

    @property
    def log_z(self) -> LogZ:
        from solvers.families.partition import Partial, of_indicators

        return Partial(partial(of_indicators, self.joint), self.matrix)

    def moments(self, theta: np.ndarray) -> Moments:
        from solvers.families import compiled

        found = Moments(*compiled.moments(self.log_z, theta))
        return found if np.isfinite(found.log_z) else Moments(np.array(np.inf), *self.spread)

    def log_z_and_mean(self, theta: np.ndarray) -> tuple[float, np.ndarray]:
        from solvers.families import compiled

        return compiled.log_z_and_mean(self.log_z, theta)

    @cached_property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """With no search for the components that are one indicator."""
        centre, matrix = self.spread[0], self.matrix
        low, high = np.minimum(matrix, 0).sum(axis=0), np.maximum(matrix, 0).sum(axis=0)
        for k, axis in enumerate(np.eye(self.size)):
            if np.count_nonzero(matrix[:, k]) > 1:
                low[k], high[k] = self.lowest(axis)[k], self.lowest(-axis)[k]
            elif centre[k] == 0 or np.isclose(centre[k], low[k] + high[k], rtol=1e-12, atol=0):
                low[k] = high[k] = 0 if centre[k] == 0 else low[k] + high[k]
        return low, high

    def known_inequalities(self) -> Iterator[np.ndarray]:
        """x_j − x_k ≥ 0 for components that are single indicators, where k's implies j's."""
        single = np.flatnonzero(np.count_nonzero(self.matrix, axis=0) == 1)
        indicator = abs(self.matrix[:, single]).argmax(axis=0)
        axes = np.eye(self.size)[single] / self.matrix[indicator, single][:, None]
        implied = self.follows[np.ix_(indicator, indicator)] & (indicator[:, None] != indicator)
        direct = implied & (implied.astype(float) @ implied == 0)
        for j, k in np.argwhere(direct):
            yield axes[j] - axes[k]


def unions(masks: np.ndarray, count: int) -> np.ndarray:
    """The union of every `count` masks, with an axis for each."""
    return reduce(np.bitwise_or.outer, [masks] * count, np.zeros((), masks.dtype))

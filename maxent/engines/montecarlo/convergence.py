"""What the records of several chains say about their convergence."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from maxent.engines.montecarlo.chains.moves import SHAPE
from maxent.engines.montecarlo.chains.settings import STOPPING
from solvers.diagnostics import effective_size, r_hat

_FEW = 20  # statistics; among no more than these, none is spared


class Convergence:
    """From records shaped (chains, draws, columns). A column that never moved has NaN, and counts for nothing."""

    def __init__(self, records: np.ndarray) -> None:
        self.records, self.total, self.r_hats = records, records[..., 0].size, r_hat(records)

    @cached_property
    def sizes(self) -> np.ndarray:
        return effective_size(self.records)

    @property
    def has_moved(self) -> bool:
        return not np.isnan(self.r_hats).all()

    @property
    def worst_r_hat(self) -> float:
        return np.fmax.reduce(self.r_hats, initial=1)

    @property
    def least_size(self) -> float:
        return np.fmin.reduce(self.sizes, initial=self.total)

    def r_hat(self, columns: slice = slice(SHAPE)) -> float:
        return -_nearly_least(-self.r_hats[columns], -1)

    def size(self, strict: bool) -> float:
        """The statistics' effective size. If `strict`, none is spared the least rule."""
        found, least = (
            _nearly_least(self.sizes[:SHAPE], self.total),
            np.fmin.reduce(self.sizes[:SHAPE], initial=self.total),
        )
        return least if strict and least < STOPPING.least_size else found

    @property
    def all_agree(self) -> bool:
        return not (
            (self.r_hats[:SHAPE] > STOPPING.slow_r_hat).any() or self.r_hats[SHAPE] > STOPPING.shape_r_hat
        )


def _nearly_least(values: np.ndarray, default: float) -> float:
    ordered = np.sort(values[~np.isnan(values)])
    return ordered[int(STOPPING.spared * max(len(ordered) - _FEW, 0))] if len(ordered) else default

"""What both samplers share: the shape of their steps, and the rule by which their draws are believed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from maxent import work
from maxent.inference.bayes.unknowns import Unknowns
from solvers.diagnostics import effective_size, varies
from solvers.errors import ConvergenceError

CHAINS = 4
R_HAT, LEAST_SIZE = 1.01, 400
"""The rule of Vehtari et al. (2021), for rank-normalised R-hat and for both effective sizes."""
LEAST_STEPS = 1000
"""Per chain, however few draws are asked for."""
_WORTH = 0.25  # the share of the draws asked for that they should be worth, if the work allows


class Shape(NamedTuple):
    """centre + scale @ z is about the posterior, for standard normal z."""

    centre: np.ndarray
    scale: np.ndarray

    @classmethod
    def of(cls, mode: np.ndarray, precision: np.ndarray) -> Shape:
        """Laplace's approximation. Where a prior has no curvature, the warm-up finds the width."""
        units = np.sqrt(np.maximum(abs(precision.diagonal()), 1e-4))
        values, vectors = np.linalg.eigh(precision / np.outer(units, units))
        return cls(mode, vectors / np.sqrt(np.where(abs(values) > 1e-13, abs(values), 1)) / units[:, None])

    def points(self, z: np.ndarray) -> np.ndarray:
        return self.centre + z @ self.scale.T

    def standard(self, u: np.ndarray) -> np.ndarray:
        return (u - self.centre) @ np.linalg.inv(self.scale).T

    def refined(self, draws: np.ndarray) -> Shape:
        """Moved towards the draws' own mean and covariance, as far as their number bears out."""
        z, size = self.standard(draws), len(self.centre)
        worth, rows = np.nan_to_num(effective_size(z)).mean(), z.reshape(-1, size)
        trust = worth / (worth + 5 * size)
        covariance = trust * np.atleast_2d(np.cov(rows.T)) + (1 - trust) * np.eye(size)
        return Shape(self.points(trust * rows.mean(axis=0)), self.scale @ np.linalg.cholesky(covariance))


def diagnostics(draws: np.ndarray, names: Sequence[str]) -> pd.DataFrame:
    """For draws shaped (chains, draws, components). NaN for a component that never moved."""
    from arviz_stats.base import array_stats

    found, moving = np.full((len(names), 3), np.nan), varies(draws)
    if moving.any():
        own, axes = draws[..., moving], {"chain_axis": 0, "draw_axis": 1}
        with np.errstate(divide="ignore", invalid="ignore"):
            found[moving, 0] = array_stats.ess(own, method="bulk", **axes)
            found[moving, 1] = array_stats.ess(own, method="tail", prob=(0.05, 0.95), **axes)
            found[moving, 2] = array_stats.rhat(own, method="rank", **axes)
    return pd.DataFrame(found, list(names), ["ess", "ess_tail", "r_hat"])


def converged(
    advance: Callable[[int], np.ndarray], unknowns: Unknowns, length: int, most: float
) -> np.ndarray:
    """`length` draws from each chain, thinned from as many steps as it takes to believe them, but at most `most`.

    `advance(steps)` goes on for at least so many, and returns them shaped (chains, steps, unknowns).
    """
    draws, wanted = advance(max(length, LEAST_STEPS)), max(LEAST_SIZE, _WORTH * CHAINS * length)
    free = unknowns.theta.matrix.any(axis=1)
    names = np.array(unknowns.names)[free].tolist()
    while True:
        table, steps = diagnostics(unknowns.theta(draws)[..., free], names), draws.shape[1]
        sizes, r_hats = np.nan_to_num(table.to_numpy()[:, :2]), table["r_hat"].fillna(np.inf).to_numpy()
        is_last = 1.25 * steps > most
        if r_hats.max() <= R_HAT and sizes.min() >= LEAST_SIZE and (is_last or sizes[:, 0].min() >= wanted):
            return draws[:, np.linspace(0, steps - 1, length).round().astype(int)]
        if is_last:
            name, row = names[worst := int(r_hats.argmax())], int(sizes.min(axis=1).argmin())
            raise ConvergenceError(
                f"the posterior's chains did not converge in {steps:,} steps each: R-hat is {r_hats[worst]:.3f} for "
                f"{name}, and the effective sample size {sizes[row].min():.0f} for {names[row]}; they must be at most "
                f"{R_HAT} and at least {LEAST_SIZE}. Try a narrower prior, or effort={4 * work.effort():g}"
            )
        more = steps * np.clip(1.1 * wanted / max(sizes[:, 0].min(), 1) - 1, 0.25, 3)
        draws = np.concatenate([draws, advance(int(min(more, most - steps)))], axis=1)

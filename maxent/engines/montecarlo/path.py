"""A path of Hamiltonians, from independent simplices to the model's own.

Along t from 0 to 1, the couplings and the taper grow in proportion to t. One dimension is independent at t = 0, where
ln Z is a closed form; each simplex above it, and each hole below it, has its weight multiplied by t.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from maxent.engines.montecarlo.chains.chain_model import INFINITE, ChainModel
from maxent.engines.montecarlo.chains.hamiltonian import Hamiltonian
from maxent.engines.montecarlo.chains.moves import COUNT, PENALTY, UPPER


@dataclass(frozen=True, eq=False)
class Path:
    model: ChainModel
    hamiltonian: Hamiltonian
    field: float
    """The cost per lowest simplex at t = 0."""
    level: float = 0.0
    """The value of the coupled normal on the face. Off it, a complex's weight falls as a power of 1 − t."""
    pivot: int = 0
    """The independent dimension, if it is not the lowest."""
    fields: Any = 0.0
    """Further costs at t = 0, by statistic."""
    defects: Any = 0.0
    holes: float = 0.0
    """With a pivot, defects·x + holes counts the simplices above it and the holes below."""
    is_slow: bool = False
    """Whether a chain may need several autocorrelation times to catch up with each node."""
    bend: float = 0.0
    """A further cost per lowest simplex, times t (1 − t)."""

    @cached_property
    def _couplings(self) -> np.ndarray:
        return (self.hamiltonian.theta - INFINITE * self.model.normal) * ~self.model.independent_at(
            max(self.pivot, self.model.lowest)
        )

    def at(self, t: float) -> Hamiltonian:
        normal, taper = self.model.coupled_normal, self.hamiltonian.taper and self.hamiltonian.taper.scaled(t)
        theta = self.hamiltonian.theta - (1 - t) * self._couplings - (INFINITE + np.log1p(-t)) * normal
        theta += (1 - t) * self.fields - np.log(t) * self.defects
        return Hamiltonian(
            theta, taper, (1 - t) * (self.field + t * self.bend), 0 if self.pivot else -np.log(t)
        )

    def spaced(self, even: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """t, and its derivative, for points from 0 to 1. Strong couplings do their work early, so t starts slowly."""
        rate = np.log1p(self.strength)
        return np.expm1(rate * even) / self.strength, rate * np.exp(rate * even) / self.strength

    @cached_property
    def strength(self) -> float:
        strength, taper = 0.01 + abs(self._couplings).sum() / 4, self.hamiltonian.taper
        strength += np.expm1(min(_upper_gain(self.model, self.hamiltonian, self.pivot), 300))
        if taper:
            strength += 2 * (taper.tau * (abs(taper.centre) + 1)).max() + 2 * taper.degrees.prod(axis=1).max(
                initial=0
            )
        return strength

    def slope(self, t: float, records: np.ndarray) -> np.ndarray:
        """∂H/∂t, whose mean is −∂lnZ/∂t."""
        x = records[:, :COUNT]
        own = x @ (self._couplings - self.fields) + (x @ self.model.coupled_normal - self.level) / (1 - t)
        own -= (self.field + (2 * t - 1) * self.bend) * records[:, COUNT]
        defects = x @ self.defects + self.holes if self.pivot else records[:, UPPER]
        return own + (records[:, PENALTY] - defects) / t


def _upper_gain(model: ChainModel, hamiltonian: Hamiltonian, pivot: int) -> float:
    """About the most by which the weights on one simplex above the independent dimension lower H."""
    n, rng, gain = len(model.stats.frame.labels), np.random.default_rng(0), 0.0
    theta = (hamiltonian.theta - INFINITE * model.normal) * model.independent
    for dim in {part.dim for part, _ in model.inner.weights} & set(model.dims[1:]) - set(range(pivot + 1)):
        rows = np.sort(
            [rng.choice(n, dim + 1, replace=False) for _ in range(1 if model.inner.counts_only else 50)]
        )
        gain = max(gain, -(model.inner.weight_matrix(rows) @ theta).min())
    return gain


def levelled(path: Path, records: np.ndarray) -> Path:
    """Bent so that the count stays level at t = 1. Its slow swings, most of the noise, then leave the slope."""
    count = records[:, COUNT] - records[:, COUNT].mean()
    if not count.any():
        return path
    most = abs(path.field) + 1
    return replace(
        path, bend=float(np.clip(path.slope(1 - 1e-9, records) @ count / (count @ count), -most, most))
    )

"""Δ: complexes whose simplices appear independently, each given its boundary.

Equation numbers are those of Zuev, Eisenberg and Krioukov, "Exponential random simplicial complexes".
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from math import comb, log
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy.special import entr, xlog1py

from maxent.engines.interface import Law
from maxent.ensembles.chances import SimplexLayer, layers_of_mapping
from maxent.ensembles.ensemble import Ensemble
from maxent.ensembles.layered import Layered, UniformLayer
from maxent.ensembles.sums import linear_mean
from maxent.models.model import Model
from maxent.spaces.space import Space
from observables.complexes.complex import Complex, Simplex
from observables.complexes.filling import candidates
from observables.complexes.rows import faces, subsets
from observables.errors import InputError, TooLargeError, whole_number
from observables.terms.counts import HIGHEST_DIMENSION, f, phi
from observables.terms.indicators import MAX_INDICATORS, a, b
from observables.terms.statistics import Statistics

Vertices = int | Iterable[Hashable]


class DeltaEnsemble(Layered):
    """All of `maxent.Delta` that needs no fit."""

    p: Any

    def __init__(
        self,
        vertices: Vertices,
        p: Sequence[float] | np.ndarray | Callable[[Simplex], float] | Mapping[Any, float],
        *,
        max_dim: int | None = None,
        attributes: pd.DataFrame | None = None,
    ) -> None:
        self.per_simplex = callable(p) or isinstance(p, Mapping)
        if self.per_simplex:
            self.p, space = p, Space(vertices, max_dim, all_vertices=False, attributes=attributes)
            dims = range(min(space.max_dim, HIGHEST_DIMENSION) + 1)
            own = layers_of_mapping(p, space.frame) if isinstance(p, Mapping) else []
            self._simplex_layers = own[: len(dims)] or [SimplexLayer(d, space.frame, self.p) for d in dims]
            super().__init__(space, self._simplex_layers)
            self._simplex_layers[0].chances(space.base.rows(0)[:1])  # a faulty function fails now
        else:
            self.p = probabilities(p)[: None if max_dim is None else whole_number(max_dim, "max_dim")]
            space = Space(vertices, len(self.p), attributes=attributes)
            self.p = self.p[: space.max_dim]
            layers = [
                UniformLayer(d, space.n, p) for d, p in enumerate(self.p[:HIGHEST_DIMENSION].tolist(), 1)
            ]
            super().__init__(space, layers)

    def _count(self, dim: int, boundary: bool) -> float:
        """Mean f_d or φ_d, by Proposition 3, in logarithms so that nothing overflows on the way."""
        p = self.p[: max(dim - boundary, 0)]
        if dim >= self.space.n or len(p) < dim - boundary or not p.all():
            return 0.0
        sets = comb(self.space.n, dim + 1)
        log_chance = sum(comb(dim + 1, k + 2) * log(p[k]) for k in np.flatnonzero(p < 1).tolist())
        with np.errstate(over="ignore"):
            return float(
                sets * np.exp(log_chance)
                if sets < 1e300 and log_chance > -700
                else np.exp(log(sets) + log_chance)
            )

    def _chances(self, rows: np.ndarray) -> np.ndarray:
        layers, dim = self._simplex_layers, rows.shape[1] - 1
        return layers[dim].chances(rows) if dim < len(layers) else np.zeros(len(rows))

    def _marginals(self, rows: np.ndarray, boundary: bool) -> np.ndarray:
        """Mean a_σ or b_σ, by Proposition 4: the product of p over the faces."""
        product = np.ones(len(rows))
        for size in range(1, rows.shape[1] + 1 - boundary if len(rows) else 0):
            product *= self._chances(faces(rows, size)).reshape(len(rows), -1).prod(axis=1)
        return product

    def _exact_mean(self, query: Statistics) -> np.ndarray:
        if not query.linear:
            return super()._exact_mean(query)
        return (
            linear_mean(query, marginals=self._marginals)
            if self.per_simplex
            else linear_mean(query, self._count)
        )

    @cached_property
    def _entropy(self) -> tuple[float, float]:
        """Each simplex's coin adds its entropy whenever its boundary is present."""
        if not self.per_simplex:
            coins = _coin_entropy(self.p[:HIGHEST_DIMENSION])
            return float(
                sum(coins[k] * self._count(k + 1, True) for k in np.flatnonzero(coins).tolist())
            ), 0.0
        total, possible = 0.0, None
        for layer in self._simplex_layers:
            if layer.table is not None:
                rows = layer.table[0]
            elif comb(self.space.n, layer.dim + 1) <= MAX_INDICATORS:
                rows = self.space.base.rows(0) if possible is None else candidates(possible, self.space.n)
            else:
                return super()._entropy
            p, reached = layer.chances(rows), self._marginals(rows, True)
            total += reached @ _coin_entropy(p)
            if not len(possible := rows[p * reached > 0]):
                break
        return float(total), 0.0

    @cached_property
    def law(self) -> Law:
        """Theorems 2 and 3. A probability of 0 or 1 becomes a face: f = 0 or f = φ."""
        n, dims = self.space.n, self.space.free_dims
        if len(dims) > HIGHEST_DIMENSION:
            raise TooLargeError(
                f"θ is written out to dimension {HIGHEST_DIMENSION} at most; give Δ a max_dim"
            )
        if not dims:
            return DeltaLaw(self, Statistics.of(f(0), self.space.frame), np.zeros(1), [], 0.0)
        if self.per_simplex:
            stats = Statistics.of([a(), b()] if len(dims) > 1 else a(), self.space.frame)
            p, lowest, copies = np.concatenate([self._chances(subsets(n, d + 1)) for d in dims]), n, 1
        else:
            stats = Statistics.of([*map(f, dims), *map(phi, dims[1:])], self.space.frame)
            p, lowest, copies = self.p, 1, comb(n, 2)
        inside = (p > 0) & (p < 1)
        filled, hollow = np.log(np.where(inside, p, 1)), np.log1p(-np.where(inside, p, 0))
        theta = np.r_[hollow - filled, -hollow[lowest:]]  # equations 6.7 and 7.6
        direction = np.r_[(p == 0) * 1.0 - (p == 1), (p == 1)[lowest:]]
        face = [] if inside.all() else [direction]
        return DeltaLaw(self, stats, theta + 0.0, face, -copies * float(hollow[:lowest].sum()))

    exponential: ClassVar[type[Ensemble]] = Ensemble

    def to_ensemble(self) -> Ensemble:
        """The same law, as θ on (f, φ) or, per simplex, on (a, b)."""
        return self.exponential.of(self.law)

    def __repr__(self) -> str:
        if self.per_simplex:
            return f"<Delta with a probability per simplex, on {self.space}>"
        shown = ", ".join(f"{p:g}" for p in self.p[:8]) + ", …" * (len(self.p) > 8)
        return f"Delta({self.space.n}, [{shown}])"


class DeltaLaw(Law):
    """Δ in exponential form, with Δ's own closed forms and sampler."""

    def __init__(
        self, delta: DeltaEnsemble, stats: Statistics, theta: np.ndarray, face: list[np.ndarray], log_z: float
    ) -> None:
        super().__init__(Model(delta.space, stats, face=face), theta)
        self.delta, self._log_z = delta, log_z

    @property
    def log_z(self) -> float:
        return self._log_z

    @cached_property
    def mean(self) -> np.ndarray:
        return self.delta._exact_mean(self.model.stats)

    def known_mean(self, query: Statistics) -> tuple[np.ndarray, np.ndarray] | None:
        return (self.delta._exact_mean(query), np.zeros(query.size)) if query.linear else None

    def draws(self, count: int, rng: np.random.Generator) -> list[Complex]:
        return self.delta._draws(count, rng, None)


def probabilities(p: Any) -> np.ndarray:
    try:
        chances = np.array(p, float)
    except (TypeError, ValueError):
        chances = np.array(np.nan)
    if chances.ndim != 1 or not ((chances >= 0) & (chances <= 1)).all():
        raise InputError(f"p must list probabilities from 0 to 1, such as [0.6, 0.3]; got {p!r}")
    chances.setflags(write=False)
    return chances


def _coin_entropy(p: np.ndarray) -> np.ndarray:
    return entr(p) - xlog1py(1 - p, -p)

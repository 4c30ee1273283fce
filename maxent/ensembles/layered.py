"""Ensembles that grow a complex one dimension at a time, each given the one below."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy.special import xlog1py, xlogy

from maxent.engines.interface import Law
from maxent.engines.reduced import law_for
from maxent.ensembles.distribution import Distribution
from maxent.models.model import Model
from maxent.spaces.space import Space
from observables.complexes.complex import Complex
from observables.complexes.filling import candidates
from observables.errors import InputError
from observables.terms.statistics import Statistics
from observables.terms.term import Statistic

_AVERAGED_DRAWS = 200


class Layer(Protocol):
    """The law of one dimension's simplices, given the skeleton below."""

    def draw(self, lower: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
        """Rows for the next dimension, from the rows of those below, numbered as in the whole space."""

    def log_prob(self, c: Complex) -> float: ...


@dataclass(frozen=True)
class UniformLayer:
    """Each candidate is filled with the same probability."""

    dim: int
    n: int
    p: float
    stats: Statistics | None = None
    """The counts that it was fitted by, if not f(dim)."""

    def draw(self, lower: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
        return candidates(lower[-1], self.n, self.p, rng)

    def expected(self, c: Complex) -> np.ndarray:
        """The layer's means given the skeleton of `c` below it."""
        filled = self.p * c.phi(self.dim)
        if self.stats is None:
            return np.array([filled])
        return (
            self.stats.value(c.skeleton(self.dim - 1)) + filled * self.stats.count_matrix(self.dim)[self.dim]
        )

    def log_prob(self, c: Complex) -> float:
        filled = c.f(self.dim)
        return float(xlogy(filled, self.p) + xlog1py(c.phi(self.dim) - filled, -self.p))


@dataclass(frozen=True, eq=False)
class FittedLayer:
    """exp(−θ·x) over the ways to fill one dimension."""

    dim: int
    model: Model
    """Its space is that of all the layers, and is narrowed for each skeleton."""
    theta: np.ndarray
    fitted: Law | None = None
    """For the lowest layer, whose skeleton never changes, the fit's own law."""

    def given(self, c: Complex) -> Law:
        if self.fitted:
            return self.fitted
        space = self.model.space.above(c, self.dim - 1, self.dim)
        return law_for(replace(self.model, space=space), self.theta, tie=self.dim == 1)

    def draw(self, lower: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
        frame = self.model.stats.frame
        below = Complex.from_rows(frame.labels, lower, frame.example.attributes) if lower else frame.example
        drawn = self.given(below).draws(1, rng)[0]
        return frame.numbered(drawn, drawn.rows(self.dim))

    def expected(self, c: Complex) -> np.ndarray | None:
        """The layer's means given the skeleton of `c` below it, unless that would take a chain of its own."""
        law = self.given(c)
        return law.mean if self.fitted or law.method == "exact" else None

    def log_prob(self, c: Complex) -> float:
        return self.given(c).log_prob(self.model.stats.value(c.skeleton(self.dim)))


class Layered(Distribution):
    """A layer for each free dimension of the space, lowest first."""

    def __init__(self, space: Space, layers: Sequence[Layer]) -> None:
        self.space, self.layers = space, layers

    def _layers(self) -> Iterator[tuple[int, Layer]]:
        return zip(self.space.free_dims, self.layers, strict=False)

    def _draw(self, rng: np.random.Generator) -> Complex:
        base = self.space.base
        rows = [base.rows(dim) for dim in range(self.space.fixed_dim + 1)]
        for dim, layer in self._layers():
            if dim and len(rows[-1]) <= dim:  # too few faces for any candidate
                break
            rows.append(layer.draw(rows, rng))
        return Complex.from_rows(base.labels, rows, self._attributes)

    @cached_property
    def _attributes(self) -> object:
        return self.space.base.attributes

    def _draws(self, count: int, rng: np.random.Generator, method: str | None) -> list[Complex]:
        if method not in (None, "auto", "exact", "perfect"):
            raise InputError(
                f"this ensemble is drawn directly, a layer at a time; method={method!r} does not apply"
            )
        return [self._draw(rng) for _ in range(count)]

    def _log_prob(self, c: Complex) -> float:
        total = 0.0 if c.dim <= self.space.fixed_dim + len(self.layers) else -np.inf
        for dim, layer in self._layers():
            if dim > c.dim + 1:
                break
            total += layer.log_prob(c)
        return total

    @cached_property
    def _entropy(self) -> tuple[float, float]:
        """The entropy and its error, from draws."""
        log_prob = Statistics.measuring(
            [Statistic(["ln P"], lambda c: np.array([self._log_prob(c)]))], self.space.frame
        )
        values = self._values(log_prob, _AVERAGED_DRAWS, np.random.default_rng(0), None)
        return -float(values.mean()), float(values.std(ddof=1) / np.sqrt(len(values)))

    @property
    def entropy(self) -> float:
        return self._entropy[0]

    @property
    def error(self) -> dict[str, float]:
        return {"log_z": 0.0, "entropy": self._entropy[1]}

    def __repr__(self) -> str:
        return f"<Layered ensemble on {self.space}>"

"""The exponential ensemble with a given θ."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from maxent import work
from maxent.engines.choice import choose_engine
from maxent.engines.independent.engine import IndependentEngine
from maxent.engines.interface import Law
from maxent.engines.reduced import in_full, law_for
from maxent.ensembles.distribution import Distribution
from maxent.models.assignment import assigned
from maxent.models.model import Model
from maxent.spaces.space import Space, checked
from observables.complexes.complex import Complex
from observables.errors import InputError
from observables.terms.statistics import Statistics
from observables.terms.term import Terms


class Ensemble(Distribution):
    """P(C) = exp(−θ·x(C)) / Z on a space (equation 3.4 of Zuev, Eisenberg and Krioukov).

    With no terms, it is uniform on the space.
    `effort` multiplies the work that its chains may do, whenever they come to run.

    >>> from maxent import Complex
    >>> uniform = Ensemble(Space(3), {"f(1)": 0.0, "f(2)": 0.0})
    >>> round(1 / uniform.prob(Complex([(1, 2, 3)])))
    9
    """

    _effort: float | None = None
    is_uniform = False
    """Whether it was given no terms. Engines then see one with θ = 0, which stays hidden."""

    def __init__(
        self,
        space: Space,
        theta: Mapping[Any, Any] | pd.Series,
        *,
        method: str | None = None,
        seed: work.Seed = 0,
        effort: float | None = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self.is_uniform = isinstance(theta, Mapping | pd.Series) and not len(theta)
        stats, vector = assigned({"f(0)": 0} if self.is_uniform else theta, checked(space).frame, "theta")
        with work.settings(n_jobs, progress, effort):
            self._law: Law = law_for(
                Model(space, stats), vector, method=method, seed=int(work.generator(seed).integers(2**63))
            )
        self.space, self._effort = space, effort

    @classmethod
    def of(cls, law: Law) -> Self:
        ensemble = cls.__new__(cls)
        ensemble._law, ensemble.space = law, law.model.space
        return ensemble

    @property
    def law(self) -> Law:
        return self._law

    @property
    def terms(self) -> Terms:
        return Terms(()) if self.is_uniform else self.law.model.stats.terms

    @property
    def theta(self) -> pd.Series:
        """Always finite: on a boundary, this is θ within the face."""
        theta = self.law.theta.copy()
        for _, statistic, place in self.law.model.stats:
            if (
                statistic.decay is not None
            ):  # the law has a slight θ on the derivative, in place of a step in α
                own, slope = theta[place]
                theta[place.start + 1] = statistic.decay + (slope / own if own else 0)
        return self.law.model.stats.series(theta).iloc[int(self.is_uniform) :]

    @property
    def face(self) -> pd.DataFrame:
        """A row per direction u: the law lives where each u·x in turn is least. Empty off the boundary."""
        return pd.DataFrame(list(self.law.model.face), columns=self.theta.index)

    @property
    def log_z(self) -> float:
        """On a configuration space that cannot be counted, it is relative to the uniform law."""
        return self.law.log_z

    @property
    def entropy(self) -> float:
        return self.law.entropy

    @property
    def error(self) -> dict[str, float]:
        return self.law.error

    @property
    def phases(self) -> pd.DataFrame:
        """A row per phase, sparsest first: its weight and its means."""
        weights, means = self.law.phases
        return phase_table(weights, means[:, self.is_uniform :], self.theta.index)

    def _log_prob(self, c: Complex) -> float:
        return self.law.log_prob(self.law.model.stats.value(c))

    def _estimated_mean(self, query: Statistics) -> tuple[np.ndarray, np.ndarray]:
        return self.law.known_mean(query) or super()._estimated_mean(query)

    @cached_property
    def _others(self) -> dict[str, Law]:
        """The same law in the engines that were asked for by name."""
        return {}

    def _law_by(self, method: str | None) -> Law:
        law, own = self.law, self.law.reduced
        if method in (None, "auto", "perfect", law.method):
            return law
        if method not in self._others:
            if method == "mcmc" and any(np.count_nonzero(direction) > 1 for direction in own.model.face):
                raise InputError(
                    "single moves need not connect this boundary law's face; draw it with the default method"
                )
            model = own.model.on(map(np.sign, own.model.face)) if method == "mcmc" else own.model
            with work.settings(effort=self._effort):
                other = choose_engine(model, method).law(own.theta)
            self._others[method] = in_full(law.model, other, law.theta)
        return self._others[method]

    def _values(
        self, query: Statistics, count: int, rng: np.random.Generator, method: str | None
    ) -> np.ndarray:
        columns = None if method == "perfect" else self.law.model.stats.columns_of(query)
        values = None if columns is None else self._law_by(method).values(count, rng)
        return super()._values(query, count, rng, method) if values is None else values[:, columns]

    def _draws(self, count: int, rng: np.random.Generator, method: str | None) -> list[Complex]:
        own = self.law.reduced
        if method == "perfect" and self.space.margins and own.method != "exact":
            raise InputError("a configuration space has no perfect sampler; leave out method=")
        if method == "perfect" and not self.space.margins and not IndependentEngine.suits(own.model):
            from maxent.engines.montecarlo.chains.perfect import perfect_draws

            return perfect_draws(own.model, own.theta, count, rng)
        return self._law_by(method).draws(count, rng)

    def __repr__(self) -> str:
        kind = "Uniform ensemble" if self.is_uniform else f"Ensemble of {self.terms}"
        return f"<{kind} on {self.space}{'; ln Z is relative to the uniform law' * self.space.is_uncounted}>"


def phase_table(weights: np.ndarray, means: np.ndarray, names: pd.Index) -> pd.DataFrame:
    index = pd.RangeIndex(len(weights), name="phase")
    return pd.DataFrame(np.column_stack([weights, means]), index, names.insert(0, "weight"))

"""The exponential ensemble with a given θ."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from maxent import work
from maxent.assignment import assigned
from maxent.distribution import Distribution
from maxent.law import Law
from maxent.laws import law_for
from maxent.space import Space
from observables.complex import Complex
from observables.errors import InputError
from observables.model import Model
from observables.term import Terms


class Ensemble(Distribution):
    """P(C) = exp(−θ·x(C)) / Z on a space (equation 3.4 of Zuev, Eisenberg and Krioukov).

    >>> uniform = Ensemble(Space(3), {"f(1)": 0.0, "f(2)": 0.0})
    >>> round(1 / uniform.prob(Complex([(1, 2, 3)])))
    9
    """

    def __init__(
        self,
        space: Space,
        theta: Mapping[Any, Any] | pd.Series,
        *,
        method: str | None = None,
        seed: work.Seed = 0,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> None:
        model, vector = assigned(theta, checked(space).frame, "theta")
        with work.settings(n_jobs, progress):
            self._law: Law = law_for(
                space, model, vector, method=method, seed=int(work.generator(seed).integers(2**63))
            )
        self.space = space

    @classmethod
    def of(cls, law: Law) -> Ensemble:
        ensemble = cls.__new__(cls)
        ensemble._law, ensemble.space = law, law.space
        return ensemble

    @property
    def law(self) -> Law:
        return self._law

    @property
    def terms(self) -> Terms:
        return self.law.model.terms

    @property
    def theta(self) -> pd.Series:
        """Always finite: on a boundary, this is θ within the face."""
        return self.law.model.series(self.law.theta)

    @property
    def face(self) -> pd.DataFrame:
        """A row per direction u: the law lives where each u·x in turn is least. Empty off the boundary."""
        return pd.DataFrame(list(self.law.face), columns=self.law.model.names)

    @property
    def log_z(self) -> float:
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
        return phase_table(*self.law.phases, self.law.model.names)

    def _log_prob(self, c: Complex) -> float:
        return self.law.log_prob(self.law.model.value(c))

    def _estimated_mean(self, query: Model) -> tuple[np.ndarray, np.ndarray]:
        return self.law.estimated_mean(query)

    def _values(self, query: Model, count: int, rng: np.random.Generator, method: str | None) -> np.ndarray:
        quick = (
            None
            if method in ("perfect", "exact")
            else self.law.drawing_by(method).quick_values(query, count, rng)
        )
        return super()._values(query, count, rng, method) if quick is None else quick

    def _draws(self, count: int, rng: np.random.Generator, method: str | None) -> list[Complex]:
        return self.law.draws(count, rng, method)

    def __repr__(self) -> str:
        return f"<Ensemble of {self.terms} on {self.space}>"


def checked(space: Any) -> Space:
    if not isinstance(space, Space):
        raise InputError(f"expected a Space, such as maxent.Space(6); got {space!r}")
    return space


def phase_table(weights: np.ndarray, means: np.ndarray, names: pd.Index) -> pd.DataFrame:
    index = pd.RangeIndex(len(weights), name="phase")
    return pd.DataFrame(np.column_stack([weights, means]), index, names.insert(0, "weight"))

"""exp(−θ·x) / Z on a space, computed by an exact engine."""

from functools import cached_property

import numpy as np
import pandas as pd

from maxent.choice import choose_engine
from maxent.engine import Engine, Face, Sampler
from maxent.exact.routes import census
from maxent.phases import split_phases
from maxent.space import Space
from observables.complex import Complex
from observables.model import Model


class ExactLaw:
    def __init__(self, space: Space, model: Model, theta: np.ndarray, face: Face, engine: Engine) -> None:
        self.space, self.model, self.theta, self.face, self.engine = space, model, theta, face, engine

    @cached_property
    def _totals(self) -> tuple[float, np.ndarray]:
        return self.engine.family.on(self.face).log_z_and_mean(self.theta)

    @property
    def log_z(self) -> float:
        return self._totals[0]

    @property
    def entropy(self) -> float:
        return float(self.log_z + self.theta @ self._totals[1])

    def log_weight(self, x: np.ndarray) -> float:
        """−θ·x, or −inf off the face."""
        mean = self._totals[1]
        for direction in self.face:
            if direction @ (x - mean) > 1e-10 * (abs(direction) @ (abs(x) + abs(mean))):
                return -np.inf
        return float(-self.theta @ x)

    def mean(self, query: Model) -> np.ndarray:
        own = dict(zip(self.model.terms, self.model.slices, strict=True))
        if all(term in own for term in query.terms):
            return np.concatenate([self._totals[1][own[term]] for term in query.terms])
        theta, *face = self._extended(query)
        family = choose_engine(self.space, self.model + query, "exact").family
        return family.on(face).log_z_and_mean(theta)[1][self.model.size :]

    def distribution(self, query: Model) -> pd.Series:
        theta, *face = self._extended(query)
        table = census(self.space, self.model + query)
        return tabulated(table.rows[:, self.model.size : -1], table.probabilities(theta, face), query)

    def _extended(self, query: Model) -> list[np.ndarray]:
        """θ and the face, for a model that also measures the query."""
        return [np.pad(vector, (0, query.size)) for vector in (self.theta, *self.face)]

    @cached_property
    def _sampler(self) -> Sampler:
        return self.engine.sampler(self.theta, self.face)

    def draws(self, count: int, rng: np.random.Generator) -> list[Complex]:
        return self._sampler(count, rng)

    @cached_property
    def phases(self) -> tuple[np.ndarray, np.ndarray]:
        """The weight and the means of each phase, sparsest first."""
        profile = self.engine.by_edges(self.theta, self.face)
        found = profile and split_phases(*profile[1:])
        return found or (np.ones(1), self._totals[1][None])


def tabulated(values: np.ndarray, chances: np.ndarray, query: Model) -> pd.Series:
    """The total probability of each distinct row of values. Values equal up to rounding are merged."""
    unit = 10.0 ** np.ceil(np.log10(np.maximum(abs(values).max(axis=0), 1e-200)))
    rounded = pd.DataFrame((values / unit).round(12)[chances > 0])
    groups = rounded.groupby(list(rounded.columns)).ngroup().to_numpy()
    shown = pd.DataFrame(values[chances > 0], columns=query.names).groupby(groups).first()
    if (shown == shown.round()).all(axis=None):
        shown = shown.astype(np.int64)
    index = pd.MultiIndex.from_frame(shown) if query.size > 1 else pd.Index(shown.iloc[:, 0])
    return pd.Series(np.bincount(groups, chances[chances > 0]), index, name="probability")

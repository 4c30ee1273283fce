"""exp(−θ·x) / Z on a space: what every engine's law shares, and the exact engines' own."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from math import comb

import numpy as np
import pandas as pd

from maxent.choice import choose_engine
from maxent.engine import Engine, Face, Sampler
from maxent.exact.routes import census
from maxent.phases import split_phases
from maxent.space import Space
from observables.complex import Complex
from observables.counts import f, phi
from observables.errors import InputError, TooLargeError
from observables.indicators import MAX_INDICATORS
from observables.model import Model
from observables.rows import subsets


class Law(ABC):
    """θ on a face of the hull; the face is empty off the boundary."""

    def __init__(self, space: Space, model: Model, theta: np.ndarray, face: Face = ()) -> None:
        self.space, self.model, self.theta, self.face = space, model, theta, face

    @property
    @abstractmethod
    def log_z(self) -> float: ...

    @property
    @abstractmethod
    def own_mean(self) -> np.ndarray:
        """The mean of the model's own statistics."""

    @abstractmethod
    def draws(self, count: int, rng: np.random.Generator, method: str | None) -> list[Complex]: ...

    @property
    def entropy(self) -> float:
        return float(self.log_z + self.theta @ self.own_mean)

    @property
    def phases(self) -> tuple[np.ndarray, np.ndarray]:
        """The weight and the means of each phase, sparsest first."""
        return np.ones(1), self.own_mean[None]

    def log_weight(self, x: np.ndarray) -> float:
        """−θ·x, or −inf off the face."""
        for direction in self.face:
            if direction @ (x - self.own_mean) > 1e-12 * (abs(direction) @ (abs(x) + abs(self.own_mean))):
                return -np.inf
        return float(-self.theta @ x)

    def exact_mean(self, query: Model) -> np.ndarray:
        """Raises TooLargeError where no exact sum reaches."""
        if (
            query.linear
            and not query.symmetric
            and self.model.symmetric
            and self.space.symmetric
            and not self.space.where
        ):
            return linear_mean(query, self._count)
        model, theta, face = self.compact
        theta, *face = (np.pad(vector, (0, query.size)) for vector in (theta, *face))
        family = choose_engine(self.space, model + query, "exact").family
        return family.on(face).log_z_and_mean(theta)[1][model.size :]

    def _count(self, dim: int, boundary: bool) -> float:
        return float(self.exact_mean(Model.of((phi if boundary else f)(dim), self.space.frame))[0])

    def distribution(self, query: Model) -> pd.Series:
        model, theta, face = self.compact
        theta, *face = (np.pad(vector, (0, query.size)) for vector in (theta, *face))
        table = census(self.space, model + query)
        return tabulated(table.rows[:, model.size : -1], table.probabilities(theta, face), query)

    @cached_property
    def compact(self) -> tuple[Model, np.ndarray, Face]:
        """The same law with few components: a long weighted count becomes θ·x and the face's directions."""
        if self.model.size <= 16 or not self.model.linear:
            return self.model, self.theta, self.face
        theta, *face = np.eye(1 + len(self.face))
        return self.model.projected([self.theta, *self.face]), theta, face


class ExactLaw(Law):
    def __init__(self, space: Space, model: Model, theta: np.ndarray, face: Face, engine: Engine) -> None:
        super().__init__(space, model, theta, face)
        self.engine = engine

    @cached_property
    def _totals(self) -> tuple[float, np.ndarray]:
        return self.engine.family.on(self.face).log_z_and_mean(self.theta)

    @property
    def log_z(self) -> float:
        return self._totals[0]

    @property
    def own_mean(self) -> np.ndarray:
        return self._totals[1]

    def exact_mean(self, query: Model) -> np.ndarray:
        own = dict(zip(self.model.terms, self.model.slices, strict=True))
        if all(term in own for term in query.terms):
            return np.concatenate([self.own_mean[own[term]] for term in query.terms])
        return super().exact_mean(query)

    @cached_property
    def _sampler(self) -> Sampler:
        return self.engine.sampler(self.theta, self.face)

    def draws(self, count: int, rng: np.random.Generator, method: str | None) -> list[Complex]:
        if method not in (None, "auto", "exact"):
            raise InputError(f"method must be auto or exact; got {method!r}")
        return self._sampler(count, rng)

    @cached_property
    def phases(self) -> tuple[np.ndarray, np.ndarray]:
        profile = self.engine.by_edges(self.theta, self.face)
        return (profile and split_phases(*profile[1:])) or super().phases


def linear_mean(
    query: Model,
    count: Callable[[int, bool], float] | None = None,
    marginals: Callable[[np.ndarray, bool], np.ndarray] | None = None,
) -> np.ndarray:
    """The mean of weighted counts, from each simplex's probability or, where labels do not matter, mean f and φ."""
    n, total = len(query.frame.labels), np.zeros(query.size)
    for part, place in query.weights:
        sets = comb(n, part.dim + 1)
        if count and part.constant is not None:
            total[place] += part.constant * count(part.dim, part.boundary)
        elif sets:
            if part.support is None and sets > 4 * MAX_INDICATORS:
                raise TooLargeError(
                    f"there are {sets:,} sets of {part.dim + 1} vertices, too many to sum over"
                )
            rows = subsets(n, part.dim + 1) if part.support is None else part.support
            if count:
                total[place] += part.of(rows).sum(axis=0) * count(part.dim, part.boundary) / sets
            elif marginals:
                total[place] += marginals(rows, part.boundary) @ part.of(rows)
    return total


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

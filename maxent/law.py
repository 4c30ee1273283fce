"""exp(−θ·x) / Z on a space: what every engine's law shares, and the exact engines' own."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from math import comb
from typing import Any

import numpy as np
import pandas as pd

from maxent.choice import METHODS, exact_or_refuse
from maxent.engine import Engine, Face, Sampler
from maxent.exact.routes import census
from maxent.independent.layer import is_independent
from maxent.phases import split_phases
from maxent.space import Space
from maxent.taper import Taper
from observables.complex import Complex
from observables.counts import f, phi
from observables.errors import InputError, TooLargeError, one_of
from observables.indicators import MAX_INDICATORS
from observables.model import Model
from observables.rows import subsets
from solvers.errors import ConvergenceError


class Law(ABC):
    """θ on a face of the hull; the face is empty off the boundary."""

    def __init__(
        self, space: Space, model: Model, theta: np.ndarray, face: Face = (), taper: Taper | None = None
    ) -> None:
        self.space, self.model, self.theta, self.face, self.taper = space, model, theta, face, taper

    @property
    @abstractmethod
    def log_z(self) -> float: ...

    @property
    @abstractmethod
    def own_mean(self) -> np.ndarray:
        """The mean of the model's own statistics."""

    @abstractmethod
    def _own_draws(self, count: int, rng: np.random.Generator) -> list[Complex]: ...

    @property
    def innermost(self) -> "Law":
        """The same distribution as its engine holds it, with vertices tied and covariates standardised."""
        return self

    @property
    def mean_penalty(self) -> float:
        """The mean of the taper."""
        return 0.0

    @property
    def penalty_error(self) -> float:
        return 0.0

    @property
    def entropy(self) -> float:
        return float(self.log_z + self.theta @ self.own_mean + self.mean_penalty)

    @property
    def error(self) -> dict[str, float]:
        return {"log_z": 0.0, "entropy": 0.0}

    @property
    def phases(self) -> tuple[np.ndarray, np.ndarray]:
        """The weight and the means of each phase, sparsest first."""
        return np.ones(1), self.own_mean[None]

    def log_weight(self, x: np.ndarray) -> float:
        """−θ·x less the taper, or −inf off the face."""
        if not self.is_on_face(x):
            return -np.inf
        return float(-self.energy(x) - (self.taper.penalty(x) if self.taper else 0))

    def log_prob(self, x: np.ndarray) -> float:
        """ln P of a complex with these statistics. One above 0 would prove that chains have missed a phase."""
        found = self.log_weight(x) - self.log_z
        if found > 0 and (error := self.error["log_z"]) and found > 5 * error:
            raise ConvergenceError(
                f"the chains were only metastable: this complex alone is e^{found:.3g} times as likely as all that "
                "they visited, so this ensemble's θ, ln Z and draws cannot be trusted"
            )
        return min(found, 0.0)

    def energy(self, x: np.ndarray) -> float:
        return float(self.theta @ x)

    def is_on_face(self, x: np.ndarray, blur: np.ndarray | float = 0) -> bool:
        """Up to rounding, and to the `blur` that x already has."""
        return all(
            direction @ (x - self.own_mean) <= abs(direction) @ (1e-12 * (abs(x) + abs(self.own_mean)) + blur)
            for direction in self.face
        )

    def drawing_by(self, method: str | None) -> "Law":
        """The law that draws by this method; a perfect draw needs only θ."""
        one_of(method, "method", (*METHODS, "perfect"))
        return self._by_chains if method == "mcmc" else self

    @cached_property
    def _by_chains(self) -> "Law":
        from maxent.montecarlo.law import ChainLaw

        if any(np.count_nonzero(direction) > 1 for direction in self.face):
            raise InputError(
                "single moves need not connect this boundary law's face; draw it with the default method"
            )
        return ChainLaw(
            self.space, self.model, self.theta, [np.sign(direction) for direction in self.face], self.taper
        )

    def draws(self, count: int, rng: np.random.Generator, method: str | None) -> list[Complex]:
        if method == "perfect" and not (is_independent(self.space, self.model) and not self.taper):
            from maxent.montecarlo.perfect import perfect_draws

            return perfect_draws(self.space, self.model, self.theta, self.face, self.taper, count, rng)
        return self.drawing_by(method)._own_draws(count, rng)

    def quick_values(self, query: Model, count: int, rng: np.random.Generator) -> np.ndarray | None:
        """The query's values on draws, if they can be had without building complexes."""
        return None

    def own_columns(self, query: Model) -> np.ndarray | None:
        """Where the query's components stand in the model, if they all do."""
        own = dict(zip(self.model.terms, self.model.slices, strict=True))
        return (
            np.r_[tuple(own[term] for term in query.terms)]
            if all(term in own for term in query.terms)
            else None
        )

    def estimated_mean(self, query: Model) -> tuple[np.ndarray, np.ndarray]:
        """The mean and its Monte Carlo error. Raises TooLargeError where only fresh draws can tell."""
        return self.exact_mean(query), np.zeros(query.size)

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
        model, theta, face, taper = self.compact(after=query.size)
        family = exact_or_refuse(self.space, model + query, taper).family
        return family.on(face).log_z_and_mean(theta)[1][model.size :]

    def _count(self, dim: int, boundary: bool) -> float:
        return float(self.exact_mean(Model.of((phi if boundary else f)(dim), self.space.frame))[0])

    def distribution(self, query: Model) -> pd.Series:
        model, theta, face, taper = self.compact(after=query.size)
        table = census(self.space, model + query).tapered(taper)
        return tabulated(table.rows[:, model.size : -1], table.probabilities(theta, face), query)

    def compact(self, before: int = 0, after: int = 0) -> tuple[Model, np.ndarray, Face, Taper | None]:
        """The same law with few components, and its numbers padded for a model that measures other things too.

        A long weighted count becomes just θ·x and the face's directions.
        """
        model, vectors = self.model, [self.theta, *self.face]
        if model.size > 16 and model.linear and not self.taper:
            model, vectors = model.projected(vectors), list(np.eye(len(vectors)))
        theta, *face = (np.pad(vector, (before, after)) for vector in vectors)
        return model, theta, face, self.taper and self.taper.padded(before, after)


class ExactLaw(Law):
    def __init__(
        self,
        space: Space,
        model: Model,
        theta: np.ndarray,
        face: Face,
        engine: Engine,
        taper: Taper | None = None,
    ) -> None:
        super().__init__(space, model, theta, face, taper)
        self.engine = engine

    @cached_property
    def _totals(self) -> tuple[float, np.ndarray]:
        return self.engine.totals(self.theta, self.face)

    @property
    def log_z(self) -> float:
        return self._totals[0]

    @property
    def own_mean(self) -> np.ndarray:
        return self._totals[1]

    @property
    def mean_penalty(self) -> float:
        if self.taper is None:
            return 0.0
        variances = np.diag(self.engine.family.on(self.face).moments(self.theta).covariance)
        return float(self.taper.penalty(self.own_mean) + self.taper.tau @ variances)

    def exact_mean(self, query: Model) -> np.ndarray:
        columns = self.own_columns(query)
        return super().exact_mean(query) if columns is None else self.own_mean[columns]

    def __getstate__(self) -> dict[str, Any]:
        """The sampler holds caches that cannot travel to a worker; it is built again there."""
        return {name: value for name, value in vars(self).items() if name != "_sampler"}

    @cached_property
    def _sampler(self) -> Sampler:
        return self.engine.sampler(self.theta, self.face)

    def _own_draws(self, count: int, rng: np.random.Generator) -> list[Complex]:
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

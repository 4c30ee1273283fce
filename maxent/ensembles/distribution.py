"""What every ensemble of complexes can do."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from maxent import work
from maxent.engines.choice import methods
from maxent.engines.interface import Law
from maxent.ensembles.sums import exact_distribution, exact_mean
from maxent.spaces.space import Space
from maxent.workers import Rehearsal
from observables.complexes.complex import Complex
from observables.errors import InputError, TooLargeError, one_of, whole_number
from observables.terms.statistics import Statistics

T = TypeVar("T")

AVERAGED_DRAWS = 1000
"""How many draws stand in for a sum that cannot be done exactly."""
_BYTES_PER_RESULT, _BYTES_PER_COMPLEX = 128, 512  # what Python spends on even the smallest


class Distribution(ABC):
    """A probability distribution on a space of complexes."""

    space: Space

    @abstractmethod
    def _log_prob(self, c: Complex) -> float:
        """ln P of a member of the space."""

    @abstractmethod
    def _draws(self, count: int, rng: np.random.Generator, method: str | None) -> list[Complex]: ...

    @property
    @abstractmethod
    def entropy(self) -> float:
        """−Σ P ln P, in nats."""

    @property
    def error(self) -> dict[str, float]:
        """Monte Carlo standard errors of "entropy", and of "log_z" and so of `log_prob`; 0 where exact."""
        return {"log_z": 0.0, "entropy": 0.0}

    @property
    def law(self) -> Law:
        """The distribution as exp(−θ·x) / Z."""
        raise TooLargeError("this ensemble has no exact table; use simulate() to draw from it")

    def _exact_mean(self, query: Statistics) -> np.ndarray:
        return exact_mean(self.law, query)

    def _estimated_mean(self, query: Statistics) -> tuple[np.ndarray, np.ndarray]:
        return self._exact_mean(query), np.zeros(query.size)

    def _values(
        self, query: Statistics, count: int, rng: np.random.Generator, method: str | None
    ) -> np.ndarray:
        return np.reshape(self.each_draw(query.value, count, rng, method), (count, query.size))

    def _table(
        self, query: Statistics, count: int, rng: np.random.Generator, method: str | None
    ) -> np.ndarray:
        """The query's values on `count` draws, if there is room for them."""
        one_of(method, "method", [*methods(), "perfect"])
        work.require_room(count, 8 * query.size)
        return self._values(query, count, rng, method)

    def _bytes(self, c: Complex) -> int:
        """The memory that a draw takes, beyond the skeleton that all share."""
        own = c.facet_layers() if self.space.margins else c.layers()[self.space.fixed_dim + 1 :]
        return _BYTES_PER_COMPLEX + sum(rows.nbytes for rows in own)

    def each_draw(
        self,
        function: Callable[[Complex], T],
        count: int,
        rng: np.random.Generator,
        method: str | None = None,
        bytes_kept: Callable[[Complex], int] = lambda _: 0,
    ) -> list[T]:
        """function(draw) for `count` draws. They come in blocks with their own seeds, so workers do not matter."""

        def block(share: tuple[int, np.random.Generator]) -> list[T]:
            return [function(c) for c in self._draws(*share, method)]

        work.require_room(count, _BYTES_PER_RESULT)
        most = 10**7 // (self.space.margins.degrees.sum() if self.space.margins else self.space.n**2)
        size = max(min(-(-count // 8), most), 1 if self.space.n > 1000 else 8)
        if count > size:  # a trial does the tables and burn-in once, before work is shared
            work.require_room(count, bytes_kept(self._draws(1, np.random.default_rng(0), method)[0]))
        sizes = [len(range(count)[part]) for part in work.slices(count, size)]
        shares = list(zip(sizes, rng.spawn(len(sizes)), strict=True))
        few = -(-size // 16)  # a whole block is too much to time while the workers wait
        rehearsal = Rehearsal((few, np.random.default_rng(0)), few / size) if size >= 8 else None
        blocks = work.parallel(block, shares, "Drawing", light=self.space.n < 30, cost=rehearsal)
        return [each for done in blocks for each in done]

    def log_prob(self, c: Complex) -> float:
        """ln P(c); −inf for a complex on the space's vertices that is not a member."""
        if stranger := self.space.stranger(c):
            raise InputError(
                f"{stranger}. Rename the complex's with c.relabel, or build the space on its labels"
            )
        return self._log_prob(self.space.adopt(c)) if c in self.space else -np.inf

    def prob(self, c: Complex) -> float:
        if self.space.is_uncounted and c in self.space:
            raise TooLargeError(
                "this space cannot be counted, so probabilities are unknown; log_prob is relative to the uniform law"
            )
        return float(np.exp(self.log_prob(c)))

    def mean(self, terms: Any, count: int = AVERAGED_DRAWS, seed: work.Seed = 0) -> pd.Series:
        """The expected value of each component of the terms.

        It is exact where it can be. Otherwise it averages a chain, or `count` draws, and `attrs["error"]` has the
        standard errors.
        """
        query = Statistics.of(terms, self.space.frame)
        count, rng = whole_number(count, "count", 2), work.generator(seed)
        try:
            means, errors = self._estimated_mean(query)
        except TooLargeError:
            values = self._table(query, count, rng, None)
            means, errors = values.mean(axis=0), values.std(axis=0, ddof=1) / np.sqrt(count)
        mean = query.series(means)
        if errors.any():
            mean.attrs["error"] = query.series(errors).to_dict()
        return mean

    def distribution(self, terms: Any) -> pd.Series:
        """The exact probability of each value of a term, or of each combination for several."""
        return exact_distribution(self.law, Statistics.of(terms, self.space.frame))

    def sample(
        self,
        count: int = 1,
        seed: work.Seed = None,
        *,
        method: str | None = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> list[Complex]:
        """`count` draws."""
        one_of(method, "method", [*methods(), "perfect"])
        with work.settings(n_jobs, progress):
            return self.each_draw(
                lambda c: c, whole_number(count, "count"), work.generator(seed), method, self._bytes
            )

    def simulate(
        self,
        terms: Any,
        count: int = 1000,
        seed: work.Seed = None,
        *,
        method: str | None = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> pd.DataFrame:
        """The terms' values on `count` draws, a row each."""
        query = Statistics.of(terms, self.space.frame)
        with work.settings(n_jobs, progress):
            values = self._table(query, whole_number(count, "count"), work.generator(seed), method)
        return pd.DataFrame(values, columns=query.names)


def described(phases: pd.DataFrame, descriptions: list[str]) -> pd.DataFrame:
    return phases.assign(description=descriptions) if len(phases) > 1 else phases

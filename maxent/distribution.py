"""What every ensemble of complexes can do."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import pandas as pd

from maxent import work
from maxent.space import Space
from observables.complex import Complex
from observables.errors import whole_number
from observables.model import Model


class Distribution(ABC):
    """A probability distribution on a space of complexes."""

    space: Space

    @abstractmethod
    def _log_prob(self, c: Complex) -> float:
        """ln P of a member of the space."""

    @abstractmethod
    def _draws(self, count: int, rng: np.random.Generator, method: str | None) -> list[Complex]: ...

    @abstractmethod
    def _mean(self, query: Model) -> np.ndarray: ...

    @property
    @abstractmethod
    def entropy(self) -> float:
        """−Σ P ln P, in nats."""

    def log_prob(self, c: Complex) -> float:
        """ln P(c); −inf for a complex outside the space."""
        return self._log_prob(self.space.adopt(c)) if c in self.space else -np.inf

    def prob(self, c: Complex) -> float:
        return float(np.exp(self.log_prob(c)))

    def mean(self, terms: Any) -> pd.Series:
        """The expected value of each component of the terms."""
        query = Model.of(terms, self.space.frame)
        return query.series(self._mean(query))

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
        with work.settings(n_jobs, progress):
            return self._draws(count, work.generator(seed), method) if whole_number(count, "count") else []

    def simulate(self, terms: Any, count: int = 1000, seed: work.Seed = None, **options: Any) -> pd.DataFrame:
        """The terms' values on `count` draws, a row each. The options are those of `sample`."""
        query = Model.of(terms, self.space.frame)
        values = [query.value(c) for c in self.sample(count, seed, **options)]
        return pd.DataFrame(np.reshape(values, (count, query.size)), columns=query.names)

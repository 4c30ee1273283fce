"""Sums over a table: the distinct rows of statistics, and how many complexes have each."""

import copy
from abc import abstractmethod
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from maxent.engines.summed import Draws, Sums
from maxent.models.model import Face, Model
from solvers.families.family import Family


class Census(Sums):
    """`rows` has the model's components, then the edge count."""

    rows: np.ndarray
    counts: np.ndarray

    @abstractmethod
    def weighted_sampler(self, weights: np.ndarray) -> Draws:
        """Draws in which each complex has the weight of its row."""

    @cached_property
    def family(self) -> Family:  # type: ignore[override]
        from solvers.families.table import Table

        return Table(self.rows[:, :-1], self.log_counts)

    @cached_property
    def log_counts(self) -> np.ndarray:
        return np.log(self.counts)

    def weighted(self, model: Model) -> "Census":
        """The same table, with what H has besides θ·x folded into its counts."""
        if model.is_linear:
            return self
        other = copy.copy(self)
        other.log_counts = self.log_counts - model.penalty(self.rows[:, :-1])
        vars(other).pop("family", None)
        return other

    def probabilities(self, theta: np.ndarray, face: Face) -> np.ndarray:
        """The probability of each row."""
        return np.exp(self.log_probabilities(theta, face))

    def log_probabilities(self, theta: np.ndarray, face: Face) -> np.ndarray:
        from solvers.families.table import minimisers

        rows, kept = self.rows[:, :-1], np.arange(len(self.rows))
        for direction in face:
            kept = kept[minimisers(rows[kept], direction)]
        log_weights = np.full(len(rows), -np.inf)
        log_weights[kept] = (self.log_counts - rows @ theta)[kept]
        return log_weights - logsumexp(log_weights)

    def sampler(self, theta: np.ndarray, face: Face) -> Draws:
        return self.weighted_sampler(self.probabilities(theta, face) / self.counts)

    def by_edges(self, theta: np.ndarray, face: Face) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return profile(self.rows[:, -1], self.probabilities(theta, face), self.rows[:, :-1])


def profile(
    edges: np.ndarray, chances: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`Sums.by_edges` from states with these edge counts, probabilities and statistics."""
    which, values = pd.factorize(edges, sort=True)
    shares = np.array([np.bincount(which, chances * column) for column in rows.T])
    return values, np.bincount(which, chances), shares.T

"""An engine that holds a table: the distinct rows of statistics, and how many complexes have each."""

import copy
from abc import abstractmethod
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from maxent.engine import Engine, Face, Sampler
from maxent.taper import Taper
from observables.compiled import kernel, mix
from solvers.family import Family


class Census(Engine):
    """`rows` has the model's components, then the edge count."""

    rows: np.ndarray
    counts: np.ndarray

    @abstractmethod
    def weighted_sampler(self, weights: np.ndarray) -> Sampler:
        """Draws in which each complex has the weight of its row."""

    @cached_property
    def family(self) -> Family:  # type: ignore[override]
        from solvers.table import Table

        return Table(self.rows[:, :-1], self.log_counts)

    @cached_property
    def log_counts(self) -> np.ndarray:
        return np.log(self.counts)

    def tapered(self, taper: Taper | None) -> "Census":
        """The same table with the taper folded into its counts."""
        if taper is None:
            return self
        other = copy.copy(self)
        other.log_counts = self.log_counts - taper.penalty(self.rows[:, :-1])
        vars(other).pop("family", None)
        return other

    def probabilities(self, theta: np.ndarray, face: Face) -> np.ndarray:
        """The probability of each row."""
        return np.exp(self.log_probabilities(theta, face))

    def log_probabilities(self, theta: np.ndarray, face: Face) -> np.ndarray:
        from solvers.table import minimisers

        rows, kept = self.rows[:, :-1], np.arange(len(self.rows))
        for direction in face:
            kept = kept[minimisers(rows[kept], direction)]
        log_weights = np.full(len(rows), -np.inf)
        log_weights[kept] = (self.log_counts - rows @ theta)[kept]
        return log_weights - logsumexp(log_weights)

    def sampler(self, theta: np.ndarray, face: Face) -> Sampler:
        return self.weighted_sampler(self.probabilities(theta, face) / self.counts)

    def by_edges(self, theta: np.ndarray, face: Face) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return profile(self.rows[:, -1], self.probabilities(theta, face), self.rows[:, :-1])


def profile(
    edges: np.ndarray, chances: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`Engine.by_edges` from states with these edge counts, probabilities and statistics."""
    which, values = pd.factorize(edges, sort=True)
    shares = np.array([np.bincount(which, chances * column) for column in rows.T])
    return values, np.bincount(which, chances), shares.T


@kernel
def fingerprints(columns: np.ndarray) -> np.ndarray:
    """A 64-bit hash of each row of statistics, from a (components, rows) array."""
    hashes = np.zeros(columns.shape[1], np.uint64)
    for column in columns:
        bits = (column + 0.0).view(np.uint64)  # adding 0 turns -0.0 into 0.0
        for i in range(len(hashes)):
            hashes[i] = mix(hashes[i] + np.uint64(0x9E3779B97F4A7C15)) ^ mix(bits[i])
    return hashes


def merged(hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A number for each hash, equal for equal ones; and one position for each number."""
    which, distinct = pd.factorize(hashes)
    examples = np.empty(len(distinct), np.int64)
    examples[which] = np.arange(len(which))
    return which, examples

"""Vertices that a model cannot tell apart. Shuffling them changes no probability, so chains need not do it."""

from functools import cached_property

import numpy as np
from scipy.special import gammaln

from maxent.spaces.space import Space
from observables.complexes.labels import joint_codes
from observables.complexes.rows import VERTEX, unique_rows
from observables.terms.statistics import Statistics


class Symmetry:
    def __init__(self, space: Space, stats: Statistics) -> None:
        n = len(stats.frame.labels)
        self.types = _types(stats) if space.symmetric and space.n == n else None
        """For each term that sees labels, a number per vertex; None if any two vertices may differ."""
        self.classes = np.arange(n) if self.types is None else joint_codes([np.zeros(n, int), *self.types])

    @cached_property
    def marks(self) -> np.ndarray:
        """A number per vertex that is equal just within a class."""
        return 1 + np.random.default_rng(0).random(len(self.classes))[self.classes]

    @cached_property
    def _members(self) -> np.ndarray:
        return np.argsort(self.classes, kind="stable")

    def shuffled(self, layers: list[np.ndarray], rng: np.random.Generator) -> list[np.ndarray]:
        if self.types is None:
            return layers
        new = np.empty(len(self.classes), VERTEX)
        new[self._members] = np.argsort(self.classes + rng.random(len(new)) / 2)
        return [unique_rows(np.sort(new[rows], axis=1), len(new)) for rows in layers]

    def log_arrangements(self, roles: np.ndarray) -> float:
        """ln of the number of ways to deal out these roles, one per vertex, by shuffling."""
        cells = np.unique(self.classes * (roles.max() + 1) + roles, return_counts=True)[1]
        return float(gammaln(np.bincount(self.classes) + 1).sum() - gammaln(cells + 1).sum())


def _types(stats: Statistics) -> list[np.ndarray] | None:
    found, n = [], len(stats.frame.labels)
    for statistic in stats.by_term:
        if statistic.symmetric:
            continue
        if statistic.weights is None:
            return None
        for part in statistic.weights:
            if part.types is not None:
                found.append(part.types)
            elif part.support is not None:
                found.append(np.where(np.isin(np.arange(n), part.support), np.arange(n), -1))
            elif part.constant is None:
                return None
    return found

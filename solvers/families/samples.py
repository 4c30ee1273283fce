"""Draws from each phase of a space, as the family of steps away from the θ that they were drawn at."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from solvers.diagnostics import mean_variance
from solvers.families.family import Pooled
from solvers.families.table import Table


class Sample(NamedTuple):
    """Draws from one phase, shaped (chains, draws, statistics). ln Z matters only between phases."""

    statistics: np.ndarray
    log_z: float = 0.0
    log_z_error: float = 0.0

    @property
    def rows(self) -> np.ndarray:
        return self.statistics.reshape(-1, self.statistics.shape[-1])


@dataclass(frozen=True)
class Mixture:
    """Every phase of one sample space at one θ, and how many independent copies of it are observed."""

    samples: Sequence[Sample]
    copies: float = 1

    @property
    def log_weights(self) -> np.ndarray:
        log_z = np.array([sample.log_z for sample in self.samples])
        return log_z - logsumexp(log_z)

    @property
    def mean(self) -> np.ndarray:
        return np.exp(self.log_weights) @ [sample.rows.mean(axis=0) for sample in self.samples]

    def table(self) -> Table:
        """The family of steps away from the sampled θ."""
        counts = [
            np.full(len(each.rows), own - np.log(len(each.rows)))
            for each, own in zip(self.samples, self.log_weights, strict=True)
        ]
        return Table(np.concatenate([sample.rows for sample in self.samples]), np.concatenate(counts))

    def chances(self, step: np.ndarray) -> list[np.ndarray]:
        """The weight of each draw after a step, by phase."""
        table = self.table()
        ends = np.cumsum([len(sample.rows) for sample in self.samples])
        return np.split(softmax(table.log_counts - table.rows @ step), ends[:-1])

    def can_reach(self, step: np.ndarray) -> bool:
        """Whether the draws, reweighted by a step, still count about equally."""
        return all(
            own.sum() ** 2 > 0.4 * len(own) * (own @ own) for own in self.chances(step) if own.sum() > 1e-30
        )

    def variance(self, step: np.ndarray, transform: np.ndarray) -> np.ndarray:
        """The Monte Carlo variance of each column of (mean x after a step) @ transform, times `copies`."""
        chances = self.chances(step)
        mean = sum(own @ sample.rows for own, sample in zip(chances, self.samples, strict=True))
        total = np.zeros(transform.shape[1])
        for own, sample in zip(chances, self.samples, strict=True):
            influence = (len(own) * own[:, None] * (sample.rows - mean)) @ transform
            total += mean_variance(influence.reshape(*sample.statistics.shape[:2], -1))
            total += (sample.log_z_error * influence.mean(axis=0)) ** 2
        return self.copies**2 * total


def total_mean(mixtures: Sequence[Mixture]) -> np.ndarray:
    return np.dot([each.copies for each in mixtures], [each.mean for each in mixtures])


def pooled_table(mixtures: Sequence[Mixture]) -> Pooled:
    return Pooled([each.table() for each in mixtures], [each.copies for each in mixtures])

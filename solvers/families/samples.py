"""Draws from each phase of a space, as the family of steps away from the θ that they were drawn at."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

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
    log_weights: Any = None
    """By draw, if they come from another law; −inf for one that is outside the sample space."""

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
        return np.concatenate(self.chances(np.zeros(self._rows.shape[1]))) @ self._rows

    @cached_property
    def _rows(self) -> np.ndarray:
        return np.concatenate([sample.rows for sample in self.samples])

    @cached_property
    def _log_counts(self) -> np.ndarray:
        own = [
            np.zeros(len(each.rows)) if each.log_weights is None else each.log_weights.ravel()
            for each in self.samples
        ]
        return np.concatenate(
            [
                each - np.logaddexp.reduce(each) + total
                for each, total in zip(own, self.log_weights, strict=True)
            ]
        )

    def table(self) -> Table:
        """The family of steps away from the sampled θ."""
        kept = self._log_counts > -np.inf
        return Table(self._rows[kept], self._log_counts[kept])

    def chances(self, step: np.ndarray) -> list[np.ndarray]:
        """The weight of each draw after a step, by phase."""
        ends = np.cumsum([len(sample.rows) for sample in self.samples])
        return np.split(softmax(self._log_counts - self._rows @ step), ends[:-1])

    def can_reach(self, step: np.ndarray) -> bool:
        """Whether a step keeps a fair share of the draws' effective size, which for weighted ones may be enough."""

        def size(chances: np.ndarray) -> float:
            return chances.sum() ** 2 / (chances @ chances)

        return all(
            size(own) > (0.4 if sample.log_weights is None else 0.04) * len(own)
            for own, sample in zip(self.chances(step), self.samples, strict=True)
            if own.sum() > 1e-30
        )

    def influences(self, step: np.ndarray) -> list[np.ndarray]:
        """By phase, what each draw adds to the error of the mean after a step."""
        chances = self.chances(step)
        mean = np.concatenate(chances) @ self._rows
        flat = np.ptp(self.table().rows, axis=0) <= 1e-10 * abs(mean)
        return [
            (len(own) * own[:, None] * (sample.rows - mean) * ~flat).reshape(sample.statistics.shape)
            for own, sample in zip(chances, self.samples, strict=True)
        ]

    def variance(self, step: np.ndarray, transform: np.ndarray) -> np.ndarray:
        """The Monte Carlo variance of each column of (mean x after a step) @ transform, times `copies`."""
        total = np.zeros(transform.shape[1])
        for own, sample in zip(self.influences(step), self.samples, strict=True):
            influence = own @ transform
            total += mean_variance(influence) + (sample.log_z_error * influence.mean(axis=(0, 1))) ** 2
        return self.copies**2 * total


def total_mean(mixtures: Sequence[Mixture]) -> np.ndarray:
    return np.dot([each.copies for each in mixtures], [each.mean for each in mixtures])


def pooled_table(mixtures: Sequence[Mixture]) -> Pooled:
    return Pooled([each.table() for each in mixtures], [each.copies for each in mixtures])

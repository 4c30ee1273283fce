"""Independent yes-or-no choices as a family for the solver."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import expit

from maxent.exact.census import merged
from solvers.family import FACE_TOLERANCE, Family, Moments


class Logistic(Family):
    """x = offset + Σ weights[i] · (how many of `trials[i]` candidates are filled)."""

    def __init__(self, weights: sparse.csr_array, trials: np.ndarray, offset: np.ndarray) -> None:
        self.weights, self.trials, self.offset, self.size = weights, trials, offset, len(offset)

    @classmethod
    def merged(cls, weights: sparse.csr_array, trials: np.ndarray, offset: np.ndarray) -> Logistic:
        """With equal rows as one, where there are few enough components for that to be likely."""
        if weights.shape[1] > 64 or weights.shape[0] < 64:
            return cls(weights, trials, offset)
        which, examples = merged(weights @ np.random.default_rng(0).random(weights.shape[1]))
        return cls(weights[examples], np.bincount(which, trials).astype(float), offset)

    def pooled(self, parts: Sequence[Family], copies: Sequence[float]) -> Family:
        alike = [part for part in parts if isinstance(part, Logistic)]
        return Logistic.stacked(alike, copies) if len(alike) == len(parts) else super().pooled(parts, copies)

    @staticmethod
    def stacked(alike: Sequence[Logistic], copies: Sequence[float]) -> Logistic:
        trials = np.concatenate([times * part.trials for part, times in zip(alike, copies, strict=True)])
        offset = np.dot(copies, [part.offset for part in alike])
        return Logistic(sparse.vstack([part.weights for part in alike], "csr"), trials, offset)

    def log_z_and_mean(self, theta: np.ndarray) -> tuple[float, np.ndarray]:
        energy = self.weights @ theta
        log_z = self.trials @ np.logaddexp(0, -energy) - theta @ self.offset
        return float(log_z), self.offset + (self.trials * expit(-energy)) @ self.weights

    def moments(self, theta: np.ndarray) -> Moments:
        energy = self.weights @ theta
        variances = self.trials * expit(energy) * expit(-energy)
        covariance = (self.weights.T @ (self.weights * variances[:, None])).toarray()
        log_z, mean = self.log_z_and_mean(theta)
        return Moments(np.array(log_z), mean, covariance)

    def lowest(self, direction: np.ndarray) -> np.ndarray:
        return self.offset + (self.trials * (leaning(self.weights, direction) < 0)) @ self.weights

    def restrict(self, direction: np.ndarray) -> Logistic:
        level = leaning(self.weights, direction) == 0
        return Logistic(self.weights[level], self.trials[level], self.lowest(direction))

    @cached_property
    def spread(self) -> tuple[np.ndarray, np.ndarray]:
        centre = self.offset + self.trials / 2 @ self.weights
        return centre, (self.weights.T @ self.weights).toarray()

    @cached_property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        low, high = self.weights.minimum(0), self.weights.maximum(0)
        return self.offset + self.trials @ low, self.offset + self.trials @ high


def leaning(weights: sparse.csr_array, direction: np.ndarray) -> np.ndarray:
    """The sign of direction·w for each row, with rounding taken as 0."""
    heights = weights @ direction
    return np.sign(heights) * (abs(heights) > FACE_TOLERANCE * (abs(weights) @ abs(direction)))

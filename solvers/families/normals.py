"""A sample taken as normal, which reaches further than reweighting does."""

from __future__ import annotations

import numpy as np
from scipy.special import softmax

from solvers.families.family import Family, Moments
from solvers.families.samples import Mixture


class Normals(Family):
    """A mixture of normal phases, whose variances are raised by `damping`."""

    def __init__(self, mixture: Mixture, target: np.ndarray, damping: np.ndarray) -> None:
        rows, self.size = [sample.rows for sample in mixture.samples], len(target)
        self.log_weights, self.means = mixture.log_weights, np.array([each.mean(axis=0) for each in rows])
        self.sampled = np.array([np.atleast_2d(np.cov(each.T)) for each in rows])
        self.covariances = self.sampled + np.diag(damping)
        self.sizes = np.array([abs(each).mean(axis=0) for each in rows]) + 1e-300
        reach = 1e3 * (abs(self.means).max(axis=0) + abs(target) + 1e-6)
        self.bounds = (-reach, reach)

    def _exponents(self, theta: np.ndarray) -> np.ndarray:
        return self.log_weights - self.means @ theta + self.covariances @ theta @ theta / 2

    def weights(self, theta: np.ndarray) -> np.ndarray:
        return softmax(self._exponents(theta))

    def moments(self, theta: np.ndarray) -> Moments:
        weights, means = self.weights(theta), self.means - self.covariances @ theta
        centred = means - weights @ means
        covariance = np.tensordot(weights, self.covariances, 1) + centred.T * weights @ centred
        return Moments(np.logaddexp.reduce(self._exponents(theta)), weights @ means, covariance)

    @property
    def least_entropy(self) -> float:
        return -np.inf

    def lowest(self, direction: np.ndarray) -> np.ndarray:
        raise ValueError("a normal distribution has no lowest state")

    def restrict(self, direction: np.ndarray) -> Normals:
        raise ValueError("a normal distribution has no faces")

"""ln Z near one θ, from phases that are each taken as normal and from bounds that stand for phases not yet sampled."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from solvers.families.samples import Mixture
from solvers.newton import inverse

_TRUSTED = 1.0  # the most that a step may move a phase's mean, beside its size
_LONGEST, _LONGEST_SHARE = 2.0, 0.15  # of a step: outright, or beside θ where that is large
_RIDGE = 0.02  # a variance that every statistic is given, beside its size up to 1, so that no step is endless


class Bound(NamedTuple):
    """ln Z ≥ entropy − θ·mean, at every θ."""

    entropy: float
    mean: np.ndarray


class Blend:
    """Its parts are the mixture's phases, then the bounds."""

    def __init__(self, mixture: Mixture, bounds: Sequence[Bound], theta: np.ndarray) -> None:
        size, samples, self.copies = len(theta), mixture.samples, mixture.copies
        self.means = np.reshape(
            [*(each.rows.mean(axis=0) for each in samples), *(each.mean for each in bounds)], (-1, size)
        )
        self.at_theta = np.array(
            [*(each.log_z for each in samples), *(each.entropy - theta @ each.mean for each in bounds)]
        )
        self.longest = max(_LONGEST, _LONGEST_SHARE * abs(theta).max())
        self.covariances = np.reshape([np.cov(each.rows.T) for each in samples], (-1, size, size))

    def _parts(self, step: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each part's ln Z and mean after a step."""
        shifts = np.zeros_like(self.means)
        shifts[: len(self.covariances)] = self.covariances @ step
        return self.at_theta - (self.means - shifts / 2) @ step, self.means - shifts

    def log_z(self, step: np.ndarray, heat: float = 1) -> float:
        """With `heat` above 1, the parts are blended more smoothly than they really are."""
        return float(heat * logsumexp(self._parts(step)[0] / heat)) if len(self.means) else -np.inf

    def weights(self, step: np.ndarray, heat: float = 1) -> np.ndarray:
        return softmax(self._parts(step)[0] / heat)

    def moments(self, step: np.ndarray, heat: float) -> tuple[np.ndarray, np.ndarray]:
        weights, means = self.weights(step, heat), self._parts(step)[1]
        centred = means - weights @ means
        within = np.tensordot(weights[: len(self.covariances)], self.covariances, 1)
        return weights @ means, within + centred.T * weights @ centred / heat

    def _felt(self, step: np.ndarray) -> np.ndarray:
        """The shift in the mean of each phase that has weight at either end."""
        if not len(self.covariances):
            return self.covariances @ step
        relevant = np.maximum(self.weights(step), self.weights(0 * step))[: len(self.covariances)] > 1e-30
        return self.covariances @ step * relevant[:, None]

    def reach(self, step: np.ndarray) -> float:
        """The step's length in standard deviations."""
        return float(np.sqrt(abs(self._felt(step) @ step).max(initial=0)))

    def limit(self, step: np.ndarray) -> float:
        """The share of the step over which the phases can be taken as normal."""
        sizes = abs(self.means[: len(self.covariances)]) + 1
        longest = abs(step).max() / self.longest if len(self.covariances) else 0
        return 1 / max((abs(self._felt(step)) / sizes).max(initial=0) / _TRUSTED, longest, 1)


def blended_step(
    blends: Sequence[Blend], target: np.ndarray, centre: np.ndarray, free: np.ndarray
) -> np.ndarray:
    """The step in the `free` components that minimises ln Z + θ·target, near `centre`. The blend cools on the way."""
    copies, step = [each.copies for each in blends], centre.copy()
    sampled = all(len(each.covariances) for each in blends)
    loose = (_LONGEST / blends[0].longest) ** 2
    ridge = (
        np.maximum(loose * _RIDGE * np.minimum(abs(target), 1), 1e-12)
        if sampled
        else (abs(target) + 1e-6) / 4
    )

    def objective(step: np.ndarray, heat: float) -> float:
        return (
            np.dot(copies, [each.log_z(step, heat) for each in blends])
            + step @ target
            + ridge @ (step - centre) ** 2 / 2
        )

    hottest = max(np.ptp(each.at_theta) + abs(each.means).max() for each in blends)
    for heat in [*(4.0 ** np.arange(np.ceil(np.log(hottest + 1) / np.log(4)), 0, -1)), 1]:
        for _ in range(60):
            mean, covariance = (
                np.tensordot(copies, each, 1)
                for each in zip(*(each.moments(step, heat) for each in blends), strict=True)
            )
            slope = target - mean + ridge * (step - centre)
            move = -inverse(covariance * np.outer(free, free) + np.diag(ridge)) @ (slope * free)
            if (fall := -slope @ move) < (1e-7 if heat == 1 else 1e-3 * heat / hottest**0.5):
                break
            before, share = objective(step, heat), 1.0
            while objective(step + share * move, heat) > before - share * fall / 4 and share > 1e-12:
                share /= 2
            step = step + share * move
    return step

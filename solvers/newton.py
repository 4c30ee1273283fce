"""Safeguarded Newton's method on ln Z(θ) + θ·x̄, for a batch of targets at once."""

from dataclasses import dataclass

import numpy as np

from solvers.families.family import Family

MAX_ITERATIONS = 400
TOLERANCE = 1e-10
"""Every mean must match its target to this relative error. Rounding usually allows 1e-14."""

_ROUNDING = 1e-14
_TINY = 1e-300


@dataclass
class Iterate:
    """One θ per target with its moments. Only the free components are held."""

    theta: np.ndarray
    log_z: np.ndarray
    mean: np.ndarray
    covariance: np.ndarray

    def __getitem__(self, which: np.ndarray) -> "Iterate":
        return Iterate(*(array[which] for array in vars(self).values()))

    def __setitem__(self, which: np.ndarray, other: "Iterate") -> None:
        for mine, theirs in zip(vars(self).values(), vars(other).values(), strict=True):
            mine[which] = theirs


def inverse(covariance: np.ndarray) -> np.ndarray:
    """The inverse, by way of the correlation matrix so that no statistic's scale matters."""
    sd, correlation = _standardised(covariance)
    # Elimination keeps a correlation of 1e-30 accurate, where eigenvectors would bury it in rounding.
    return np.linalg.inv(correlation) / sd[..., :, None] / sd[..., None, :]


def inverse_root(covariance: np.ndarray) -> np.ndarray:
    """S with S Sᵀ the inverse of the covariance."""
    sd, correlation = _standardised(covariance)
    values, vectors = np.linalg.eigh(correlation)
    return vectors / sd[..., :, None] / np.sqrt(np.maximum(values, 1e-16))[..., None, :]


def _standardised(covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Standard deviations, and correlations with just enough added on the diagonal to be invertible."""
    sd = np.sqrt(np.maximum(np.diagonal(covariance, axis1=-2, axis2=-1), 1e-280))
    correlation = covariance / sd[..., :, None] / sd[..., None, :]
    return sd, np.where(np.eye(sd.shape[-1], dtype=bool), 1 + _ROUNDING, correlation.clip(-1, 1))


class Newton:
    """The problem on the `free` components of a family; the others keep θ = 0."""

    def __init__(self, family: Family, free: np.ndarray) -> None:
        self.family, self.free = family, free
        self.low, self.high = (bound[free] for bound in family.bounds)
        self.range = self.high - self.low

    def at(self, theta: np.ndarray) -> Iterate:
        full = np.zeros((len(theta), self.family.size))
        full[:, self.free] = theta
        log_z, mean, covariance = self.family.many_moments(full)
        return Iterate(theta, log_z, mean[:, self.free], covariance.take(self.free, 1).take(self.free, 2))

    def scale(self, point: Iterate, targets: np.ndarray) -> np.ndarray:
        """What each mean's error is measured against: its target, unless the sum cancels."""
        sd = np.sqrt(np.diagonal(point.covariance, axis1=1, axis2=2))
        return np.maximum(abs(targets) + sd * ((self.low < 0) & (self.high > 0)), _TINY)

    def error(self, point: Iterate, targets: np.ndarray) -> np.ndarray:
        return (abs(point.mean - targets) / self.scale(point, targets)).max(axis=1, initial=0)

    def is_interior(self, point: Iterate, targets: np.ndarray) -> np.ndarray:
        """Whether the targets provably lie inside the hull.

        If the next step changes no state's log-weight by as much as 1, a positive reweighting meets the
        target exactly. On a face the step never shrinks, even once the means match to rounding.
        """
        doubt = abs(point.mean - targets) + 100 * _ROUNDING * self.scale(point, targets)
        reach = np.einsum("bij,bj,i->b", abs(inverse(point.covariance)), doubt, self.range)
        return (self.error(point, targets) <= TOLERANCE) & (reach < 0.5)

    def run(self, targets: np.ndarray, start: np.ndarray) -> tuple[Iterate, np.ndarray]:
        """Iterate until each target is met, stalls or proves infeasible. Also returns the step counts."""
        state = self.at(start.copy())
        radius = np.full(len(targets), 30.0)  # the most that a step may change any log-weight
        cautious = np.zeros(len(targets), bool)
        iterations = np.zeros(len(targets), int)
        floor = self.family.least_entropy - 1e-3
        active = np.flatnonzero(self.error(state, targets) > _ROUNDING)
        while len(active) and iterations.max() < MAX_ITERATIONS:
            point, target = state[active], targets[active]
            step = self._step(point, target, cautious[active])
            reach = np.maximum(abs(step) @ self.range, _TINY)
            step *= np.minimum(1, radius[active] / reach)[:, None]
            reach = np.minimum(reach, radius[active])
            trial = self.at(point.theta + step)
            better, resolved = self._judge(point, trial, target)
            state[active[better]] = trial[better]
            radius[active] = np.where(better, np.maximum(radius[active], 2 * reach), reach / 3)
            cautious[active] = ~better & resolved
            iterations[active] += 1
            before, after = self.error(point, target), self.error(trial, target)
            met = (better & (after <= _ROUNDING)) | ((before <= TOLERANCE / 10) & (after > before / 2))
            hopeless = (radius[active] < 1e-13) | (trial.log_z + (trial.theta * target).sum(axis=1) < floor)
            active = active[~(met | hopeless)]
        return state, iterations

    def _logit_gap(self, point: Iterate, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """logit(mean) − logit(target) within each statistic's range, and its slope in the mean."""
        above = np.maximum(point.mean - self.low, _TINY + 1e-16 * abs(self.low))
        below = np.maximum(self.high - point.mean, _TINY + 1e-16 * abs(self.high))
        slope = 1 / above + 1 / below
        gap = np.log(above) - np.log(targets - self.low) - np.log(below) + np.log(self.high - targets)
        return np.where(abs(gap) < 1e-6, (point.mean - targets) * slope, gap), slope

    def _step(self, point: Iterate, targets: np.ndarray, cautious: np.ndarray) -> np.ndarray:
        """Newton's step on the logits, which reaches a target of 1e-27 in a few steps rather than 60.

        Where that would climb, or has just failed, the plain step on the means always descends.
        """
        gap, slope = self._logit_gap(point, targets)
        residual = point.mean - targets
        sd, correlation = _standardised(point.covariance)
        both = np.linalg.solve(correlation, np.stack([residual / sd, gap / slope / sd], axis=2))
        plain, logit = both[..., 0] / sd, both[..., 1] / sd
        climbs = (logit * residual).sum(axis=1) <= 0
        return np.where((cautious | climbs)[:, None], plain, logit)

    def _judge(self, point: Iterate, trial: Iterate, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Whether the trial is better, and whether the objective could tell; if not, the logits decide."""
        step = trial.theta - point.theta
        fall = point.log_z - trial.log_z - (step * targets).sum(axis=1)
        promised = (step * (point.mean - targets)).sum(axis=1)
        noise = _ROUNDING * (1 + abs(point.log_z) + abs(point.theta * targets).sum(axis=1))
        resolved = np.maximum(abs(fall), promised) > 10 * noise
        before, after = (np.linalg.norm(self._logit_gap(each, targets)[0], axis=1) for each in (point, trial))
        better = np.where(resolved, fall > 0.1 * promised, after < before)
        return better & np.isfinite(trial.log_z), resolved

"""Safeguarded Newton's method on ln Z(θ) + θ·x̄, for a batch of targets at once.

A step is written for numpy and JAX arrays alike: `run` takes steps on the host, and `implicit` in a compiled loop.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from solvers.families.family import Family

MAX_ITERATIONS = 400
TOLERANCE = 1e-10
"""Every mean must match its target to this relative error. Rounding usually allows 1e-14."""


class Precision(NamedTuple):
    """What a floating-point type allows: relative errors, and sizes that are safe to divide by."""

    rounding: float
    tolerance: float
    tiny: float
    least_variance: float


_DOUBLE, _SINGLE = Precision(1e-14, TOLERANCE, 1e-300, 1e-280), Precision(1e-6, 1e-4, 1e-36, 1e-30)


def precision(array: Any) -> Precision:
    return _SINGLE if array.dtype == np.float32 else _DOUBLE


def _namespace(array: Any) -> Any:
    return array.__array_namespace__()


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


def inverse(covariance: Any) -> np.ndarray:
    """The inverse, by way of the correlation matrix so that no statistic's scale matters."""
    sd, correlation = _standardised(covariance)
    # Elimination keeps a correlation of 1e-30 accurate, where eigenvectors would bury it in rounding.
    return _namespace(sd).linalg.inv(correlation) / sd[..., :, None] / sd[..., None, :]


def inverse_root(covariance: np.ndarray) -> np.ndarray:
    """S with S Sᵀ the inverse of the covariance."""
    sd, correlation = _standardised(covariance)
    values, vectors = np.linalg.eigh(correlation)
    return vectors / sd[..., :, None] / np.sqrt(np.maximum(values, 1e-16))[..., None, :]


def _standardised(covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Standard deviations, and correlations with just enough added on the diagonal to be invertible."""
    xp, limits = _namespace(covariance), precision(covariance)
    sd = xp.sqrt(xp.maximum(xp.diagonal(covariance, axis1=-2, axis2=-1), limits.least_variance))
    correlation = covariance / sd[..., :, None] / sd[..., None, :]
    return sd, xp.where(xp.eye(sd.shape[-1], dtype=bool), 1 + limits.rounding, correlation.clip(-1, 1))


class Newton:
    """The problem on the `free` components of a family; the others keep θ = 0."""

    RADIUS = 30.0
    """The most that the first step may change any log-weight."""

    def __init__(self, family: Family, free: np.ndarray, thrifty: bool = False) -> None:
        """To be `thrifty` with sums, it measures steps on one independent part, and stops at the tolerance."""
        self.family, self.free = family, free
        self.low, self.high = (bound[free] for bound in family.bounds)
        self.range = family.strides[free] if thrifty else self.high - self.low
        self.thrifty = thrifty

    def at(self, theta: np.ndarray) -> Iterate:
        full = np.zeros((len(theta), self.family.size))
        full[:, self.free] = theta
        log_z, mean, covariance = self.family.many_moments(full)
        return Iterate(theta, log_z, mean[:, self.free], covariance.take(self.free, 1).take(self.free, 2))

    def scale(self, point: Iterate, targets: np.ndarray) -> np.ndarray:
        """What each mean's error is measured against: its target, unless the sum cancels."""
        xp = _namespace(targets)
        sd = xp.sqrt(abs(xp.diagonal(point.covariance, axis1=1, axis2=2)))
        return xp.maximum(abs(targets) + sd * ((self.low < 0) & (self.high > 0)), precision(targets).tiny)

    def error(self, point: Iterate, targets: np.ndarray) -> np.ndarray:
        return (abs(point.mean - targets) / self.scale(point, targets)).max(axis=1, initial=0)

    def is_interior(self, point: Iterate, targets: np.ndarray, margin: float = 100) -> np.ndarray:
        """Whether the targets provably lie inside the hull.

        If the next step changes no state's log-weight by as much as 1, a positive reweighting meets the
        target exactly. On a face the step never shrinks, even once the means match to rounding, which is taken
        to be `margin` times the usual.
        """
        xp, limits = _namespace(targets), precision(targets)
        doubt = abs(point.mean - targets) + margin * limits.rounding * self.scale(point, targets)
        reach = xp.einsum("bij,bj,i->b", abs(inverse(point.covariance)), doubt, self.range)
        return (self.error(point, targets) <= limits.tolerance) & (reach < 0.5)

    def run(self, targets: np.ndarray, start: np.ndarray) -> tuple[Iterate, np.ndarray]:
        """Iterate until each target is met, stalls or proves infeasible. Also returns the step counts."""
        state = self.at(start.copy())
        radius, cautious = np.full(len(targets), self.RADIUS), np.zeros(len(targets), bool)
        iterations = np.zeros(len(targets), int)
        active = np.flatnonzero(self.error(state, targets) > _DOUBLE.rounding)
        while len(active) and iterations.max() < MAX_ITERATIONS:
            trial, better, radius[active], cautious[active], going = self.advance(
                state[active], targets[active], radius[active], cautious[active]
            )
            state[active[better]] = trial[better]
            iterations[active] += 1
            active = active[going]
        return state, iterations

    def advance(
        self, point: Iterate, targets: np.ndarray, radius: np.ndarray, cautious: np.ndarray
    ) -> tuple[Iterate, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """One trial for each target; whether it is better; the next radius and caution; and whether to go on."""
        xp, limits = _namespace(targets), precision(targets)
        step = self._step(point, targets, radius, cautious)
        reach = xp.maximum(abs(step) @ self.range, limits.tiny)
        step *= xp.minimum(1, radius / reach)[:, None]
        reach = xp.minimum(reach, radius)
        trial = self.at(point.theta + step)
        better, resolved = self._judge(point, trial, targets)
        radius = xp.where(better, xp.maximum(radius, 2 * reach), reach / 3)
        before, after = self.error(point, targets), self.error(trial, targets)
        met = (better & (after <= (limits.tolerance if self.thrifty else limits.rounding))) | (
            (before <= limits.tolerance / 10) & (after > before / 2)
        )
        objective = trial.log_z + (trial.theta * targets).sum(axis=1)
        hopeless = (radius < 10 * limits.rounding) | (objective < self.family.least_entropy - 1e-3)
        return trial, better, radius, ~better & resolved, ~(met | hopeless)

    def _logit_gap(self, point: Iterate, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """logit(mean) − logit(target) within each statistic's range, and its slope in the mean."""
        xp, limits = _namespace(targets), precision(targets)
        above = xp.maximum(point.mean - self.low, limits.tiny + limits.rounding / 100 * abs(self.low))
        below = xp.maximum(self.high - point.mean, limits.tiny + limits.rounding / 100 * abs(self.high))
        slope = 1 / above + 1 / below
        gap = xp.log(above) - xp.log(targets - self.low) - xp.log(below) + xp.log(self.high - targets)
        return xp.where(abs(gap) < 10 * limits.rounding**0.5, (point.mean - targets) * slope, gap), slope

    def _step(
        self, point: Iterate, targets: np.ndarray, radius: np.ndarray, cautious: np.ndarray
    ) -> np.ndarray:
        """Newton's step on the logits, which reaches a target of 1e-27 in a few steps rather than 60.

        Where that would climb, or has just failed, the plain step on the means always descends. It is damped, as in
        Levenberg and Marquardt's method, or a flat direction would take the whole radius and leave the rest none.
        """
        xp = _namespace(targets)
        gap, slope = self._logit_gap(point, targets)
        residual = point.mean - targets
        sd, correlation = _standardised(point.covariance)
        damping = (abs(residual) / sd * self.range / sd / radius[:, None])[:, None] * xp.eye(len(self.range))
        matrices, sides = xp.stack([correlation + damping, correlation]), xp.stack([residual, gap / slope])
        plain, logit = xp.linalg.solve(matrices, (sides / sd)[..., None])[..., 0] / sd
        climbs = (logit * residual).sum(axis=1) <= 0
        return xp.where((cautious | climbs)[:, None], plain, logit)

    def _judge(self, point: Iterate, trial: Iterate, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Whether the trial is better, and whether the objective could tell; if not, the logits decide."""
        xp, step = _namespace(targets), trial.theta - point.theta
        fall = point.log_z - trial.log_z - (step * targets).sum(axis=1)
        promised = (step * (point.mean - targets)).sum(axis=1)
        noise = precision(targets).rounding * (1 + abs(point.log_z) + abs(point.theta * targets).sum(axis=1))
        resolved = xp.maximum(abs(fall), promised) > 10 * noise
        before, after = (xp.linalg.norm(self._logit_gap(each, targets)[0], axis=1) for each in (point, trial))
        better = xp.where(resolved, fall > 0.1 * promised, after < before)
        return better & xp.isfinite(trial.log_z), resolved

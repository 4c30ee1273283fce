"""Newton's method where ln Z is known only through samples."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from solvers import hull
from solvers.diagnostics import mean_variance
from solvers.errors import ConvergenceError, InfeasibleError
from solvers.family import Family, Moments, Pooled
from solvers.inequality import Inequality
from solvers.newton import Newton
from solvers.solution import Solution
from solvers.solving import solve
from solvers.table import Table

MAX_ROUNDS = 80
_MAX_STUCK = 25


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


@dataclass(frozen=True, eq=False)
class SampledSolution:
    """`solution.log_z` is relative to the sampled θ, which lies `step` away."""

    solution: Solution
    mixtures: Sequence[Mixture]
    step: np.ndarray

    def error(self, transform: np.ndarray) -> np.ndarray:
        """Monte Carlo errors of mean x @ transform."""
        return np.sqrt(sum(mixture.variance(self.step, transform) for mixture in self.mixtures))

    def theta_error(self, transform: np.ndarray) -> np.ndarray:
        """Monte Carlo errors of θ @ transform."""
        free, response = self.solution.free, np.zeros_like(transform)
        response[free] = self.solution.theta_covariance @ transform[free]
        return self.error(response)


def solve_by_sampling(
    draw: Callable[[np.ndarray, bool], Sequence[Mixture]],
    target: np.ndarray,
    start: np.ndarray,
    names: Sequence[str],
    solver: Any = "newton",
) -> SampledSolution:
    """`draw(θ, final)` samples at θ: roughly on the way, and to full precision when `final`.

    Far from the answer, each phase is taken as normal. The last step reweights the draws themselves.
    """
    theta, final, stuck, taken, promised = start.copy(), False, 0, 0 * start, np.inf
    for round_number in range(MAX_ROUNDS):
        mixtures = draw(theta, final)
        pooled = Pooled([each.table() for each in mixtures], [each.copies for each in mixtures])
        mean = np.dot([each.copies for each in mixtures], [each.mean for each in mixtures])
        # The objective is convex. If it now climbs far faster than it fell, the step overshot.
        if len(mixtures[0].samples) == 1 and taken @ (target - mean) > max(1.5 * promised, 1):
            theta, taken, promised, final = theta - 0.65 * taken, 0.35 * taken, 0.35 * promised, False
            continue
        relations = hull.dependencies(pooled)
        broken = [each for each in relations.values() if each.slack(target, 1e-9) != 0]
        if (stuck := (stuck + 1) * bool(broken)) > _MAX_STUCK:
            raise ConvergenceError(
                f"every draw has {broken[0].text(names)}, but the targets do not. "
                "They are infeasible, or ask for something too rare to sample"
            )
        dependent = {k: each for k, each in relations.items() if each not in broken}
        free = np.array([k for k in range(len(theta)) if k not in dependent], int)
        step, distance, limit = _normal_step(mixtures, target, free, broken)
        shift = folded(theta, dependent) - theta
        if (
            final
            and distance < 0.6
            and not broken
            and not shift.any()
            and (found := _last_step(mixtures, pooled, _snapped(target, dependent), names, solver))
        ):
            solution = replace(found, finite_theta=theta + found.finite_theta, iterations=round_number + 1)
            return SampledSolution(solution, mixtures, found.finite_theta)
        taken = step * min(1, limit, 1 / max((abs(step) * np.minimum(abs(target) / 10, 1)).max(), 1e-300))
        theta, promised, final = theta + shift + taken, taken @ (mean - target), distance < 1.5 and not broken
    worst = int(np.argmax(abs(mean - target) / np.maximum(abs(target), 1e-12)))
    raise ConvergenceError(
        f"θ did not settle in {MAX_ROUNDS} rounds of sampling: the last had mean {names[worst]} = "
        f"{mean[worst]:.6g} against a target of {target[worst]:.6g}"
    )


def _last_step(
    mixtures: Sequence[Mixture], pooled: Pooled, target: np.ndarray, names: Sequence[str], solver: Any
) -> Solution | None:
    """The solution on the draws themselves, unless it leans on a few of them."""
    try:
        found = solve(pooled, target, names=names, solver=solver)
    except InfeasibleError:
        return None
    return found if all(each.can_reach(found.finite_theta) for each in mixtures) and not found.sides else None


def _snapped(target: np.ndarray, dependent: dict[int, Inequality]) -> np.ndarray:
    """The target, moved onto relations that it meets only to the draws' rounding."""
    target = target.copy()
    for k, relation in dependent.items():
        target[k] -= (relation.direction @ target - relation.bound) / relation.direction[k]
    return target


def folded(theta: np.ndarray, dependent: dict[int, Inequality]) -> np.ndarray:
    """The same law with θ = 0 on each dependent statistic."""
    theta = theta.copy()
    for k, relation in dependent.items():
        theta -= theta[k] / relation.direction[k] * relation.direction
        theta[k] = 0
    return theta


def _normal_step(
    mixtures: Sequence[Mixture], target: np.ndarray, free: np.ndarray, broken: list[Inequality]
) -> tuple[np.ndarray, float, float]:
    """The step; its length in standard deviations; and the share of it that keeps each mean's size."""
    step = np.zeros(len(target))
    if not len(free):
        return step, 0.0, 1.0
    mean, damping = np.dot([each.copies for each in mixtures], [each.mean for each in mixtures]), 0 * target
    if len(mixtures[0].samples) == 1:
        # Aim along the logarithms, so that rare counts wait for the common ones that they grow with.
        positive = (target > 0) & np.all([each.samples[0].rows.min(axis=0) >= 0 for each in mixtures], axis=0)
        seen = np.where(
            positive, np.maximum(mean, 0.3 * np.minimum(target, 1) / len(mixtures[0].samples[0].rows)), 1
        )
        target = np.where(
            positive & (target > mean), mean + seen * np.log(np.where(positive, target, 1) / seen), target
        )
        # Draws far from the target say little about the variances on the way there.
        damping = 0.2 * np.minimum(abs(mean - target), (mean - target) ** 2)
    for relation in broken:
        last = np.flatnonzero(relation.direction)[-1]
        damping[last] = max(abs(relation.slack(target)), abs(mean - target)[last]) * 2
    families = [
        _Normals(mixture, target, damping / sum(each.copies for each in mixtures)) for mixture in mixtures
    ]
    problem = Newton(Pooled(families, [mixture.copies for mixture in mixtures]), free)
    step[free] = problem.run(target[None, free], step[None, free])[0].theta[0]
    distance, limit = 0.0, 1.0
    for family in families:
        relevant = np.maximum(family.weights(step), family.weights(0 * step)) > 1e-30
        shifts = family.sampled[relevant] @ step
        distance = max(distance, float(np.sqrt(abs(shifts @ step).max())))
        limit = min(limit, 1 / max((abs(shifts) / family.sizes[relevant]).max() / 1.5, 1e-300))
    return step, distance, limit


class _Normals(Family):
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

    def restrict(self, direction: np.ndarray) -> _Normals:
        raise ValueError("a normal distribution has no faces")

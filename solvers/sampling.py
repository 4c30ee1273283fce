"""Finding θ where ln Z is known only through samples."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from solvers.errors import ConvergenceError, InfeasibleError
from solvers.families.family import Pooled
from solvers.families.normals import Normals
from solvers.families.samples import Mixture, pooled_table, total_mean
from solvers.geometry.inequality import Inequality
from solvers.holding import Held
from solvers.newton import Newton
from solvers.solution import Solution


@dataclass(frozen=True)
class Rules:
    """Distances are in standard deviations of the statistics."""

    rounds: int = 80
    stuck_rounds: int = 25
    """θ moves about one unit a round, so what has not appeared by then is too rare."""
    final_distance: float = 1.5
    """From here, one step is likely to land within reach of reweighting."""
    last_distance: float = 0.6
    """Reweighting this far keeps two thirds of a sample's effective size."""
    overshoot: float = 1.5
    kept: float = 0.35
    """A step that ends this much steeper than it began has met another phase, and only this share is kept."""
    averaging_rounds: int = 6
    averaging_distance: float = 0.15
    """With many parameters, every mean must be this close to its target, beyond its own error."""


RULES = Rules()


class Stalled(ConvergenceError):
    """The chains mix, but no step brings their means to the target."""


@dataclass(frozen=True, eq=False)
class SampledSolution:
    """`solution.log_z` is relative to the sampled θ, which lies `step` away."""

    solution: Solution
    mixtures: Sequence[Mixture]
    step: np.ndarray
    response: np.ndarray | None = None
    """How θ answers an error in the means, if that is not its covariance."""

    def error(self, transform: np.ndarray) -> np.ndarray:
        """Monte Carlo errors of mean x @ transform."""
        return np.sqrt(sum(mixture.variance(self.step, transform) for mixture in self.mixtures))

    def theta_error(self, transform: np.ndarray) -> np.ndarray:
        """Monte Carlo errors of θ @ transform."""
        free, response = self.solution.free, np.zeros_like(transform)
        response[free] = (
            self.solution.theta_covariance if self.response is None else self.response
        ) @ transform[free]
        return self.error(response)


Draw = Callable[[np.ndarray, bool], Sequence[Mixture]]
"""Samples at θ: roughly on the way, and to full precision when the second argument, `final`, is true."""


class Steps(ABC):
    """A rule for moving θ towards a target."""

    most_rounds: int
    target: np.ndarray
    names: Sequence[str]
    held: Held

    def first(self, theta: np.ndarray) -> tuple[np.ndarray, bool]:
        return theta, False

    @abstractmethod
    def after(
        self, theta: np.ndarray, mixtures: Sequence[Mixture], final: bool
    ) -> SampledSolution | tuple[np.ndarray, bool]:
        """The solution; or the next θ, and whether its sample may be the final one."""


def solve_by_sampling(draw: Draw, start: np.ndarray, steps: Steps) -> SampledSolution:
    theta, final = steps.first(start)
    for done in range(1, steps.most_rounds + 1):
        found = steps.after(theta, mixtures := draw(theta, final), final)
        if isinstance(found, SampledSolution):
            return replace(found, solution=replace(found.solution, iterations=done))
        theta, final = found
    mean, target = total_mean(mixtures), steps.target
    worst = int(np.argmax(~steps.held.mask * abs(mean - target) / np.maximum(abs(target), 1e-12)))
    raise Stalled(
        f"θ did not settle in {steps.most_rounds} rounds of sampling: the last had mean {steps.names[worst]} = "
        f"{mean[worst]:.6g} against a target of {target[worst]:.6g}"
    )


class NewtonSteps(Steps):
    """Far from the answer, each phase is taken as normal. The last step reweights the draws themselves."""

    most_rounds = RULES.rounds

    def __init__(
        self,
        target: np.ndarray,
        names: Sequence[str],
        solver: Any = "newton",
        held: Held | None = None,
    ) -> None:
        self.target, self.names, self.solver = target, names, solver
        self.stuck, self.taken, self.promised = 0, 0 * target, np.inf
        self.held = held or Held.none(len(target))

    def after(
        self, theta: np.ndarray, mixtures: Sequence[Mixture], final: bool
    ) -> SampledSolution | tuple[np.ndarray, bool]:
        mean = total_mean(mixtures)
        target = np.where(self.held.mask, mean, self.target)
        # The objective is convex. If it now climbs far faster than it fell, the step overshot.
        if len(mixtures[0].samples) == 1 and self.taken @ (target - mean) > max(
            RULES.overshoot * self.promised, 1
        ):
            theta = theta - (1 - RULES.kept) * self.taken
            self.taken, self.promised = RULES.kept * self.taken, RULES.kept * self.promised
            return theta, False
        relations = self.held.dependencies(pooled_table(mixtures))
        broken = [each for each in relations.values() if each.slack(target, 1e-9) != 0]
        self.stuck = (self.stuck + 1) * bool(broken)
        if self.stuck > RULES.stuck_rounds:
            raise Stalled(
                f"every draw has {broken[0].text(self.names)}, but the targets do not. "
                "Chains cannot reach the complexes that they ask for, if there are any"
            )
        dependent = {k: each for k, each in relations.items() if each not in broken}
        free = np.array([k for k in np.flatnonzero(~self.held.mask) if k not in dependent], int)
        step, distance, limit = _normal_step(mixtures, target, free, broken)
        shift, ready = folded(theta, dependent) - theta, final and distance < RULES.last_distance
        if ready and (found := last_step(theta, mixtures, target, self.names, self.solver, self.held)):
            return found
        self.taken = step * min(
            1, limit, 1 / max((abs(step) * np.minimum(abs(target) / 10, 1)).max(), 1e-300)
        )
        self.promised = self.taken @ (mean - target)
        return theta + shift + self.taken, distance < RULES.final_distance and not broken


def last_step(
    theta: np.ndarray,
    mixtures: Sequence[Mixture],
    target: np.ndarray,
    names: Sequence[str],
    solver: Any,
    held: Held,
) -> SampledSolution | None:
    """The solution on the draws themselves, unless it leans on a few of them or the target is off their span."""
    relations = held.dependencies(pooled := pooled_table(mixtures))
    if any(each.slack(target, 1e-9) != 0 for each in relations.values()):
        return None
    try:
        found = held.in_steps.solve(pooled, snapped(target, relations), names, solver)
    except InfeasibleError:
        return None
    step = found.finite_theta
    if (
        found.sides
        or (folded(theta, relations) != theta).any()
        or not all(each.can_reach(step) for each in mixtures)
    ):
        return None
    return SampledSolution(replace(found, finite_theta=theta + step), mixtures, step)


def snapped(target: np.ndarray, dependent: dict[int, Inequality]) -> np.ndarray:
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
    mean, damping = total_mean(mixtures), 0 * target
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
        Normals(mixture, target, damping / sum(each.copies for each in mixtures)) for mixture in mixtures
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

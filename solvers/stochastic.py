"""Stochastic approximation: move θ while the chains keep running."""

from collections.abc import Callable, Sequence

import numpy as np

from solvers.diagnostics import effective_size, mean_variance
from solvers.families.samples import Mixture
from solvers.holding import Held
from solvers.newton import inverse
from solvers.sampling import RULES, SampledSolution, Steps, folded
from solvers.solution import Solution


def approximate(
    advance: Callable[[np.ndarray], np.ndarray],
    target: np.ndarray,
    start: np.ndarray,
    response: np.ndarray,
    rounds: int,
    rate: float = 0.3,
) -> np.ndarray:
    """Robbins–Monro steps θ += rate · response @ (x − x̄), averaged over the second half.

    `advance(θ)` runs the chains a little and returns their statistics; `response` is roughly the inverse
    covariance of those. No component moves by more than 0.5 or its standard error in a round.
    """
    rates = rate * (0.625 + 0.375 * np.cos(np.pi * np.arange(rounds) / rounds))  # falls to a quarter
    path, most = [start], np.maximum(np.sqrt(np.diag(response)), 0.5)
    for each in rates:
        step = each * response @ (advance(path[-1]) - target)
        path.append(path[-1] + step / max(1, (abs(step) / most).max()))
    return np.mean(path[-rounds // 2 :], axis=0)


class AveragingSteps(Steps):
    """For more parameters than a sample's covariance can steer: approximate, then verify on fresh draws.

    A last, short step may reweight the draws. There is one sample space.
    """

    most_rounds = RULES.averaging_rounds

    def __init__(
        self,
        target: np.ndarray,
        names: Sequence[str],
        advance: Callable[[np.ndarray], np.ndarray],
        response: np.ndarray,
        held: Held | None = None,
    ) -> None:
        self.held = held or Held.none(len(target))
        self.target, self.names, self.advance, self.response = target, names, advance, response

    def first(self, theta: np.ndarray) -> tuple[np.ndarray, bool]:
        return approximate(self.advance, self.target, theta, self.response, 40, 0.5), True

    def after(
        self, theta: np.ndarray, mixtures: Sequence[Mixture], final: bool
    ) -> SampledSolution | tuple[np.ndarray, bool]:
        (mixture,), target, response = mixtures, self.target, self.response
        draws = mixture.samples[int(mixture.log_weights.argmax())].statistics
        rows, table, aim = draws.reshape(-1, len(target)), mixture.table().rows, target / mixture.copies
        allowed = (
            RULES.averaging_distance * rows.std(axis=0)
            + 4 * np.sqrt(mean_variance(draws))
            + np.where(self.held.mask, np.inf, 1e-9 * abs(target))
        )
        # Newton's step on the draws, whose rough covariance is steadied by the response.
        blend = 0.75 * mixture.copies * np.cov(rows.T) @ response + 0.25 * np.eye(len(target))
        newton = response @ np.linalg.solve(blend, mixture.copies * mixture.mean - target)
        for last in np.outer([1, 0.75, 0.5, 0], newton):
            mean = np.concatenate(mixture.chances(last)) @ table
            if mixture.can_reach(last) and (abs(mean - aim) <= allowed).all():
                return SampledSolution(
                    _solution(theta + last, mean, mixture, draws, self.held), [mixture], last
                )
        is_near = (abs(mixture.mean - aim) <= allowed + rows.std(axis=0)).all()
        return (theta + newton, True) if is_near else self.first(theta)


def _solution(
    theta: np.ndarray, mean: np.ndarray, mixture: Mixture, draws: np.ndarray, held: Held
) -> Solution:
    relations = held.dependencies(mixture.table())
    free = np.setdiff1d(np.flatnonzero(~held.mask), list(relations))
    # The inverse of a sample covariance is too large, by about this factor.
    shrink = max(1 - np.sum(1 / effective_size(draws[..., free])), 0.3)
    covariance = shrink * inverse(mixture.copies * np.cov(draws[..., free].reshape(-1, len(free)).T))
    return Solution(
        folded(theta, relations),
        0.0,
        mixture.copies * mean,
        covariance,
        free,
        dependent=tuple(relations.items()),
        solver="stochastic approximation",
    )

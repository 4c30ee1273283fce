"""Stochastic approximation: move θ while the chains keep running."""

from collections.abc import Callable, Sequence

import numpy as np

from solvers import hull
from solvers.diagnostics import effective_size, mean_variance
from solvers.errors import ConvergenceError
from solvers.newton import inverse
from solvers.sampling import Mixture, SampledSolution, folded
from solvers.solution import Solution

_ATTEMPTS = 6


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


def solve_by_averaging(
    advance: Callable[[np.ndarray], np.ndarray],
    draw: Callable[[np.ndarray], Mixture],
    target: np.ndarray,
    start: np.ndarray,
    response: np.ndarray,
    names: Sequence[str],
) -> SampledSolution:
    """For more parameters than a sample's covariance can steer: approximate, then verify on fresh draws.

    Every mean must be within 0.15 of a standard deviation of its target, or within the draws' own error.
    A last, short step may reweight the draws.
    """
    theta, step = start, None
    for _ in range(_ATTEMPTS):
        theta = approximate(advance, target, theta, response, 40, 0.5) if step is None else theta + step
        mixture = draw(theta)
        draws = mixture.samples[int(mixture.log_weights.argmax())].statistics
        rows, table = draws.reshape(-1, len(target)), mixture.table().rows
        allowed = 0.15 * rows.std(axis=0) + 4 * np.sqrt(mean_variance(draws)) + 1e-9 * abs(target)
        gap = abs(mixture.mean - target / mixture.copies)
        # Newton's step on the draws, whose rough covariance is steadied by the response.
        blend = 0.75 * mixture.copies * np.cov(rows.T) @ response + 0.25 * np.eye(len(target))
        newton = response @ np.linalg.solve(blend, mixture.copies * mixture.mean - target)
        for last in (newton, newton / 2, 0 * newton):
            mean = np.concatenate(mixture.chances(last)) @ table
            if mixture.can_reach(last) and (abs(mean - target / mixture.copies) <= allowed).all():
                return SampledSolution(_solution(theta + last, mean, mixture, draws), [mixture], last)
        step = newton if (gap <= allowed + rows.std(axis=0)).all() else None
    worst = int(np.argmax(gap / np.maximum(allowed, 1e-300)))
    raise ConvergenceError(
        f"after {_ATTEMPTS} rounds of stochastic approximation, mean {names[worst]} was "
        f"{mixture.copies * mixture.mean[worst]:.6g} against a target of {target[worst]:.6g}"
    )


def _solution(theta: np.ndarray, mean: np.ndarray, mixture: Mixture, draws: np.ndarray) -> Solution:
    relations = hull.dependencies(mixture.table())
    free = np.setdiff1d(range(len(theta)), list(relations))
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

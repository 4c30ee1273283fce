"""Decays that are fitted, by way of ordinary fits.

Such a term has a second component, the derivative of the first in α. To first order, a θ of η on that moves α by η/θ.
So α is at its estimate where η = 0, and the fit there has the Fisher information of the curved model.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from maxent import work
from maxent.estimation.estimate import Estimate
from maxent.models.problem import Problem
from observables.errors import TooLargeError
from observables.terms.statistics import Statistics
from solvers.errors import ConvergenceError

GREATEST = 8.0
"""Beyond it, a term is all but the plain sum of what it weighs."""
_VAGUE = 3.0  # a standard error that spans every decay in use
_ROUNDS, _LONGEST = 20, 0.7
_CLOSE = 0.03  # the square of a last step this long is lost in the Monte Carlo error

Solve = Callable[[Problem], Estimate]


def with_decays(problem: Problem, solve: Solve) -> Estimate:
    slopes, stats = np.array(problem.decays), problem.model.stats
    alphas = np.clip([each.decay for each in stats.by_term if each.decay is not None], 0, GREATEST)
    is_free = np.ones(len(slopes), bool)
    found = solve(_at(problem, alphas, ~is_free))
    if not found.has_errors and problem.model.is_linear:
        alphas = _most_likely(problem, solve, alphas)
    for _ in range(_ROUNDS):
        work.status(f"Fitting with α = {alphas.round(3).tolist()}")
        start = found.laws[0].theta if found.is_sampled else None
        found = solve(_at(problem, alphas, is_free, start))
        with np.errstate(all="ignore"):
            theta = found.theta[slopes - 1]
            steps, errors = found.theta[slopes] / theta, found.theta_error[slopes] / abs(theta)
            stderr = found.stderr[slopes] / abs(theta)
        is_pressed = ((alphas == 0) & (steps < 0)) | ((alphas == GREATEST) & (steps > 0))
        if (lost := is_free & (is_pressed | ~np.isfinite(steps + stderr) | (stderr > 10 * _VAGUE))).any():
            is_free &= ~lost
            continue
        steps = np.where(is_free, steps, 0)
        close = np.maximum(_CLOSE, np.minimum(2 * errors, 0.2)) if found.has_errors else 1e-4
        if (abs(steps) <= close)[is_free].all() and (alphas + steps >= 0).all():
            return _shown(found, slopes, alphas + steps, is_free, stderr, errors)
        alphas = (alphas + 0.8 * steps.clip(-_LONGEST, _LONGEST)).clip(0, GREATEST).round(6)
    raise ConvergenceError(
        f"the decay did not settle in {_ROUNDS} fits; it ended near {alphas.round(2).tolist()}, with a standard error "
        f"of {stderr.round(2).tolist()}. The data hardly determine it, so give it a value and leave out estimate=True"
    )


def _at(
    problem: Problem, alphas: np.ndarray, is_free: np.ndarray, start: np.ndarray | None = None
) -> Problem:
    """The problem at other decays, of which those that are not free stay just there."""
    slopes, models = np.array(problem.decays), []
    for model in problem.models:
        left = iter(alphas.tolist())
        terms = [term.at_decay(next(left)) if term.at_decay else term for term in model.stats.terms]
        own = [
            term.expand(model.stats.frame) if term.at_decay else each
            for term, each in zip(terms, model.stats.by_term, strict=True)
        ]
        models.append(replace(model, stats=Statistics(terms, own, model.stats.frame)))
    target, held = Problem.of_data(problem.with_models(models).groups).target, problem.holding.values.copy()
    if taper := problem.model.taper:
        tau = taper.tau * ~np.isin(range(len(target)), slopes)
        models = [
            replace(each, taper=replace(taper, tau=tau, centre=target / sum(problem.copies)))
            for each in models
        ]
    held[slopes] = np.where(is_free, np.nan, 0)
    if start is not None:
        start = np.where(np.isin(range(len(target)), slopes), 0, start)
    return replace(problem.with_models(models), target=target, held=held, start=start)


def _most_likely(problem: Problem, solve: Solve, alphas: np.ndarray) -> np.ndarray:
    """By exact sums, with every θ at its best for each α."""
    slopes = np.array(problem.decays)

    def loss(alphas: np.ndarray) -> tuple[float, np.ndarray]:
        found = solve(_at(problem, alphas, np.zeros(len(alphas), bool)))
        return -found.log_likelihood, found.laws[0].theta[slopes - 1] * (found.target - found.mean)[slopes]

    bounds, options = [(0, GREATEST)] * len(alphas), {"ftol": 1e-15, "gtol": 1e-9}
    return minimize(loss, alphas, jac=True, bounds=bounds, options=options).x.round(7)


def _shown(
    found: Estimate,
    slopes: np.ndarray,
    alphas: np.ndarray,
    is_free: np.ndarray,
    stderr: np.ndarray,
    errors: np.ndarray,
) -> Estimate:
    """With α in the place of η."""
    notes, names = [*found.notes], found.stats.names
    with suppress(ConvergenceError, TooLargeError):
        _ = found.spreads  # which must see η's own error
    found.theta[slopes] = np.where(is_free | (alphas == 0), alphas, np.nan)
    found.stderr[slopes], found.theta_error[slopes] = (
        np.where(is_free, stderr, np.nan),
        np.where(is_free, errors, 0),
    )
    for name, alpha, free, spread in zip(names[slopes], alphas, is_free, stderr, strict=True):
        if not free and alpha == 0:
            notes.append(f"{name} is at its least value, 0, so it has no standard error.")
        elif not free:
            notes.append(
                f"The data cannot determine {name}, which is shown as NaN. The rest are for α = {alpha:.3g}."
            )
        elif spread > _VAGUE:
            notes.append(f"The data hardly determine {name}: its standard error is {spread:.2g}.")
    found.notes = notes
    found.parameters += int(
        (~is_free & np.isin(alphas, (0, GREATEST))).sum()
    )  # chosen by the data all the same
    return found

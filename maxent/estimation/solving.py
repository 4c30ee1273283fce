"""Solve one problem, by whichever engine serves it."""

from functools import partial
from typing import Any

import numpy as np

from maxent.engines.choice import choose_engines
from maxent.estimation.estimate import Estimate, SolvedEstimate
from maxent.estimation.missing import estimate_with_gaps
from maxent.models.conditioning import require_resolved
from maxent.models.model import standardised
from maxent.models.problem import Problem
from observables.errors import InputError
from solvers.errors import ConvergenceError, InfeasibleError
from solvers.solving import check_solver

MAX_PARAMETERS = 8000


def estimate(problem: Problem, method: str | None, solver: Any, rng: np.random.Generator) -> Estimate:
    solve = partial(_estimate, method=method, solver=checked_solver(solver), rng=rng)
    if not problem.decays:
        return solve(problem)
    from maxent.estimation.decays import with_decays

    return with_decays(problem, solve)


def _estimate(problem: Problem, method: str | None, solver: Any, rng: np.random.Generator) -> Estimate:
    problem = problem.tied()
    _require_possible(
        problem, np.where(problem.model.stats.by_component(lambda each: each.nonnegative), 0, np.nan), 1
    )
    if len(problem.groups) == 1:
        problem.model.space.require_choice()
    stats, target = problem.model.by_class.stats, problem.by_class_target
    problem.refuse_past(MAX_PARAMETERS, "a fit")
    problem = problem.with_models(standardised(problem.models, ~np.isnan(problem.by_class_held)))
    basis, engines = problem.model.basis, choose_engines(problem.reduced.models, method)
    if problem.has_gaps:
        found: Estimate = estimate_with_gaps(problem, engines, method, solver, rng)
        _require_possible(found.problem, found.mean)
        return found
    try:
        solved = engines[0].solve(engines, problem.reduced, solver, rng)
    except InfeasibleError as error:
        _require_possible(problem, np.inf)
        require_resolved(problem.settings, target, stats.is_covariate)
        refusal = basis.refusal(error, target, stats) if basis else error
        if problem.groups[0].observed and stats.has_unit.any():  # data are always possible
            raise ConvergenceError(
                "rounding hides the difference between these terms; measure each covariate from a typical value "
                f"({refusal})"
            ) from None
        raise refusal from None
    sides = [basis.relation(side) if basis else side for side in solved.solution.sides]
    require_resolved(problem.settings, target, np.any([side.direction for side in sides], axis=0))
    found = SolvedEstimate(problem, solved)
    _require_possible(problem, found.mean)
    return found


def _require_possible(problem: Problem, ends: Any, sign: int = 0) -> None:
    """An infinite θ keeps its statistic at one end of its range, where the data must be too."""
    values, target = problem.holding.values, problem.target
    is_off = abs(target - ends) > 1e-7 * abs(target)
    for k in np.flatnonzero(np.isinf(values) & (np.sign(values) != -sign) & is_off)[:1]:
        raise InputError(
            f"θ = {values[k]} holds {problem.model.stats.names[k]} at its {'least' if values[k] > 0 else 'greatest'} "
            f"possible value, so the data, where it is {target[k]:g}, could not occur"
        )


def checked_solver(solver: Any) -> Any:
    try:
        check_solver("newton" if solver is None else solver)
    except ValueError as error:
        raise InputError(str(error)) from None
    return "newton" if solver is None else solver

"""Solve one problem, by whichever engine serves it."""

from typing import Any

import numpy as np

from maxent.engines.choice import choose_engines
from maxent.estimation.estimate import Estimate, SolvedEstimate
from maxent.models.conditioning import require_resolved
from maxent.models.model import standardised
from maxent.models.problem import Problem
from observables.errors import InputError
from solvers.errors import ConvergenceError, InfeasibleError
from solvers.solving import check_solver

MAX_PARAMETERS = 8000


def estimate(problem: Problem, method: str | None, solver: Any, rng: np.random.Generator) -> Estimate:
    solver, problem = checked_solver(solver), problem.tied()
    if len(problem.groups) == 1:
        problem.model.space.require_choice()
    stats, target = problem.model.by_class.stats, problem.by_class_target
    problem.refuse_past(MAX_PARAMETERS, "a fit")
    problem = problem.with_models(standardised(problem.models))
    basis, engines = problem.model.basis, choose_engines(problem.reduced.models, method)
    try:
        solved = engines[0].solve(engines, problem.reduced, solver, rng)
    except InfeasibleError as error:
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
    return SolvedEstimate(problem, solved)


def checked_solver(solver: Any) -> Any:
    try:
        check_solver("newton" if solver is None else solver)
    except ValueError as error:
        raise InputError(str(error)) from None
    return "newton" if solver is None else solver

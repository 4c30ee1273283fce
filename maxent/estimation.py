"""Solve one problem, by whichever engine serves it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import solvers
from maxent.basis import Basis
from maxent.choice import choose_engine
from maxent.conditioning import require_resolved
from maxent.estimate import Estimate
from maxent.law import ExactLaw, Law
from maxent.problem import Problem
from observables.errors import InputError, TooLargeError
from solvers.errors import ConvergenceError, InfeasibleError
from solvers.solution import Solution
from solvers.solving import check_solver

MAX_PARAMETERS = 8000
MAX_SAMPLED_PARAMETERS = 1000


def estimate(problem: Problem, method: str | None, solver: Any, rng: np.random.Generator) -> Estimate:
    solver, ties = checked_solver(solver), problem.ties()
    tied = problem.tied(ties)
    _check_size(tied, MAX_PARAMETERS, "")
    basis = Basis.of(tied.settings, tied.taper)
    own = basis.problem(tied) if basis else tied
    try:
        solution, laws, how, source = _solved(own, method, solver, rng)
    except InfeasibleError as error:
        require_resolved(tied.settings, tied.target, tied.model.is_covariate)
        refusal = basis.refusal(error, tied.target, tied.model) if basis else error
        if tied.groups[0].observed and tied.model.has_unit.any():  # data are always possible
            raise ConvergenceError(
                "rounding hides the difference between these terms; measure each covariate from a typical value "
                f"({refusal})"
            ) from None
        raise refusal from None
    sides = [basis.relation(side) if basis else side for side in solution.sides]
    require_resolved(tied.settings, tied.target, np.any([side.direction for side in sides], axis=0))
    return Estimate(problem, ties, basis, own, solution, laws, how, source)


def _solved(
    own: Problem, method: str | None, solver: Any, rng: np.random.Generator
) -> tuple[Solution, Sequence[Law], str, Any]:
    """The solution, a law for each group, the method in words, and the family or the samples behind it."""
    chosen = [choose_engine(group.space, group.model, method, own.taper) for group in own.groups]
    engines = [engine for engine in chosen if engine]
    if len(engines) < len(chosen):
        from maxent.montecarlo.fitting import fit_by_chains

        _check_size(own, MAX_SAMPLED_PARAMETERS, " by Monte Carlo")
        found, chain_laws = fit_by_chains(own, solver, rng)
        return found.solution, chain_laws, f"Monte Carlo; solver: {found.solution.solver}", found
    family = engines[0].family
    if sum(own.copies) > 1:
        family = family.pooled([engine.family for engine in engines], own.copies)
    solution = solvers.solve(family, own.target, solver=solver, names=own.model.names)
    laws = [
        ExactLaw(group.space, group.model, solution.finite_theta, solution.face, engine, own.taper)
        for group, engine in zip(own.groups, engines, strict=True)
    ]
    methods = " and ".join(dict.fromkeys(engine.method for engine in engines))
    return solution, laws, f"{methods}; solver: {solution.solver}", family


def _check_size(problem: Problem, limit: int, how: str) -> None:
    if problem.model.size > limit:
        raise TooLargeError(
            f"the model has {problem.model.size:,} distinct parameters, past the limit of {limit:,} for a fit{how}. "
            "Vertices with equal degrees and attributes count once, so coarser attributes help; gw_degree and "
            "gw_cofaces describe degrees with one parameter"
        )


def checked_solver(solver: Any) -> Any:
    try:
        check_solver("newton" if solver is None else solver)
    except ValueError as error:
        raise InputError(str(error)) from None
    return "newton" if solver is None else solver

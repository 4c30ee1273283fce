"""The entry points that find θ: from targets, from a table of targets, or from data."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

import solvers
from maxent import work
from maxent.assignment import assigned
from maxent.basis import Basis, units
from maxent.choice import exact_or_refuse
from maxent.ensemble import checked
from maxent.estimation import checked_solver, estimate
from maxent.observed import Observed
from maxent.problem import Group, Problem
from maxent.result import Fit
from maxent.space import Space
from maxent.taper import Taper, check_taper, tapered_terms
from observables.errors import InputError, yes_or_no
from observables.model import Model
from observables.parsing import as_terms
from solvers.errors import InfeasibleError


def solve(
    space: Space,
    targets: Mapping[Any, Any] | pd.Series,
    *,
    taper: Any = None,
    method: str | None = None,
    solver: Any = None,
    seed: work.Seed = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Fit:
    """The maximum-entropy ensemble on `space` whose means are the targets: −∂lnZ/∂θ = x̄.

    >>> solve(Space(3), {"f(1)": 1.8, "f(2)": 0.0648}).theta.round(4).tolist()
    [-0.2912, 0.9951]
    """
    model, target = assigned(targets, checked(space).frame, "targets")
    check_taper(taper, model.terms)
    seed = work.fixed(seed)
    problem = _tapered(Problem([Group(space, model)], target), taper)
    with work.settings(n_jobs, progress):
        return Fit(model.terms, [estimate(problem, method, solver, work.generator(seed))], seed=seed)


def fit(
    data: Any,
    terms: Any,
    *,
    space: Space | None = None,
    layered: bool = False,
    taper: Any = None,
    method: str | None = None,
    solver: Any = None,
    seed: work.Seed = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Fit:
    """The maximum-likelihood θ for one complex, or one θ for a list of them.

    Without `space`, each complex keeps its own vertices and is cut to the highest dimension that the
    terms read. With `layered=True`, each dimension is fitted given the one below, as in Δ.
    `taper` constrains the spread too: True, some of the terms, or {term: τ}.
    """
    terms, layered = as_terms(terms), yes_or_no(layered, "layered")
    observed = Observed.of(data, terms, space)
    terms = terms.among([each.base.labels for each in observed.spaces])
    layers: dict[Any, Any] = observed.layers(terms) if layered else {None: terms}
    check_taper(taper, terms)
    seed = work.fixed(seed)
    problems, rng = (
        (_tapered(observed.problem(own, layer), taper) for layer, own in layers.items()),
        work.generator(seed),
    )
    with work.settings(n_jobs, progress):
        estimates = [estimate(problem, method, solver, rng) for problem in problems]
        return Fit(terms, estimates, observed, list(layers) if layered else None, seed)


def _tapered(problem: Problem, choice: Any) -> Problem:
    if not tapered_terms(choice, problem.model.terms):
        return problem
    taper = Taper.of(choice, problem.model, problem.target / sum(problem.copies), units(problem.settings))
    if taper and len(problem.groups) > 1:
        raise InputError("a taper has one centre, so it needs complexes on one space; these differ")
    return replace(problem, taper=taper)


def solve_many(
    space: Space,
    targets: pd.DataFrame,
    *,
    solver: Any = None,
    details: bool = False,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> pd.DataFrame:
    """A row of θ for each row of targets, exactly. The columns of `targets` are terms.

    A row that no distribution meets raises `InfeasibleError`. With `details=True` it gets NaN instead,
    and the columns "status" ("converged", "boundary" or "infeasible"), "log_z" and "entropy" are added.
    """
    model, matrix = _target_matrix(checked(space), targets)
    rows, details = [], yes_or_no(details, "details")
    with work.settings(n_jobs, progress):
        basis = Basis.of([(space, model)])
        own, aims = (basis.model(model), basis.inner(matrix)) if basis else (model, matrix)
        family = exact_or_refuse(space, own).family
        solutions = solvers.solve_many(family, aims, solver=checked_solver(solver), names=own.names)
        for row, found in enumerate(work.tracked(solutions, len(matrix), "Solving")):
            if not isinstance(found, InfeasibleError):
                shown = basis.solution(found) if basis else found
                rows.append((*shown.theta, found.status, shown.log_z, found.entropy))
            elif details:
                rows.append((*[np.nan] * model.size, "infeasible", np.nan, np.nan))
            else:
                label, why = (
                    targets.index.tolist()[row],
                    basis.refusal(found, matrix[row], model) if basis else found,
                )
                raise InfeasibleError(f"row {label!r}: {why}. With details=True such rows get NaN")
    table = pd.DataFrame(rows, targets.index, [*model.names, "status", "log_z", "entropy"])
    return table if details else table.iloc[:, : model.size]


def _target_matrix(space: Space, targets: pd.DataFrame) -> tuple[Model, np.ndarray]:
    if not isinstance(targets, pd.DataFrame):
        raise InputError(f"targets must be a DataFrame with a column per term; got {type(targets).__name__}")
    model, order = assigned(pd.Series(range(targets.shape[1]), targets.columns), space.frame, "targets")
    if model.size != targets.shape[1]:
        raise InputError(f"{model.terms} needs a column for each of its {model.size} components")
    matrix = targets.apply(pd.to_numeric, errors="coerce").to_numpy(float)
    for row, column in np.argwhere(~np.isfinite(matrix))[:1]:
        raise InputError(
            f"row {targets.index[row]!r} has {targets.iat[row, column]!r} for {targets.columns[column]}; "
            "targets must be finite numbers"
        )
    return model, matrix[:, order.astype(int)]

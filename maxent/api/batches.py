"""θ for a table of targets."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

import solvers
from maxent import work
from maxent.engines.choice import choose_engine
from maxent.estimation.estimate import Estimate
from maxent.estimation.solving import checked_solver, estimate
from maxent.models.assignment import assigned
from maxent.models.model import Model, standardised
from maxent.models.problem import Group, Problem
from maxent.spaces.space import Space, checked
from observables.errors import InputError, TooLargeError, yes_or_no
from observables.terms.statistics import Statistics
from solvers.errors import ConvergenceError, InfeasibleError

Row = tuple[np.ndarray, dict[str, Any]]
"""θ, and the details."""
_STATUS = {InfeasibleError: "infeasible", ConvergenceError: "failed", TooLargeError: "failed"}


def solve_many(
    space: Space,
    targets: pd.DataFrame,
    *,
    method: str | None = None,
    solver: Any = None,
    details: bool = False,
    seed: work.Seed = None,
    effort: float | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> pd.DataFrame:
    """A row of θ for each row of targets. The columns of `targets` are terms.

    Exact sums solve the rows together. Chains take them in turn, each from the θ of the nearest one solved.

    A row that cannot be solved raises its error. With `details=True` it gets NaN instead, `attrs["reasons"]` says
    why, and the columns "status" ("converged", "boundary", "infeasible" or "failed"), "log_z" and "entropy" are
    added. Chains also add a Monte Carlo error for each number, as "f(1) error" and so on.
    """
    stats, matrix = _target_matrix(checked(space), targets)
    details, solver, rng = yes_or_no(details, "details"), checked_solver(solver), work.generator(seed)
    thetas, extras, reasons = np.full(matrix.shape, np.nan), [], {}
    columns = ["status", "log_z", "entropy"]
    with work.settings(n_jobs, progress, effort):
        (model,) = standardised([Model(space, stats)])
        engine = choose_engine(model.reduced, method)
        if hasattr(engine, "sums"):
            rows = _together(model, engine.sums.family, matrix, solver)
        else:
            rows = _in_turn(Model(space, stats), matrix, method, solver, rng, details)
            columns += _error_columns(stats)
        for row, (found, label) in enumerate(zip(rows, targets.index.tolist(), strict=True)):
            if not isinstance(found, Exception):
                thetas[row] = found[0]
                extras.append(found[1])
            elif details:
                reasons[label] = str(found)
                extras.append({"status": _STATUS[type(found)]})
            else:
                raise type(found)(f"row {label!r}: {found}. With details=True such rows get NaN")
    table = pd.DataFrame(thetas, targets.index, list(stats.names))
    if details:
        table = pd.concat([table, pd.DataFrame(extras, targets.index, columns)], axis=1)
        table.attrs["reasons"] = reasons
    return table


def _together(model: Model, family: Any, matrix: np.ndarray, solver: Any) -> Iterator[Row | Exception]:
    basis, aims = model.basis, model.reduced_values(matrix)[0]
    solutions = solvers.solve_many(family, aims, solver=solver, names=model.reduced.stats.names)
    for found, target in zip(work.tracked(solutions, len(matrix), "Solving"), matrix, strict=True):
        if isinstance(found, InfeasibleError):
            yield basis.refusal(found, target, model.stats) if basis else found
        else:
            shown = basis.solution(found) if basis else found
            yield shown.theta, {"status": found.status, "log_z": shown.log_z, "entropy": found.entropy}


def _in_turn(
    model: Model, matrix: np.ndarray, method: str | None, solver: Any, rng: np.random.Generator, details: bool
) -> Iterator[Row | Exception]:
    starts: dict[int, np.ndarray] = {}
    places = matrix / np.maximum(abs(matrix).max(axis=0, initial=0), 1e-300)

    def solved(row: int, own: np.random.Generator) -> Estimate:
        problem = Problem([Group(model)], matrix[row])
        if starts:
            nearest = min(starts, key=lambda other: abs(places[other] - places[row]).sum())
            with suppress(
                ConvergenceError
            ):  # a neighbour across a transition misleads, so the row starts afresh
                return estimate(replace(problem, start=starts[nearest]), method, solver, own)
        return estimate(problem, method, solver, own)

    for row, own in enumerate(work.streams(rng, len(matrix))):
        outcome: Row | Exception
        with work.heading(f"Row {row + 1} of {len(matrix)}"):
            try:
                found = solved(row, own)
                outcome = found.theta, _details(found) if details else {}
                if not found.on_boundary:
                    starts[row] = found.laws[0].theta
            except tuple(_STATUS) as error:
                outcome = error
        yield outcome


def _details(found: Estimate) -> dict[str, Any]:
    totals, errors = {}, [np.nan, np.nan]
    with suppress(ConvergenceError):  # θ stands even where ln Z is refused
        totals = {"log_z": found.log_z, "entropy": found.entropy}
        errors = [found.errors[name] for name in totals]
    return {
        "status": "boundary" if found.on_boundary else "converged",
        **totals,
        **dict(zip(_error_columns(found.stats), [*found.theta_error, *errors], strict=True)),
    }


def _error_columns(stats: Statistics) -> list[str]:
    return [f"{name} error" for name in (*stats.names, "log_z", "entropy")]


def _target_matrix(space: Space, targets: pd.DataFrame) -> tuple[Statistics, np.ndarray]:
    if not isinstance(targets, pd.DataFrame):
        raise InputError(f"targets must be a DataFrame with a column per term; got {type(targets).__name__}")
    stats, order = assigned(pd.Series(range(targets.shape[1]), targets.columns), space.frame, "targets")
    if stats.size != targets.shape[1]:
        raise InputError(f"{stats.terms} needs a column for each of its {stats.size} components")
    matrix = targets.apply(pd.to_numeric, errors="coerce").to_numpy(float)
    for row, column in np.argwhere(~np.isfinite(matrix))[:1]:
        raise InputError(
            f"row {targets.index[row]!r} has {targets.iat[row, column]!r} for {targets.columns[column]}; "
            "targets must be finite numbers"
        )
    return stats, matrix[:, order.astype(int)]

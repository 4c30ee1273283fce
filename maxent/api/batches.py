"""θ for a table of targets."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

import solvers
from maxent import work
from maxent.engines.choice import choose_engine
from maxent.estimation.solving import checked_solver
from maxent.models.assignment import assigned
from maxent.models.model import Model, standardised
from maxent.spaces.space import Space, checked
from observables.errors import InputError, yes_or_no
from observables.terms.statistics import Statistics
from solvers.errors import InfeasibleError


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
    stats, matrix = _target_matrix(checked(space), targets)
    rows, details = [], yes_or_no(details, "details")
    with work.settings(n_jobs, progress):
        (model,) = standardised([Model(space, stats)])
        basis, aims = model.basis, model.reduced_values(matrix)[0]
        family = choose_engine(model.reduced, "exact").sums.family
        solutions = solvers.solve_many(
            family, aims, solver=checked_solver(solver), names=model.reduced.stats.names
        )
        for row, found in enumerate(work.tracked(solutions, len(matrix), "Solving")):
            if not isinstance(found, InfeasibleError):
                shown = basis.solution(found) if basis else found
                rows.append((*shown.theta, found.status, shown.log_z, found.entropy))
            elif details:
                rows.append((*[np.nan] * stats.size, "infeasible", np.nan, np.nan))
            else:
                label, why = (
                    targets.index.tolist()[row],
                    basis.refusal(found, matrix[row], stats) if basis else found,
                )
                raise InfeasibleError(f"row {label!r}: {why}. With details=True such rows get NaN")
    table = pd.DataFrame(rows, targets.index, [*stats.names, "status", "log_z", "entropy"])
    return table if details else table.iloc[:, : stats.size]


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

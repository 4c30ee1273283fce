"""From a family and a target to a solution, or to the reason why there is none."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from solvers.errors import ConvergenceError, InfeasibleError
from solvers.families.family import Family
from solvers.geometry import hull
from solvers.geometry.inequality import Inequality
from solvers.newton import TOLERANCE, Iterate, Newton, inverse
from solvers.sketching import from_sketch
from solvers.solution import Solution

SOLVERS = ("newton", "lbfgs", "adam")
_MOST_BLUR = 1e-6  # means that are rougher than this would show in a summary's digits


def solve(
    statistics: Family | ArrayLike,
    target: ArrayLike,
    counts: ArrayLike | None = None,
    *,
    solver: Any = "newton",
    names: Sequence[str] | None = None,
    start: np.ndarray | None = None,
) -> Solution:
    """The θ with mean x equal to `target`, where P(state) ∝ count · exp(−θ·x).

    `statistics` has a row per state, or is a `Family`. `solver` is "newton", "lbfgs", "adam" or an
    optax optimiser. Jaynes's die, loaded to average 4.5:

    >>> solve([1, 2, 3, 4, 5, 6], [4.5]).theta.round(4)
    array([-0.371])
    """
    family, targets, names = _checked(statistics, np.atleast_1d(target)[None], counts, names, solver)
    target = targets[0]
    sides: list[Inequality] = []
    face: list[np.ndarray] = []
    dependent = relations = hull.dependencies(family)
    while True:
        for relation in relations.values():
            if relation.excludes(target, bool(sides)):
                raise relation.refusal(target, names, sides)
        free = _free(family, relations)
        found = hull.evident_sides(family, target, free)
        is_slow, begin = family.sketch is not family, start
        if is_slow and start is None and not found:
            begin, found = from_sketch(family, target, free)
        if not found:
            problem = Newton(family, free, thrifty=is_slow)
            point, iterations, used = _minimise(problem, target[free], begin, solver)
            if problem.is_interior(point, target[None, free])[0]:
                break
            reached = np.zeros(family.size)
            reached[free] = point.theta[0]
            if not (side := hull.search_side(family, target, free, reached)):
                _require_met(problem, point, target, names, used)
                break
            found = [side]
        for side in found:
            if side.excludes(target, bool(sides)):
                raise side.refusal(target, names, sides)
        sides += found
        # Statistics at their least go first, so that they prevail wherever else the face is applied.
        least = [side for side in found if (side.direction >= 0).all()]
        steps = [group for group in (least, [side for side in found if side not in least]) if group]
        face += [np.sum([side.direction / _span(family, side) for side in group], axis=0) for group in steps]
        family = family.on(face[-len(steps) :])
        if any(side.slack(family.spread[0]) > 1e-9 * _span(family, side) + 1e-12 for side in found):
            forced = " and ".join(side.text(names, equality=True) for side in found)
            raise InfeasibleError(f"no distribution has these targets: no state has {forced} together")
        relations = hull.dependencies(family)
    theta = np.zeros(family.size)
    theta[free] = point.theta[0]
    log_z, mean = family.log_z_and_mean(theta) if relations else (float(point.log_z[0]), point.mean[0])
    return Solution(
        theta,
        log_z,
        mean,
        inverse(point.covariance[0]),
        free,
        tuple(sides),
        tuple(face),
        tuple(dependent.items()),
        iterations,
        used,
    )


def solve_many(
    statistics: Family | ArrayLike,
    targets: ArrayLike,
    counts: ArrayLike | None = None,
    *,
    solver: Any = "newton",
    names: Sequence[str] | None = None,
) -> Iterator[Solution | InfeasibleError]:
    """A solution for each row of targets in turn, or the error that refuses that row."""
    family, targets, names = _checked(statistics, targets, counts, names, solver)
    relations = hull.dependencies(family)
    free = _free(family, relations)
    problem = Newton(family, free)
    refusing: list[Inequality] = []
    for batch in np.array_split(targets, len(targets) * family.size**2 // 2**17 + 1):
        hopeful = ((problem.low < batch[:, free]) & (batch[:, free] < problem.high)).all(axis=1)
        for relation in relations.values():
            hopeful &= relation.slack(batch) == 0
        is_batched = solver == "newton" and hopeful.any() and family.sketch is family
        solved = _together(problem, batch, hopeful, relations) if is_batched else {}
        for row, target in enumerate(batch):
            if row in solved:
                yield solved[row]
            elif side := next((side for side in refusing if side.slack(target) < 0), None):
                yield side.refusal(target, names, ())
            else:
                try:
                    yield solve(family, target, solver=solver, names=names)
                except InfeasibleError as error:
                    if hopeful[row] and (side := hull.search_side(family, target, free)):
                        refusing.append(side)  # it will refuse this row's neighbours at once
                    yield error


def _together(
    problem: Newton, targets: np.ndarray, hopeful: np.ndarray, relations: dict[int, Inequality]
) -> dict[int, Solution]:
    """Solutions, by row, for the targets that one batched run proves to be interior."""
    rows, free = np.flatnonzero(hopeful), problem.free
    aims = targets[rows][:, free]
    point, iterations = problem.run(aims, np.zeros_like(aims))
    theta, mean = np.zeros_like(targets[rows]), targets[rows]
    theta[:, free], mean[:, free] = point.theta, point.mean
    covariance, dependent = inverse(point.covariance), tuple(relations.items())
    return {
        rows[i]: Solution(
            theta[i], point.log_z[i], mean[i], covariance[i], free, (), (), dependent, iterations[i]
        )
        for i in np.flatnonzero(problem.is_interior(point, aims))
    }


def check_solver(solver: Any) -> None:
    if not (solver in SOLVERS if isinstance(solver, str) else hasattr(solver, "init")):
        raise ValueError(f"solver must be one of {', '.join(SOLVERS)}, or an optax optimiser; got {solver!r}")


def _checked(
    statistics: Any, targets: ArrayLike, counts: Any, names: Sequence[str] | None, solver: Any
) -> tuple[Family, np.ndarray, Sequence[str]]:
    check_solver(solver)
    if not isinstance(statistics, Family):
        from solvers.families.table import Table

        statistics = Table.of(statistics, counts)
    targets = np.asarray(targets, float)
    if targets.ndim != 2 or targets.shape[1] != statistics.size or not np.isfinite(targets).all():
        raise ValueError(f"a target must be {statistics.size} finite numbers, one per statistic")
    return statistics, targets, [f"x[{k}]" for k in range(statistics.size)] if names is None else names


def _free(family: Family, relations: dict[int, Inequality]) -> np.ndarray:
    return np.array([k for k in range(family.size) if k not in relations], int)


def _span(family: Family, side: Inequality) -> float:
    low, high = family.bounds
    return float(abs(side.direction) @ (high - low))


def _minimise(
    problem: Newton, target: np.ndarray, start: np.ndarray | None, solver: Any
) -> tuple[Iterate, int, str]:
    theta = np.zeros(len(target)) if start is None else start[problem.free]
    used = "newton"
    if solver != "newton" and len(target) and problem.family.tables() is not None:
        from solvers.optimisers import minimise

        used = solver if isinstance(solver, str) else "optax"
        theta, close = minimise(problem, target, theta, solver)
        if not close:
            return problem.at(theta[None]), 0, used
    point, iterations = problem.run(target[None], theta[None])  # after optax, only the last digits
    return point, int(iterations[0]), used


def _require_met(
    problem: Newton, point: Iterate, target: np.ndarray, names: Sequence[str], used: str
) -> None:
    aim = target[None, problem.free]
    errors = (abs(point.mean - aim) / problem.scale(point, aim))[0]
    # No mean is more exact than the log-weights, whose rounding grows with θ·x.
    blur = min(4 * np.finfo(float).eps * abs(point.theta * aim).sum(), _MOST_BLUR)
    if not errors.max() <= max(TOLERANCE, blur):
        worst = errors.argmax()
        advice = (
            "targets further from the edge of what is possible" if used == "newton" else 'solver="newton"'
        )
        raise ConvergenceError(
            f"the {used} solver stalled with mean {names[problem.free[worst]]} = {point.mean[0, worst]:.12g} "
            f"against a target of {aim[0, worst]:.12g}. Try {advice}"
        )

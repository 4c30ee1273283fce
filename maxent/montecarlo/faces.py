"""Sides of the hull that can be told without listing the space."""

from math import comb

import numpy as np

from maxent.montecarlo.system import System
from solvers.errors import ConvergenceError
from solvers.inequality import Inequality


def evident_sides(systems: list[System], copies: list[int], target: np.ndarray) -> list[Inequality]:
    """Those that the target lies on. Raises InfeasibleError if it violates one."""
    system, model = systems[0], systems[0].model
    axes, names = np.eye(model.size), list(model.names)
    sides = [
        Inequality(axes[k], 0.0)
        for _, each, place in model
        if each.nonnegative
        for k in range(place.start, place.stop)
    ]
    counts = {
        (part.dim, part.boundary): axes[place.start] / part.constant
        for _, each, place in model
        for part in each.weights or ()
        if len(each.weights or ()) == 1 and part.constant and part.dim - part.boundary >= system.lowest
    }
    n, checked = max(each.space.n for each in systems), []
    for (dim, boundary), axis in counts.items():
        if dim == system.lowest:
            sides.append(Inequality(-axis, -float(np.dot(copies, [each.most for each in systems]))))
        checked.append(
            Inequality(-axis, -float(np.dot(copies, [comb(each.space.n, dim + 1) for each in systems])))
        )
        if dim and (dim - 1, False) in counts:
            checked.append(Inequality((n - dim) * counts[dim - 1, False] - (dim + 1) * axis, 0.0))
        if not boundary and (dim, True) in counts and not system.space.flag:
            sides.append(Inequality(counts[dim, True] - axis, 0.0))
    for side in (*sides, *checked):
        if side.excludes(target, on_face=False):
            raise side.refusal(target, names, ())
    met = [side for side in sides if side.slack(target) == 0]
    walled = np.any(
        [side.direction for side in met if np.count_nonzero(side.direction) == 1] or [0 * target], axis=0
    )
    met = [
        side for side in met if np.count_nonzero(side.direction) == 1 or not walled[side.direction != 0].all()
    ]
    for side in met:
        if np.count_nonzero(side.direction) > 1 and (
            system.per_top is None or side.direction @ system.per_top >= 0
        ):
            raise ConvergenceError(
                f"the targets require {side.text(names, equality=True)}, so every such boundary is filled, and single "
                "moves cannot keep that. Use Space(..., flag=True), or layered=True"
            )
    return met

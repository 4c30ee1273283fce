"""What a family's sketch says about a target, which spares most of the family's own sums."""

import numpy as np

from solvers.families.family import Family
from solvers.geometry import hull
from solvers.geometry.inequality import Inequality
from solvers.newton import Newton


def from_sketch(family: Family, target: np.ndarray, free: np.ndarray) -> tuple[np.ndarray, list[Inequality]]:
    """A θ to start from; or a side that the target meets or violates, which the family itself has confirmed."""
    sketch, theta = family.sketch, np.zeros(family.size)
    free = np.setdiff1d(free, list(hull.dependencies(sketch)))
    if not len(free):
        return theta, []
    problem, (low, high), (least, most) = Newton(sketch, free, thrifty=True), sketch.bounds, family.bounds
    # A target near an end of its range keeps its place in the sketch's range, which differs a little.
    aim = np.where(
        (low < target) & (target < high),
        target,
        low + (target - least) / np.maximum(most - least, 1e-300) * (high - low),
    )
    point, _ = problem.run(aim[None, free], theta[None, free])
    theta[free] = point.theta[0]
    if problem.is_interior(point, aim[None, free])[0]:
        return theta, []
    if proposed := hull.search_side(sketch, aim, free, theta):
        side = Inequality.through(proposed.direction, family.lowest(proposed.direction))
        if side.slack(target) <= 0:
            return theta, [side]
    return _inside(problem, aim), []


def _inside(problem: Newton, aim: np.ndarray) -> np.ndarray:
    """θ for the nearest of some points between the aim and the centre that is inside the sketch's hull."""
    theta, free = np.zeros(len(aim)), problem.free
    for share in 10.0 ** -np.arange(1, 8):
        nearer = (aim + share * (problem.family.spread[0] - aim))[None, free]
        point, _ = problem.run(nearer, theta[None, free])
        if not problem.is_interior(point, nearer)[0]:
            break
        theta[free] = point.theta[0]
    return theta

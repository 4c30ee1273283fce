"""Where a target lies in the convex hull of the statistics."""

from collections.abc import Iterator

import numpy as np

from solvers.family import Family
from solvers.inequality import Inequality, tidy

_DEPENDENT = 1e-13  # the share of a statistic's variance that earlier ones may leave unexplained


def dependencies(family: Family) -> dict[int, Inequality]:
    """Each statistic that is constant or a combination of earlier ones, with the relation."""
    centre, covariance = family.spread
    low, high = family.bounds
    sd = np.sqrt(np.maximum(np.diag(covariance), 0))
    constant = high - low <= 1e-14 * np.maximum(abs(low), abs(high))
    axes = np.eye(family.size)
    relations = {int(k): Inequality(axes[k], low[k], True) for k in np.flatnonzero(constant)}
    varying = np.flatnonzero(~constant)
    # Gram–Schmidt in the order written; row i of `residuals` stays statistic i less its regression.
    left = covariance[np.ix_(varying, varying)] / np.outer(sd[varying], sd[varying])
    residuals = np.eye(len(varying))
    for i, k in enumerate(varying):
        if left[i, i] > _DEPENDENT * abs(residuals[i]).sum() ** 2:
            shares = left[i + 1 :, i, None] / left[i, i]
            left[i + 1 :] -= shares * left[i]
            residuals[i + 1 :] -= shares * residuals[i]
        else:
            direction = tidy((residuals[i] / sd[varying]) @ axes[varying], high - low)
            relations[int(k)] = Inequality.through(direction, centre, True, noise=1e-10)
    return dict(sorted(relations.items()))


def evident_sides(family: Family, target: np.ndarray, free: np.ndarray) -> list[Inequality]:
    """Inequalities that need no search, and that the target meets exactly or violates."""
    low, high = family.bounds
    axes = np.eye(family.size)
    sides = [Inequality(axes[k], low[k]) for k in free] + [Inequality(-axes[k], -high[k]) for k in free]
    covariance = family.spread[1]
    sides += [
        Inequality(direction, 0.0)
        for direction in family.known_inequalities()
        if direction @ covariance @ direction > 1e-9 * (direction**2 @ np.diag(covariance)) > 0
    ]
    return [side for side in sides if side.slack(target) <= 0]


def search_side(family: Family, target: np.ndarray, free: np.ndarray) -> Inequality | None:
    """A side of the hull that the target meets or violates, if one can be confirmed.

    A linear programme only proposes: it cannot tell 1e-16 from 0. The bound comes from the states
    themselves, and the target is judged against the inequality's own terms.
    """
    low, high = family.bounds
    for columns, point in _views(target, free, low, high):
        direction = tidy(_exit_side(family, point, columns), high - low)
        side = Inequality.through(direction, family.lowest(direction))
        if side.slack(target) <= 0:
            return side
    return None


def _views(
    target: np.ndarray, free: np.ndarray, low: np.ndarray, high: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The whole problem; then statistics about equally near their bounds, magnified to be visible."""
    yield free, target
    corner = np.where(target - low < high - target, low, high)
    nearness = np.log10(abs(target - corner)[free] / (high - low)[free])
    seen = {tuple(free)} if nearness.max() > -3 else set()
    for level in np.sort(nearness)[::-1]:
        columns = free[(nearness <= level) & (nearness > level - 4)]
        if len(columns) > 1 and tuple(columns) not in seen:
            seen.add(tuple(columns))
            yield columns, corner + (target - corner) * 10 ** max(-3 - level, 0)


def _exit_side(family: Family, point: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The inward normal of the side where the ray from the hull's centre through `point` leaves it.

    With x measured from the centre, this minimises u·point subject to u·x ≥ −1 for every state. States
    join the programme only when they cut off its current answer.
    """
    from scipy.optimize import linprog

    centre = family.spread[0]
    ranges = np.subtract(*family.bounds[::-1])[columns]
    aim = (point - centre)[columns] / ranges
    direction = np.zeros(family.size)
    normal = -aim if aim.any() else np.ones(len(columns))
    cuts: list[np.ndarray] = []
    while True:
        direction[columns] = normal / ranges
        cut = (family.lowest(direction) - centre)[columns] / ranges
        if cuts and (cut @ normal >= -1 - 1e-9 or any(np.array_equal(cut, old) for old in cuts)):
            return direction
        cuts.append(cut)
        tolerances = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}
        programme = linprog(aim, -np.array(cuts), np.ones(len(cuts)), bounds=(-1e7, 1e7), options=tolerances)
        if not programme.success:
            return direction
        normal = programme.x

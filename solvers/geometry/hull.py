"""Where a target lies in the convex hull of the statistics."""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from solvers.families.family import Family
from solvers.geometry.inequality import Inequality, tidy

_DEPENDENT = 1e-13  # per statistic, the share of one's variance that earlier ones may leave unexplained
_BLOCK = 64
_BLUR = 1e-5  # a side is found from totals, in which large weights leave about this much doubt on the small
_MOST_SEARCHED = 40  # beyond this many statistics, a family's own proposal replaces the general search


def dependencies(family: Family) -> dict[int, Inequality]:
    """Each statistic that is constant or a combination of earlier ones, with the relation."""
    centre, covariance = family.spread
    low, high = family.bounds
    sd = np.sqrt(np.maximum(np.diag(covariance), 0))
    constant = high - low <= 1e-14 * np.maximum(abs(low), abs(high))
    relations = {int(k): Inequality(_axis(family, k), low[k], True) for k in np.flatnonzero(constant)}
    varying = np.flatnonzero(~constant)
    correlation = covariance[np.ix_(varying, varying)] / sd[varying] / sd[varying, None]
    kept = _independent(correlation.copy())
    dropped = np.flatnonzero(~kept)
    if len(dropped):
        regressions = np.linalg.solve(correlation[np.ix_(kept, kept)], correlation[np.ix_(kept, dropped)])
        for i, regression in zip(dropped, regressions.T, strict=True):
            direction = _axis(family, varying[i]) / sd[varying[i]]
            direction[varying[kept]] = -regression * (np.flatnonzero(kept) < i) / sd[varying[kept]]
            relations[int(varying[i])] = Inequality.through(
                tidy(direction, high - low), centre, True, noise=1e-10
            )
    return dict(sorted(relations.items()))


def _independent(left: np.ndarray) -> np.ndarray:
    """Which statistics earlier ones leave unexplained: Cholesky in the order written, skipping empty pivots."""
    size = len(left)
    kept = np.zeros(size, bool)
    for start in range(0, size, _BLOCK):
        end = min(start + _BLOCK, size)
        factors = np.zeros((end - start, size))
        for i in range(start, end):
            row = left[i, i:] - factors[:, i] @ factors[:, i:]
            if row[0] > _DEPENDENT * size:
                kept[i], factors[i - start, i:] = True, row / np.sqrt(row[0])
        left[end:, end:] -= factors[:, end:].T @ factors[:, end:]
    return kept


def _axis(family: Family, k: int | np.integer) -> np.ndarray:
    return np.eye(1, family.size, int(k))[0]


def evident_sides(family: Family, target: np.ndarray, free: np.ndarray) -> list[Inequality]:
    """Inequalities that need no search, and that the target meets exactly or violates. Lower bounds come first."""
    low, high = family.bounds
    margin = 1e-9 * (high - low)
    at_low, at_high = (
        np.flatnonzero(near & (high > low)) for near in (target <= low + margin, target >= high - margin)
    )
    covariance = family.spread[1]
    sides = [Inequality(_axis(family, k), low[k]) for k in at_low] + [
        Inequality(-_axis(family, k), -high[k]) for k in at_high
    ]
    sides += [
        Inequality(direction, 0.0)
        for direction in family.known_inequalities()
        if direction @ covariance @ direction > 1e-9 * (direction**2 @ np.diag(covariance)) > 0
    ]
    return [side for side in sides if side.slack(target) <= 0] if len(free) else []


def search_side(
    family: Family, target: np.ndarray, free: np.ndarray, theta: np.ndarray | None = None
) -> Inequality | None:
    """A side of the hull that the target meets or violates, if one can be confirmed.

    A linear programme only proposes: it cannot tell 1e-16 from 0. The bound comes from the states
    themselves, and the target is judged against the inequality's own terms.
    """
    low, high = family.bounds
    exits = (_exit_side(family, point, columns) for columns, point in _views(target, free, low, high))
    proposals: Iterable[np.ndarray | None] = (
        each for rough in exits for each in (family.sharpened(rough, _BLUR * abs(rough)), rough)
    )
    if theta is not None and hasattr(family, "exposed"):
        # Among many real weights the sides are too close for the programme, but θ has run off along one.
        own = (
            find() for find in (lambda: family.exposed(theta, target), lambda: theta if theta.any() else None)
        )
        proposals = own if len(free) > _MOST_SEARCHED else chain(proposals, own)
    for proposal in proposals:
        if proposal is None:
            continue
        direction = tidy(proposal, high - low)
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

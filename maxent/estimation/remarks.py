"""What a reader should know about one estimate, in plain words."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from maxent.models.model import Model
from observables.terms.statistics import Statistics
from solvers.geometry.inequality import Inequality
from solvers.solution import Solution

_SHOWN = 4


def remarks(
    model: Model, solution: Solution, theta: np.ndarray, target: np.ndarray, idle: np.ndarray, sampled: bool
) -> Iterator[str]:
    """`solution` is by class of vertices, and the arrays are by component."""
    folded, names = model.by_class.stats.per_vertex, model.by_class.stats.names

    def is_one_vertex(relation: Inequality) -> bool:
        return np.count_nonzero(relation.direction) == 1 and folded[relation.direction != 0].all()

    if dependent := [(k, relation) for k, relation in solution.dependent if not is_one_vertex(relation)]:
        reasons = [
            f"{names[k]} is "
            f"{'constant' if np.count_nonzero(relation.direction) == 1 else 'a combination of other terms'}"
            f" {'in every draw' if sampled else 'on this space'} ({relation.text(names)})"
            for k, relation in dependent[: 1 if folded.any() else _SHOWN]
        ]
        yield f"{_listed(reasons, len(dependent))}. Such a θ is unidentifiable, and is shown as NaN."
    sides = [side for side in solution.sides if model.space.margins or not is_one_vertex(side)]
    if not model.space.margins:
        is_joint = any(folded[side.direction != 0].any() for side in sides)
        yield from _vertices(model.stats, theta, target, idle, is_joint)
    if sides:
        limits = [
            f"{side.text(names)}, so {_direction(side.direction, names)}"
            for side in sides[: 1 if folded.any() else _SHOWN]
        ]
        yield (
            f"The targets lie on the boundary of what is possible: {_listed(limits, len(sides))}. "
            "The ensemble is the limit law, in which that holds with equality in every draw."
        )
    if taper := model.taper:
        tapered = [f"{model.stats.names[k]} (τ = {taper.tau[k]:.3g})" for k in np.flatnonzero(taper.tau)]
        yield (
            f"Tapered: {_listed(tapered[:8], len(tapered))}. Σ τ (x − x̄)² is added to the Hamiltonian, so draws "
            "stay near the targets. Errors and p-values are those of this model with x̄ and τ held fixed; "
            "they are wider than the untapered model's, and its likelihood cannot be compared with this one."
        )


def _vertices(
    stats: Statistics, theta: np.ndarray, target: np.ndarray, idle: np.ndarray, is_joint: bool
) -> Iterator[str]:
    """On a side that several vertices share, an infinite θ says nothing of one vertex's own simplices."""
    rule = (
        " In draws, a simplex stays empty if it has a vertex with nothing filled or no candidate, and is otherwise "
        "filled if it has one with everything filled."
    )
    for term, statistic, place in stats:
        counts = {
            "with nothing filled (θ = +∞)": np.isposinf(theta[place]) & (target[place] == 0),
            "with everything filled that could be (θ = −∞)": np.isneginf(theta[place]) & (not is_joint),
            "with no candidate (θ unidentifiable)": idle[place],
        }
        if statistic.per_vertex and (
            found := [f"{which.sum():,} of them {text}" for text, which in counts.items() if which.any()]
        ):
            yield f"{term.name} has vertices on the boundary: {'; '.join(found)}." + (
                "" if is_joint else rule
            )


def _listed(items: list[str], total: int) -> str:
    return "; ".join(items) + (f"; and {total - len(items):,} more" if total > len(items) else "")


def _direction(direction: np.ndarray, names: pd.Index) -> str:
    used = np.flatnonzero(direction)
    if len(used) == 1:
        return f"θ for {names[used[0]]} goes to {'+' if direction[used[0]] > 0 else '−'}∞"
    parts = [f"{names[k]}: {direction[k]:+g}" for k in used[:6]] + ["…"] * (len(used) > 6)
    return f"θ goes to infinity along ({', '.join(parts)})"

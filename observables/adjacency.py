"""Adjacency factors of a graph, and terms that sum a function of them."""

from collections.abc import Callable
from math import isfinite
from numbers import Real

import numpy as np

from observables.chain import view
from observables.chain.change import Change
from observables.chain.state import State
from observables.complex import Complex
from observables.errors import InputError
from observables.rows import face_positions
from observables.term import Frame, Statistic, Term

Score = Callable[[np.ndarray], np.ndarray]


def s_star_factors(c: Complex) -> np.ndarray:
    """For each edge, its number of closed triangles."""
    return np.bincount(face_positions(c.rows(1), c.candidates(2), c.f(0)).ravel(), minlength=c.f(1))


def gw_s_star(alpha: float) -> Term:
    """Σ over edges of e^α (1 − (1 − e^−α)^S*), which is ERGM's gwesp with a fixed decay."""
    return scored("gw_s_star", alpha, geometric(alpha), s_star_factors, _s_star_change)


def geometric(alpha: float) -> Score:
    if isinstance(alpha, bool) or not isinstance(alpha, Real) or not (isfinite(alpha) and 0 <= alpha <= 30):
        raise InputError(f"the decay α must be a number from 0 to 30; got {alpha!r}")
    if alpha == 0:
        return lambda k: 1.0 * (k > 0)
    return lambda k: -np.exp(alpha) * np.expm1(k * np.log1p(-np.exp(-alpha)))


def scored(
    kind: str,
    parameter: float,
    score: Score,
    factors: Callable[[Complex], np.ndarray],
    function: Callable[[State], float],
) -> Term:
    """Σ score(factor). The kernel gets the score of every possible factor as its data."""
    name = f"{kind}({parameter:.15g})"

    def expand(frame: Frame) -> Statistic:
        scores = score(np.arange(len(frame.labels) + 2))
        change = Change(function, [1], scores, least_shared=int(scores[0] == 0))
        return Statistic(
            [name], lambda c: score(factors(c)).sum(keepdims=True), True, change=change, nonnegative=True
        )

    return Term(name, 1, expand)


def _s_star_change(c: State) -> float:
    change = c.data[c.shared]
    for index in range(c.shared):
        for end in range(2):
            factor = view.partners(c, index, end)
            change += c.data[factor + 1] - c.data[factor]
    return change

"""Terms that sum a score over adjacency factors, degrees or generalised degrees."""

from collections.abc import Callable
from functools import partial
from numbers import Real

import numpy as np
from scipy.special import comb

from observables.chain import view
from observables.chain.change import Change
from observables.chain.completions import of_cliques
from observables.chain.mutable import MAX_DIM
from observables.chain.state import State
from observables.chain.t_star import t_star_change
from observables.complexes.complex import Complex
from observables.complexes.factors import s_star_factors, t_star_factors
from observables.complexes.filling import face_positions
from observables.errors import InputError, whole_number
from observables.terms.term import Frame, Statistic, Term, Weights

Score = Callable[[np.ndarray], np.ndarray]


def gw_s_star(alpha: float) -> Term:
    """Σ over edges of e^α (1 − (1 − e^−α)^S*), which is ERGM's gwesp with a fixed decay."""
    return _scored(f"gw_s_star({_decay(alpha)})", 1, _geometric(alpha), s_star_factors, _s_star_change)


def s_star(k: int) -> Term:
    """The edges with exactly k closed triangles."""
    return _scored(
        f"s_star({whole_number(k, 'k in s_star(k)')})",
        1,
        lambda s: 1.0 * (s == k),
        s_star_factors,
        _s_star_change,
    )


def s_star_tuples(k: int) -> Term:
    """Σ over edges of C(S*, k): sets of k closed triangles on one edge. Σ T* = 2 s_star_tuples(2) − 12 cliques(4)."""
    name = f"s_star_tuples({whole_number(k, 'k in s_star_tuples(k)', 1)})"
    return _scored(name, 1, lambda s: comb(s, k).round(), s_star_factors, _s_star_change)


def t_star(k: int) -> Term:
    """The closed triangles with exactly k other vertices adjacent to just two corners."""
    return _scored(
        f"t_star({whole_number(k, 'k in t_star(k)')})",
        1,
        lambda t: 1.0 * (t == k),
        t_star_factors,
        t_star_change,
    )


def gw_t_star(alpha: float) -> Term:
    """Σ over closed triangles of e^α (1 − (1 − e^−α)^T*)."""
    return _scored(f"gw_t_star({_decay(alpha)})", 1, _geometric(alpha), t_star_factors, t_star_change)


def cliques(k: int) -> Term:
    """The graph's cliques of k vertices."""
    name = f"cliques({whole_number(k, 'k in cliques(k)', 1)})"
    if k <= 3:
        weights = [Weights.uniform(k - 1, boundary=k == 3)]
        return Term(name, min(k - 1, 1), lambda frame: Statistic.linear([name], frame, weights))

    def value(c: Complex) -> np.ndarray:
        return np.array([c.skeleton(1).with_cliques(k - 2).phi(k - 1)], float)

    change = of_cliques(k, Change(None, [k - 1])) if k <= MAX_DIM else None
    return Term(name, 1, lambda _: Statistic([name], value, True, change=change, nonnegative=True))


def _decay(alpha: float) -> str:
    if isinstance(alpha, bool) or not isinstance(alpha, Real) or not 0 <= float(alpha) <= 30:
        raise InputError(f"the decay α must be a number from 0 to 30; got {alpha!r}")
    return repr(float(alpha)).removesuffix(".0")


def _geometric(alpha: float) -> Score:
    if alpha == 0:
        return lambda k: 1.0 * (k > 0)
    return lambda k: -np.exp(alpha) * np.expm1(k * np.log1p(-np.exp(-alpha)))


def gw_degree(alpha: float) -> Term:
    """The same sum over the vertices' degrees, which is ERGM's gwdegree."""
    return _scored(
        f"gw_degree({_decay(alpha)})", 1, _geometric(alpha), partial(coface_counts, dim=1), _coface_change
    )


def gw_cofaces(d: int, alpha: float) -> Term:
    """The same sum over each (d−1)-simplex's number of d-simplices: its generalised degree."""
    name = f"gw_cofaces({whole_number(d, 'the dimension in gw_cofaces()', 1)}, {_decay(alpha)})"
    return _scored(name, d, _geometric(alpha), partial(coface_counts, dim=d), _coface_change)


def coface_counts(c: Complex, dim: int) -> np.ndarray:
    """For each (d−1)-simplex, the d-simplices that hold it."""
    faces = c.rows(1) if dim == 1 else face_positions(c.rows(dim - 1), c.rows(dim), c.f(0))
    return np.bincount(faces.ravel(), minlength=c.f(dim - 1))


def _coface_change(c: State) -> float:
    change = 0.0
    for omitted in range(c.size):
        count = view.cofaces(c, omitted)
        change += c.data[count + 1] - c.data[count]
    return change


def _scored(
    name: str,
    dim: int,
    score: Score,
    factors: Callable[[Complex], np.ndarray],
    function: Callable[[State], float],
) -> Term:
    """Σ score(factor). The kernel's data is each factor's score, then the factor beyond which it is constant."""

    def expand(frame: Frame) -> Statistic:
        scores = score(np.arange(len(frame.labels) + 2))
        reach = np.flatnonzero(scores != scores[-1]).max(initial=0)
        on_triangles = function is t_star_change or (function is _s_star_change and scores[0] == 0)
        change = Change(function, [dim], np.append(scores, reach), least_shared=int(on_triangles))
        return Statistic(
            [name], lambda c: score(factors(c)).sum(keepdims=True), True, change=change, nonnegative=True
        )

    return Term(name, dim, expand)


def _s_star_change(c: State) -> float:
    change = c.data[c.shared]
    for index in range(c.shared):
        for end in range(2):
            factor = view.partners(c, index, end)
            change += c.data[factor + 1] - c.data[factor]
    return change

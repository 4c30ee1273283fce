"""Terms that sum a score over adjacency factors, degrees or generalised degrees."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any, cast

import numpy as np
from scipy.special import comb

from observables.chain import view
from observables.chain.change import Change
from observables.chain.completions import of_cliques
from observables.chain.mutable import MAX_DIM
from observables.chain.state import State, adjacent_by, call, emit, numbers_at, row_of
from observables.chain.t_star import t_star_change
from observables.complexes.complex import Complex
from observables.complexes.factors import s_star_factors, t_star_factors
from observables.complexes.filling import face_positions
from observables.errors import InputError, whole_number, yes_or_no
from observables.terms.term import Frame, Statistic, Term, Weights

Score = Callable[[np.ndarray], np.ndarray]


def gw_s_star(alpha: float, estimate: bool = False) -> Term:
    """Σ over edges of e^α (1 − (1 − e^−α)^S*), which is ERGM's gwesp. With `estimate`, a fit starts α there."""
    return _decaying("gw_s_star", (), alpha, estimate, 1, s_star_factors, _s_star_change)


def s_star(k: int) -> Term:
    """The edges with exactly k closed triangles."""
    return _scored(
        f"s_star({whole_number(k, 'k in s_star(k)')})",
        lambda s: 1.0 * (s == k),
        1,
        s_star_factors,
        _s_star_change,
    )


def s_star_band(low: int, high: int | None = None) -> Term:
    """Σ over edges of the part of S* that lies between `low` and `high`: max(min(S*, high) − low, 0)."""
    ends = [whole_number(low, "low in s_star_band(low, high)")]
    if high is not None:
        ends.append(whole_number(high, "high in s_star_band(low, high)", low + 1))
    name = f"s_star_band({', '.join(map(str, ends))})"
    return _scored(name, lambda s: 1.0 * s.clip(low, high) - low, 1, s_star_factors, _s_star_change)


def s_star_tuples(k: int) -> Term:
    """Σ over edges of C(S*, k): sets of k closed triangles on one edge. Σ T* = 2 s_star_tuples(2) − 12 cliques(4)."""
    name = f"s_star_tuples({whole_number(k, 'k in s_star_tuples(k)', 1)})"
    return _scored(name, lambda s: comb(s, k).round(), 1, s_star_factors, _s_star_change)


def t_star(k: int) -> Term:
    """The closed triangles with exactly k other vertices adjacent to just two corners."""
    return _scored(
        f"t_star({whole_number(k, 'k in t_star(k)')})",
        lambda t: 1.0 * (t == k),
        1,
        t_star_factors,
        t_star_change,
    )


def t_star_sum() -> Term:
    """Σ over closed triangles of T*."""
    name, change = "t_star_sum()", Change(_t_star_sum_change, [1], least_shared=1)

    def value(c: Complex) -> np.ndarray:
        return t_star_factors(c).sum(keepdims=True, dtype=float)

    return Term(name, 1, lambda _: Statistic([name], value, True, change=change, nonnegative=True))


def gw_t_star(alpha: float, estimate: bool = False) -> Term:
    """Σ over closed triangles of e^α (1 − (1 − e^−α)^T*)."""
    return _decaying("gw_t_star", (), alpha, estimate, 1, t_star_factors, t_star_change)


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


def geometric(alpha: float) -> Score:
    if alpha == 0:
        return lambda k: 1.0 * (k > 0)
    return lambda k: -np.exp(alpha) * np.expm1(k * np.log1p(-np.exp(-alpha)))


def gw_degree(alpha: float, estimate: bool = False) -> Term:
    """The same sum over the vertices' degrees, which is ERGM's gwdegree."""
    return _decaying("gw_degree", (), alpha, estimate, 1, partial(coface_counts, dim=1), _coface_change)


def gw_cofaces(d: int, alpha: float, estimate: bool = False) -> Term:
    """The same sum over each (d−1)-simplex's number of d-simplices: its generalised degree."""
    given = (str(whole_number(d, "the dimension in gw_cofaces()", 1)),)
    return _decaying("gw_cofaces", given, alpha, estimate, d, partial(coface_counts, dim=d), _coface_change)


def _decaying(kind: str, given: tuple[str, ...], alpha: float, estimate: bool, *rest: Any) -> Term:
    """With `estimate`, the term has a second component: the derivative of the first in α."""
    arguments = ", ".join([*given, _decay(alpha)])
    plain = _scored(f"{kind}({arguments})", geometric(alpha), *rest)
    if not yes_or_no(estimate, "estimate"):
        return plain
    slope, title = _scored("", _slope(alpha), *rest), kind + "".join(f"({each})" for each in given)

    def expand(frame: Frame) -> Statistic:
        first, second = plain.expand(frame), slope.expand(frame)
        own, other = cast(Change, first.change), cast(Change, second.change)
        inner = replace(own, data=np.r_[own.data, other.data])
        change = replace(own, function=_with_slope, data=np.array([len(own.data)]), inner=inner)
        return replace(
            first,
            names=[title, f"{title} α"],
            value=lambda c: np.r_[first.value(c), second.value(c)],
            change=change,
            decay=float(alpha),
        )

    name = f"{kind}({arguments}, estimate=True)"
    return Term(name, plain.reads, expand, at_decay=lambda other: _decaying(kind, given, other, True, *rest))


def _slope(alpha: float) -> Score:
    def score(k: np.ndarray) -> np.ndarray:
        j = np.arange(1, k.max(initial=0) + 1)
        return np.r_[0, 0, np.cumsum(j * (-np.expm1(-alpha)) ** (j - 1))][k] * np.exp(-alpha)

    return score


def _with_slope(c: State) -> float:
    """The inner kernel's data is two tables, whose length is this one's."""
    own = c.data
    function, tables = np.int64(own[1]), np.int64(own[2])
    c.data = numbers_at(tables + 8 * np.int64(own[0]))
    emit(c, 1, call(function, c))
    c.data = numbers_at(tables)
    change = call(function, c)
    c.data = own
    return change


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
    score: Score,
    dim: int,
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


def _t_star_sum_change(c: State) -> float:
    """Σ T* is twice the pairs of triangles on one edge, less 12 for each 4-clique, so no triangle is visited."""
    pairs, joined = 0, 0
    for index in range(c.shared):
        pairs += index + view.partners(c, index, 0) + view.partners(c, index, 1)
        vertex = c.common[index]
        row = row_of(c, vertex)
        for earlier in range(index):
            joined += adjacent_by(c, row, vertex, c.common[earlier])
    c.work += c.shared * c.shared >> 6
    return 2.0 * pairs - 12.0 * joined

"""Weighted counts Σ w(σ) a_σ over the simplices of one dimension. Each built-in term is only its kernel for w."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from itertools import combinations_with_replacement
from math import comb
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from observables.chain.change import Change
from observables.chain.state import State, emit
from observables.complexes.complex import Simplex
from observables.complexes.labels import label_array, number
from observables.complexes.rows import VERTEX, unique_rows
from observables.errors import InputError, TooLargeError, whole_number
from observables.terms.term import Frame, Statistic, Term, Weights, call_text

MAX_COMBINATIONS = 100_000

Expansion = tuple[Sequence[str], np.ndarray]
Kernel = Callable[[State], float]


def degree(d: int = 1) -> Term:
    """For each vertex, the d-simplices that contain it."""
    name = call_text("degree", whole_number(d, "the dimension in degree()", 1))

    def expand(frame: Frame) -> Statistic:
        def by_class(classes: np.ndarray, names: Sequence[str]) -> Statistic:
            def value(c: Any) -> np.ndarray:
                return np.bincount(
                    classes[frame.numbered(c, c.rows(d))].ravel(), minlength=len(names)
                ).astype(float)

            return replace(_statistic(names, frame, d, _each_vertex, classes), value=value, per_vertex=True)

        names = [f"{name}[{vertex}]" for vertex in frame.labels.tolist()]
        return replace(by_class(np.arange(len(names)), names), by_class=by_class)

    return Term(name, d, expand)


def _each_vertex(c: State) -> float:
    for i in range(c.size):
        emit(c, int(c.data[c.simplex[i]]), 1.0)
    return 0.0


def activity(attribute: str, d: int = 1) -> Term:
    """For each level of an attribute, the sum of `degree(d)` over the vertices that have it."""

    def expand(name: str, values: pd.Series) -> Expansion:
        levels, codes = _levels(values)
        return [f"{name}[{level}]" for level in levels], codes

    return _of_attribute("activity", attribute, d, _each_vertex, expand)


def _levels(values: pd.Series) -> tuple[list[Any], np.ndarray]:
    if isinstance(values.dtype, pd.CategoricalDtype):
        return values.cat.categories.tolist(), values.cat.codes.to_numpy()
    distinct, codes = number(label_array(values))
    return distinct.tolist(), codes


def match(attribute: str, d: int = 1) -> Term:
    """The d-simplices whose vertices all have the same value of an attribute."""
    return _of_attribute(
        "match", attribute, d, _all_equal, lambda name, values: ([name], pd.factorize(values)[0])
    )


def _all_equal(c: State) -> float:
    equal = True
    for i in range(1, c.size):
        equal &= c.data[c.simplex[i]] == c.data[c.simplex[0]]
    return equal


def mix(attribute: str, d: int = 1) -> Term:
    """For each combination of an attribute's levels, the d-simplices that have it."""

    def expand(name: str, values: pd.Series) -> Expansion:
        levels, codes = _levels(values)
        if (count := comb(len(levels) + d, d + 1)) > MAX_COMBINATIONS:
            raise TooLargeError(
                f"{name} has {count:,} combinations of {len(levels):,} levels, past the limit of "
                f"{MAX_COMBINATIONS:,}; merge levels, or use match, total or spread"
            )
        ordered = sorted(
            combinations_with_replacement(range(len(levels)), d + 1), key=lambda each: each[::-1]
        )
        return [f"{name}[{', '.join(str(levels[code]) for code in each)}]" for each in ordered], codes

    return _of_attribute("mix", attribute, d, _combination, expand)


def _combination(c: State) -> float:
    """The levels' place in that order, by the combinatorial number system."""
    place = 0
    for i in range(c.size):
        level, rank, ways = int(c.data[c.simplex[i]]), 0, 1
        for j in range(c.size):
            rank += c.data[c.simplex[j]] < level or (c.data[c.simplex[j]] == level and j < i)
        for j in range(rank + 1):
            ways = ways * (level + j) // (j + 1)
        place += ways
    emit(c, place, 1.0)
    return 0.0


def total(attribute: str, d: int = 1) -> Term:
    """Over the d-simplices, the sum of a numeric attribute on their vertices."""
    return _of_attribute("total", attribute, d, _sum, _numeric)


def _sum(c: State) -> float:
    found = 0.0
    for i in range(c.size):
        found += c.data[c.simplex[i]]
    return found


def spread(attribute: str, d: int = 1) -> Term:
    """Over the d-simplices, the range of a numeric attribute on their vertices."""
    return _of_attribute("spread", attribute, d, _range, _numeric)


def _range(c: State) -> float:
    low = high = c.data[c.simplex[0]]
    for i in range(1, c.size):
        low, high = min(low, c.data[c.simplex[i]]), max(high, c.data[c.simplex[i]])
    return high - low


def _numeric(name: str, values: pd.Series) -> Expansion:
    numbers = pd.to_numeric(values.astype(object), errors="coerce").to_numpy(float)
    for position in np.flatnonzero(~np.isfinite(numbers))[:1]:
        raise InputError(
            f"{name} needs numbers, but vertex {values.index.tolist()[position]!r} has {values.iloc[position]!r}"
        )
    return [name], numbers


def weighted(
    w: Callable[[Simplex], float] | Mapping[Any, float], d: int = 1, name: str | None = None
) -> Term:
    """Σ w(σ) over the d-simplices. `w` is a function of a tuple of labels, or a mapping in which absent means 0."""
    if not (callable(w) or isinstance(w, Mapping)):
        raise InputError(
            f"weighted() takes a function of a simplex, or a mapping, so it cannot be written as text; got {w!r}"
        )
    whole_number(d, "the dimension in weighted()")
    title = name or f"weighted({getattr(w, '__name__', 'w')}, {d})"
    listed = {} if callable(w) else _by_simplex(w, d, title)
    members = label_array(vertex for simplex in listed for vertex in simplex)

    def weigh(simplex: Simplex) -> float:
        try:
            weight = float(w(simplex) if callable(w) else listed.get(frozenset(simplex), 0))
        except Exception as error:
            raise InputError(f"{title} failed on {simplex}: {type(error).__name__}: {error}") from error
        if not np.isfinite(weight):
            raise InputError(f"{title} must be finite; it is {weight} on {simplex}")
        return weight

    def check(known: pd.Index) -> None:
        for position in np.flatnonzero(known.get_indexer(members) < 0)[:1]:
            simplex = number(members.reshape(-1, d + 1)[position // (d + 1)])[0]
            raise InputError(
                f"{title} lists {tuple(simplex.tolist())}, but there is no vertex {members.tolist()[position]!r}; "
                f"the vertices begin {known[:5].tolist()}"
            )

    def expand(frame: Frame) -> Statistic:
        def of(rows: np.ndarray) -> sparse.csr_array:
            return sparse.csr_array(
                np.fromiter(map(weigh, frame.example.named(rows)), float, len(rows))[:, None]
            )

        support = None
        if listed:
            rows = np.sort(frame.index.get_indexer(members).reshape(-1, d + 1), axis=1)
            support = unique_rows(rows[rows[:, 0] >= 0].astype(VERTEX), len(frame.labels))
        return Statistic.linear([title], frame, [Weights(d, of, support=support)], nonnegative=False)

    return Term(title, d, expand, source=weigh, check=check if listed else None)


def _by_simplex(w: Mapping[Any, float], d: int, title: str) -> dict[frozenset[Hashable], float]:
    listed = {}
    for key, weight in w.items():
        members = key if isinstance(key, tuple | frozenset) else (key,)
        simplex = frozenset(members)
        if len(simplex) < len(members):
            raise InputError(f"{title}: the key {key!r} repeats a vertex")
        if len(simplex) != d + 1:
            raise InputError(f"{title}: a key must have {d + 1} vertices, but {key!r} has {len(simplex)}")
        if simplex in listed:
            raise InputError(f"{title}: the simplex {key!r} is listed twice, in different orders")
        listed[simplex] = weight
    return listed


def _of_attribute(
    kind: str, attribute: str, d: int, function: Kernel, expand: Callable[[str, pd.Series], Expansion]
) -> Term:
    """A term from its kernel, and a function that gives its components' names and a number for each vertex."""
    name = call_text(kind, attribute, whole_number(d, f"the dimension in {kind}()"))
    if not isinstance(attribute, str):
        raise InputError(f'{name}: name the attribute as text, as in {kind}("class", {d})')

    def statistic(frame: Frame) -> Statistic:
        names, data = expand(name, frame.attribute(attribute, name))
        return _statistic(names, frame, d, function, data)

    return Term(name, d, statistic)


def _statistic(
    names: Sequence[str], frame: Frame, d: int, function: Kernel, by_vertex: np.ndarray
) -> Statistic:
    """The kernel knows each vertex only by its number in `by_vertex`."""

    def weights(numbers: np.ndarray) -> Weights:
        change = Change(function, [d], np.asarray(numbers, float))
        return Weights(
            d,
            lambda rows: change.on_rows(rows, len(names)),
            types=by_vertex,
            change=change,
            row_sum=d + 1 if function is _each_vertex else 1 if function is _combination else None,
            less=(lambda origin: weights(numbers - origin / (d + 1))) if function is _sum else None,
        )

    nonnegative = function is not _sum or by_vertex.min(initial=0) >= 0
    statistic = Statistic.linear(names, frame, [weights(by_vertex)], nonnegative)
    return replace(statistic, has_unit=function in (_sum, _range))

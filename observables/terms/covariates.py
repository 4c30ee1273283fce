"""Weighted counts Σ w(σ) a_σ over the simplices of one dimension. Each built-in term is only its kernel for w."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from itertools import combinations_with_replacement, islice
from math import comb
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from observables.chain.change import Change
from observables.chain.state import State, emit
from observables.complexes.complex import Simplex
from observables.complexes.labels import label_array, number
from observables.complexes.rows import VERTEX, locate, unique_rows
from observables.errors import InputError, TooLargeError, is_collection, require, whole_number
from observables.terms.term import Frame, Statistic, Term, Weights, call_text

MAX_COMBINATIONS = 100_000
_LEVELS_SHOWN = 10

Kernel = Callable[[State], float]


class Expansion(NamedTuple):
    """A term's components, and what its kernel reads: the header, and then a number for each vertex."""

    names: Sequence[str]
    by_vertex: np.ndarray
    header: tuple[float, ...] = ()


def degree(d: int = 1) -> Term:
    """For each vertex, the d-simplices that contain it."""
    name = call_text("degree", whole_number(d, "the dimension in degree()", 1))

    def expand(frame: Frame) -> Statistic:
        def by_class(classes: np.ndarray, names: Sequence[str]) -> Statistic:
            def value(c: Any) -> np.ndarray:
                return np.bincount(
                    classes[frame.numbered(c, c.rows(d))].ravel(), minlength=len(names)
                ).astype(float)

            statistic = _statistic(Expansion(names, classes), frame, d, _each_vertex)
            return replace(statistic, value=value, per_vertex=True)

        names = [f"{name}[{vertex}]" for vertex in frame.labels.tolist()]
        return replace(by_class(np.arange(len(names)), names), by_class=by_class)

    return Term(name, d, expand)


def _each_vertex(c: State) -> float:
    for i in range(c.size):
        if c.data[c.simplex[i]] >= 0:  # a reference level has no component
            emit(c, int(c.data[c.simplex[i]]), 1.0)
    return 0.0


def activity(attribute: str, d: int = 1, reference: Hashable = None) -> Term:
    """For each level of an attribute but the `reference`, the sum of `degree(d)` over the vertices that have it."""
    require(not is_collection(reference), "reference= in activity() is one level", reference)
    reference = _literal(reference)

    def expand(name: str, values: pd.Series) -> Expansion:
        levels, codes = _levels(values)
        if reference is not None:
            baseline = _baseline(name, levels, reference)
            codes = np.where(codes == baseline, -1, codes - (codes > baseline))
            del levels[baseline]
        return Expansion([f"{name}[{level}]" for level in levels], codes)

    return _of_attribute("activity", attribute, d, _each_vertex, expand, reference)


def _literal(level: Any) -> Any:
    """A level in a form that term text can hold."""
    level = level.item() if isinstance(level, np.generic) else level
    return level if level is None or type(level) in (str, int, float, bool) else str(level)


def _baseline(name: str, levels: list[Any], reference: Any) -> int:
    """The position of the level that equals the reference, or else is written as it is."""
    found = [i for i, level in enumerate(levels) if level == reference]
    found = found or [i for i, level in enumerate(levels) if str(level) == str(reference)]
    if not found:
        shown = ", ".join(map(repr, levels[:_LEVELS_SHOWN])) + ", …" * (len(levels) > _LEVELS_SHOWN)
        raise InputError(f"{name}: the reference {reference!r} is not a level; the levels are {shown}")
    if len(levels) == 1:
        raise InputError(
            f"{name}: the reference {reference!r} is the only level, so nothing is left to count"
        )
    return found[0]


def _levels(values: pd.Series) -> tuple[list[Any], np.ndarray]:
    if isinstance(values.dtype, pd.CategoricalDtype):
        return values.cat.categories.tolist(), values.cat.codes.to_numpy()
    distinct, codes = number(label_array(values))
    return distinct.tolist(), codes


def match(attribute: str, d: int = 1) -> Term:
    """The d-simplices whose vertices all have the same value of an attribute."""
    return _of_attribute(
        "match", attribute, d, _all_equal, lambda name, values: Expansion([name], pd.factorize(values)[0])
    )


def _all_equal(c: State) -> float:
    equal = True
    for i in range(1, c.size):
        equal &= c.data[c.simplex[i]] == c.data[c.simplex[0]]
    return equal


def mix(attribute: str, d: int = 1, reference: Sequence[Hashable] | None = None) -> Term:
    """For each combination of an attribute's levels but the `reference`, the d-simplices that have it."""
    if reference is not None:
        size = whole_number(d, "the dimension in mix()") + 1
        rule = f"reference= in mix() is a level for each of the {size} vertices, such as {('A',) * size}"
        require(is_collection(reference) and len(reference) == size, rule, reference)
        reference = tuple(sorted(map(_literal, reference), key=str))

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
        omitted = count
        if reference is not None:
            omitted = ordered.index(tuple(sorted(_baseline(name, levels, each) for each in reference)))
            del ordered[omitted]
        names = [f"{name}[{', '.join(str(levels[code]) for code in each)}]" for each in ordered]
        return Expansion(names, codes, header=(omitted,))

    return _of_attribute("mix", attribute, d, _combination, expand, reference)


def _combination(c: State) -> float:
    """The levels' place in that order, by the combinatorial number system. The header is the place to omit."""
    place, omitted = 0, int(c.data[0])
    for i in range(c.size):
        level, rank, ways = int(c.data[1 + c.simplex[i]]), 0, 1
        for j in range(c.size):
            other = c.data[1 + c.simplex[j]]
            rank += other < level or (other == level and j < i)
        for j in range(rank + 1):
            ways = ways * (level + j) // (j + 1)
        place += ways
    if place != omitted:
        emit(c, place - (place > omitted), 1.0)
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
    return Expansion([name], numbers)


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
    if callable(w) and isinstance(w, Mapping):  # counts of records, which may know other vertices too
        _by_simplex(dict(islice(w.items(), 1)), d, title)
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
            found = np.zeros(len(rows))
            asked = slice(None) if support is None else locate(support, rows, len(frame.labels)) >= 0
            found[asked] = np.fromiter(map(weigh, frame.example.named(rows[asked])), float)
            return sparse.csr_array(found[:, None])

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
    kind: str,
    attribute: str,
    d: int,
    function: Kernel,
    expand: Callable[[str, pd.Series], Expansion],
    reference: Any = None,
) -> Term:
    """A term from its kernel, and a function that expands it on the attribute's values."""
    name = call_text(kind, attribute, whole_number(d, f"the dimension in {kind}()"))
    if not isinstance(attribute, str):
        raise InputError(f'{name}: name the attribute as text, as in {kind}("class", {d})')

    def statistic(frame: Frame) -> Statistic:
        expansion = expand(name, frame.attribute(attribute, name))
        return _statistic(expansion, frame, d, function, is_whole=reference is None)

    return Term(name if reference is None else f"{name[:-1]}, reference={_text(reference)})", d, statistic)


def _text(reference: Any) -> str:
    if not isinstance(reference, tuple):
        return call_text("", reference)[1:-1]
    return f"({', '.join(map(_text, reference))}{',' * (len(reference) == 1)})"


def _statistic(
    expansion: Expansion, frame: Frame, d: int, function: Kernel, is_whole: bool = True
) -> Statistic:
    """Unless it `is_whole`, a component is left out, and the others no longer add up to a count."""
    names, by_vertex, header = expansion
    row_sums: dict[Kernel, float] = {_each_vertex: d + 1, _combination: 1} if is_whole else {}

    def weights(numbers: np.ndarray) -> Weights:
        change = Change(function, [d], np.concatenate([header, numbers], dtype=float))
        return Weights(
            d,
            lambda rows: change.on_rows(rows, len(names)),
            types=by_vertex,
            change=change,
            row_sum=row_sums.get(function),
            less=(lambda origin: weights(numbers - origin / (d + 1))) if function is _sum else None,
        )

    nonnegative = function is not _sum or by_vertex.min(initial=0) >= 0
    statistic = Statistic.linear(names, frame, [weights(by_vertex)], nonnegative)
    return replace(statistic, has_unit=function in (_sum, _range))

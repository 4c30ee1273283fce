"""Observed complexes, matched with their spaces and split into the problems that a fit solves."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from maxent.models.model import Model
from maxent.models.problem import Group, Problem
from maxent.spaces.space import Space, checked
from observables.complexes.complex import Complex
from observables.complexes.conversion import library_of
from observables.complexes.labels import label_array, number, overlaid
from observables.errors import InputError
from observables.terms.statistics import Statistics
from observables.terms.term import Frame, Term, Terms


@dataclass(frozen=True)
class Observed:
    """Complexes cut to their spaces' dimension, and the space of each."""

    complexes: Sequence[Complex]
    spaces: Sequence[Space]

    @classmethod
    def of(cls, data: Any, terms: Terms, space: Space | None) -> "Observed":
        reads = [term.reads for term in terms if term.reads is not None]
        needed = (
            (None if checked(space).margins else space.max_dim)
            if space is not None
            else max([1, *reads])
            if len(reads) == len(terms)
            else None
        )
        complexes = _complexes(data, needed)
        if space is None:
            complexes = _with_shared_levels(complexes)
            top = max(max(c.dim for c in complexes) if term.reads is None else term.reads for term in terms)
            spaces = _own_spaces(complexes, terms, max(top, 1))
        else:
            spaces = _with_attributes(space, complexes)
        cut = [each.cut(c) for c, each in zip(complexes, spaces, strict=True)]
        for place, (c, each) in enumerate(zip(cut, spaces, strict=True), 1):
            if objection := each.objection(c):
                raise InputError(f"{_which(place, cut)} is not among the {each}: {objection}")
        return cls(
            [
                c if space is None and each.all_vertices else each.adopt(c)
                for c, each in zip(cut, spaces, strict=True)
            ],
            spaces,
        )

    def problem(self, terms: Terms, layer: int | None = None) -> Problem:
        """The groups to pool, and the summed target: for the whole complexes, or for one layer."""
        measured: dict[int, Statistics] = {}
        groups: dict[Hashable, tuple[Space, Statistics, list[Complex]]] = {}
        for c, space in zip(self.complexes, self.spaces, strict=True):
            if id(space) not in measured:
                measured[id(space)] = stats_on(space, c, terms, layer)
            stats, key = measured[id(space)], id(space)
            if layer is not None:
                if layer and c.dim < 0:
                    continue
                c, space = c.skeleton(layer), space.above(c, layer - 1, layer)
            groups.setdefault((key, space), (space, stats, []))[2].append(c)
        first, *others = measured.values()
        if any(not stats.names.equals(first.names) for stats in others):
            raise InputError(
                f"{terms} has different components on these complexes, because their vertices differ. "
                "Give them the same vertices, or pass space=Space(vertices, all_vertices=False)"
            )
        return Problem.of_data(
            [Group(Model(space, stats), observed) for space, stats, observed in groups.values()]
        )

    def layers(self, terms: Terms) -> dict[int, Terms]:
        """The terms of each layer, lowest first. A term belongs to the highest dimension that it reads."""
        space = max(self.spaces, key=lambda each: each.max_dim)
        if space.flag or space.where or space.margins:
            raise InputError(f"a layered fit fills each dimension freely, so it cannot use the {space}")
        found: dict[int, list[Term]] = {}
        lowest = min(each.fixed_dim for each in self.spaces) + 1
        for term in self.split(terms):
            reads = space.max_dim if term.reads is None else term.reads
            found.setdefault(min(max(reads, lowest), max(space.max_dim, 1)), []).append(term)
        for dim in range(min(found), max(found)):
            if dim not in found:
                raise InputError(
                    f"dimension {dim} lies between layers that have terms but has none, so it could not be "
                    f"redrawn; add f({dim})"
                )
        return {dim: Terms(tuple(found[dim])) for dim in sorted(found)}

    def split(self, terms: Terms) -> list[Term]:
        dims = range(max(space.max_dim for space in self.spaces) + 1)
        return [part for term in terms for part in (map(term.by_layer, dims) if term.by_layer else [term])]


def stats_on(space: Space, c: Complex, terms: Terms, layer: int | None) -> Statistics:
    """The terms on the space's vertices. Users' functions are tried on the data, if those have them all."""
    example = c if len(c.labels) == space.n else space.base
    return Statistics.of(terms, Frame(example, space.max_dim if layer is None else layer))


def _which(place: int, complexes: Sequence[Complex]) -> str:
    return "the complex" if len(complexes) == 1 else f"complex {place}"


def _complexes(data: Any, max_dim: int | None) -> list[Complex]:
    """One complex or several, ours or another library's, which are closed only as far as `max_dim`."""
    if isinstance(data, Complex | np.ndarray) or library_of(data):
        data = [data]
    if isinstance(data, str) or not isinstance(data, Iterable):
        raise InputError(f"fit takes a Complex or a list of them; got {data!r}. Open a file with maxent.read")
    complexes = list(data.values() if isinstance(data, Mapping) else data)
    if not complexes:
        raise InputError("there is no complex to fit: the list is empty")
    for c in complexes:
        if not (isinstance(c, Complex | np.ndarray) or library_of(c)):
            raise InputError(f"fit takes a Complex or a list of them; the list holds {c!r}")
    return [c if isinstance(c, Complex) else Complex(c, max_dim=max_dim) for c in complexes]


def _with_shared_levels(complexes: list[Complex]) -> list[Complex]:
    """Pooled complexes get one list of levels for each attribute, so that `mix` has the same components in all."""
    tables = [c.attributes for c in complexes]
    if len(complexes) == 1 or any(table is None for table in tables):
        return complexes
    everyone, kinds = pd.concat(tables), {}
    for name, column in everyone.items():
        if not isinstance(column.dtype, pd.CategoricalDtype) and all(map(pd.api.types.is_hashable, column)):
            kinds[name] = pd.CategoricalDtype(
                pd.Index(number(label_array(column.dropna()))[0], tupleize_cols=False)
            )
    ends = np.cumsum([c.f(0) for c in complexes])
    everyone = everyone.astype(kinds)
    return [
        c.with_attributes(everyone.iloc[end - c.f(0) : end]) for c, end in zip(complexes, ends, strict=True)
    ]


def _own_spaces(complexes: list[Complex], terms: Terms, max_dim: int) -> list[Space]:
    """Each complex's own vertices; or any subset of them all, if the terms ask which are present."""
    differ = any(not np.array_equal(c.labels, complexes[0].labels) for c in complexes)
    if differ and _ask_for_vertices(terms, max(complexes, key=lambda c: c.f(0))):
        everyone = Complex((), np.concatenate([c.labels for c in complexes]))
        return _with_attributes(Space.around(everyone, -1, max_dim), complexes)
    if any(c.dim < 0 for c in complexes):
        raise InputError("a complex has no vertex; fit it with space=Space(vertices, all_vertices=False)")
    return _shared([Space.around(c.skeleton(0), 0, max_dim) for c in complexes])


def _ask_for_vertices(terms: Terms, c: Complex) -> bool:
    """Whether some component is the presence of one vertex."""
    frame = Frame(c, 0, exhaustive=False)
    return any(
        part.dim == 0 and part.support is not None
        for term in terms
        if not term.reads and term.source is None
        for part in term.expand(frame).weights or ()
    )


def _shared(spaces: list[Space]) -> list[Space]:
    """Equal spaces with equal attributes become one object, so that their sums are done once."""
    if len(spaces) == 1:
        return spaces
    first: dict[Hashable, Space] = {}
    return [first.setdefault((each, each.attributes_key), each) for each in spaces]


def _with_attributes(space: Space, complexes: list[Complex]) -> list[Space]:
    """The space for each complex, with that complex's attributes. The space's own fill the gaps.

    A vertex that a complex lacks could have been present, so it takes the values on which the others agree.
    """
    tables = [c.attributes if c.dim >= 0 else None for c in complexes]
    if all(table is None for table in tables):
        return [space] * len(complexes)
    general, agreed = space.base.attributes, None if space.all_vertices else _agreed(tables)
    spaces = []
    for place, (c, own) in enumerate(zip(complexes, tables, strict=True), 1):
        if space.states_attributes and own is not None:
            _refuse_conflict(general, own, _which(place, complexes))
        absent = None if agreed is None else agreed[~agreed.index.isin(c.labels)]
        sources = [general, own] if space.states_attributes else [own, general]
        spaces.append(space.with_attributes(overlaid([*sources, absent], space.base.labels)))
    spaces = _shared(spaces)
    distinct = {id(each): each.base for each in spaces}
    levelled = zip(distinct, _with_shared_levels(list(distinct.values())), strict=True)
    final = {key: space.with_attributes(base.attributes) for key, base in levelled}
    return [final[id(each)] for each in spaces]


def _agreed(tables: list[pd.DataFrame | None]) -> pd.DataFrame:
    """For each vertex, the values that are the same wherever they are given."""
    everyone = pd.concat([table for table in tables if table is not None])
    variety = everyone.astype(str).where(everyone.notna()).groupby(level=0, sort=False).nunique()
    return everyone.groupby(level=0, sort=False).first().where(variety == 1)


def _refuse_conflict(stated: Any, own: pd.DataFrame, which: str) -> None:
    for name in own.columns.intersection(stated.columns):
        pairs = pd.DataFrame(
            {"own": own[name], "stated": stated[name].reindex(own.index)}, dtype=object
        ).dropna()
        for vertex, mine, theirs in pairs[pairs["own"] != pairs["stated"]].head(1).itertuples():
            raise InputError(
                f"{which} has {name} = {mine!r} for vertex {vertex!r}, but the space has {theirs!r}. To use the "
                "data's attributes, leave attributes= out of the space; to use the space's, fit "
                "c.with_attributes(None)"
            )

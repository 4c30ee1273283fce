"""Observed complexes, matched with their spaces and split into the problems that a fit solves."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from maxent.engines.independent.engine import is_independent
from maxent.estimation.covariates import keys_of, with_covariates
from maxent.models.model import Model
from maxent.models.problem import Group, Problem
from maxent.spaces.completions import completions, seen, unseen
from maxent.spaces.space import Space, checked
from observables.complexes.complex import Complex
from observables.complexes.conversion import library_of
from observables.complexes.groups import Groups
from observables.complexes.labels import label_array, number, overlaid
from observables.errors import InputError, is_collection, require
from observables.terms.statistics import Statistics
from observables.terms.term import Frame, Term, Terms, as_terms


@dataclass(frozen=True)
class Observed:
    """Complexes cut to their spaces' dimension, and the space of each. What they hold is known to be present."""

    complexes: Sequence[Complex]
    spaces: Sequence[Space]

    @classmethod
    def of(
        cls, data: Any, terms: Terms, space: Space | None, missing: Any = None, covariates: Any = None
    ) -> "Observed":
        reads = [term.reads for term in terms if term.reads is not None]
        needed = (
            (None if checked(space).margins else space.max_dim)
            if space is not None
            else max([1, *reads])
            if len(reads) == len(terms)
            else None
        )
        complexes = _with_missing(complexes_of(data, needed), missing, _is_one(data))
        complexes = with_covariates(complexes, covariates, keys_of(data))
        if space is None:
            complexes = with_shared_levels(complexes)
            top = max(max(c.dim for c in complexes) if term.reads is None else term.reads for term in terms)
            spaces = _own_spaces(complexes, terms, max(top, 1))
        else:
            spaces = _with_attributes(space, complexes)
        cut = [seen(c, each) if c.missing else each.cut(c) for c, each in zip(complexes, spaces, strict=True)]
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

    @cached_property
    def has_gaps(self) -> bool:
        return any(c.missing for c in self.complexes)

    @cached_property
    def completions(self) -> list[Space]:
        """What each complex could have been."""
        return [*map(completions, self.complexes, self.spaces)]

    def expanded(self, terms: Any) -> Terms:
        """Checked against all the complexes at once, and with a term for each level of a covariate."""
        own = as_terms(terms).among([each.base.labels for each in self.spaces])
        return own.by_level(
            [each.frame for each in dict(zip(map(id, self.spaces), self.spaces, strict=True)).values()]
        )

    def problem(self, terms: Terms, layer: int | None = None) -> Problem:
        """The groups to pool, and the summed target: for the whole complexes, or for one layer."""
        measured: dict[int, Statistics] = {}
        groups: dict[Hashable, tuple[Space, Statistics, list[Complex]]] = {}
        for c, space in zip(self.complexes, self.spaces, strict=True):
            if id(space) not in measured:
                measured[id(space)] = Statistics.of(terms, frame_for(space, c, layer))
            stats, key = measured[id(space)], id(space)
            if layer is not None:
                if layer and c.dim < 0:
                    continue
                c, space = c.skeleton(layer), space.above(c, layer - 1, layer)
                _require_separable(c, space, stats)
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
        for simplex in (each for c in self.complexes for each in c.missing if len(each) <= min(found)):
            raise InputError(
                f"{simplex} is missing, so it needs a layer of its own; add f({len(simplex) - 1})"
            )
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


def frame_for(space: Space, c: Complex, layer: int | None) -> Frame:
    """The space's vertices. Users' functions are tried on the data, if those have them all."""
    example = c if len(c.labels) == space.n else space.base
    return Frame(example, space.max_dim if layer is None else layer)


def _require_separable(c: Complex, space: Space, stats: Statistics) -> None:
    """Only independent simplices can be fitted without knowing all of the skeleton below them."""
    if not is_independent(space, stats) and (unknown := unseen(c, range(1, space.max_dim))):
        raise InputError(
            f"{unknown[0]} is missing, and the layer {stats.terms} depends on the whole skeleton below it. Fit it "
            "without layered=True, or keep to counts and weights in that layer"
        )


def _is_one(data: Any) -> bool:
    return isinstance(data, Complex | np.ndarray) or bool(library_of(data))


def _with_missing(complexes: list[Complex], missing: Any, is_one: bool) -> list[Complex]:
    """These are missing besides any that the complexes have themselves."""
    if missing is None:
        return complexes
    require(is_collection(missing), "missing must list simplices, such as [(1, 4), (2, 3, 4)]", missing)
    lists = [missing] if is_one else [() if each is None else each for each in missing]
    rule = f"missing must have a list of simplices for each of the {len(complexes):,} complexes"
    require(len(lists) == len(complexes) and all(map(is_collection, lists)), rule, missing)
    lists = [[*own] for own in lists]
    require(is_one or all(map(is_collection, chain(*lists))), rule, missing)
    return [c.with_missing([*c.missing, *own]) for c, own in zip(complexes, lists, strict=True)]


def _which(place: int, complexes: Sequence[Complex]) -> str:
    return "the complex" if len(complexes) == 1 else f"complex {place}"


def complexes_of(data: Any, max_dim: int | None) -> list[Complex]:
    """One complex or several, ours or another library's, which are closed only as far as `max_dim`."""
    if _is_one(data):
        data = [data]
    if isinstance(data, Groups):
        raise InputError("fit takes a Complex, not the records behind one; pass groups.complex()")
    if isinstance(data, str) or not isinstance(data, Iterable):
        raise InputError(f"fit takes a Complex or a list of them; got {data!r}. Open a file with maxent.read")
    complexes = list(data.values() if isinstance(data, Mapping) else data)
    if not complexes:
        raise InputError("there is no complex to fit: the list is empty")
    for c in complexes:
        if not (isinstance(c, Complex | np.ndarray) or library_of(c)):
            raise InputError(f"fit takes a Complex or a list of them; the list holds {c!r}")
    return [c if isinstance(c, Complex) else Complex(c, max_dim=max_dim) for c in complexes]


def with_shared_levels(complexes: list[Complex]) -> list[Complex]:
    """Pooled complexes get one list of levels for each attribute, so that `mix` has the same components in all."""
    tables = [c.attributes for c in complexes]
    if any(table is None for table in tables) or all(table.equals(tables[0]) for table in tables[1:]):  # type: ignore[union-attr]
        return complexes
    everyone, kinds = pd.concat(tables), {}
    for name, column in everyone.items():
        if not isinstance(column.dtype, pd.CategoricalDtype) and all(map(pd.api.types.is_hashable, column)):
            kinds[name] = pd.CategoricalDtype(
                pd.Index(number(label_array(column.dropna().drop_duplicates()))[0], tupleize_cols=False)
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
    levelled = zip(distinct, with_shared_levels(list(distinct.values())), strict=True)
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

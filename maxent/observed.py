"""Observed complexes, matched with their spaces and split into the problems that a fit solves."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from maxent.ensemble import checked
from maxent.problem import Group, Problem
from maxent.space import Space
from observables.complex import Complex
from observables.errors import InputError
from observables.exchange import library_of
from observables.labels import label_array, number
from observables.model import Model
from observables.term import Frame, Term, Terms


@dataclass(frozen=True)
class Observed:
    """Complexes cut to their spaces' dimension, and the space of each."""

    complexes: Sequence[Complex]
    spaces: Sequence[Space]

    @classmethod
    def of(cls, data: Any, terms: Terms, space: Space | None) -> "Observed":
        reads = [term.reads for term in terms if term.reads is not None]
        needed = (
            checked(space).max_dim
            if space is not None
            else max([1, *reads])
            if len(reads) == len(terms)
            else None
        )
        complexes = _with_shared_levels(_complexes(data, needed))
        if space is None:
            top = max(max(c.dim for c in complexes) if term.reads is None else term.reads for term in terms)
            spaces = _own_spaces(complexes, terms, max(top, 1))
        else:
            spaces = [_with_attributes(checked(space), complexes[0])] * len(complexes)
        cut = [c.skeleton(each.max_dim) for c, each in zip(complexes, spaces, strict=True)]
        for place, (c, each) in enumerate(zip(cut, spaces, strict=True), 1):
            if objection := each.objection(c):
                which = "the complex" if len(cut) == 1 else f"complex {place}"
                raise InputError(f"{which} is not among the {each}: {objection}")
        return cls(cut if space is None else [spaces[0].adopt(c) for c in cut], spaces)

    def problem(self, terms: Terms, layer: int | None = None) -> Problem:
        """The groups to pool, and the summed target: for the whole complexes, or for one layer."""
        models: dict[int, Model] = {}
        groups: dict[Hashable, tuple[Space, Model, list[Complex]]] = {}
        for c, space in zip(self.complexes, self.spaces, strict=True):
            if id(space) not in models:
                example = c if len(c.labels) == space.n else space.base
                models[id(space)] = Model.of(terms, Frame(example, space.max_dim if layer is None else layer))
            model, key = models[id(space)], id(space)
            if layer is not None:
                if layer and c.dim < 0:
                    continue
                below = c.skeleton(layer - 1) if layer else space.base
                c, space = c.skeleton(layer), Space.around(below, layer - 1, layer)
            groups.setdefault((key, space), (space, model, []))[2].append(c)
        first, *others = models.values()
        if any(not model.names.equals(first.names) for model in others):
            raise InputError(
                f"{terms} has different components on these complexes, because their vertices differ. "
                "Give them the same vertices, or pass space=Space(vertices, all_vertices=False)"
            )
        target = np.sum([model.value(c) for _, model, observed in groups.values() for c in observed], axis=0)
        return Problem([Group(*group) for group in groups.values()], target)

    def layers(self, terms: Terms) -> dict[int, Terms]:
        """The terms of each layer, lowest first. A term belongs to the highest dimension that it reads."""
        space = max(self.spaces, key=lambda each: each.max_dim)
        if space.flag or space.where:
            raise InputError(f"a layered fit fills each dimension freely, so it cannot use the {space}")
        found: dict[int, list[Term]] = {}
        for term in self.split(terms):
            reads = space.max_dim if term.reads is None else term.reads
            found.setdefault(min(max(reads, space.fixed_dim + 1), max(space.max_dim, 1)), []).append(term)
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
    if differ and any(term.name in ("a()", "a(dim=0)") for term in terms):
        everyone = Complex((), np.concatenate([c.labels for c in complexes]))
        return [Space.around(everyone, -1, max_dim)] * len(complexes)
    shared: dict[Hashable, Space] = {}
    spaces = []
    for c in complexes:
        if c.dim < 0:
            raise InputError("a complex has no vertex; fit it with space=Space(vertices, all_vertices=False)")
        table, vertices = c.attributes, c.skeleton(0)
        key = len(complexes) > 1 and (
            vertices,
            table is None or pd.util.hash_pandas_object(table.astype(str)).sum(),
        )
        spaces.append(shared.setdefault(key, Space.around(vertices, 0, max_dim)))
    return spaces


def _with_attributes(space: Space, c: Complex) -> Space:
    """The space, with the data's attributes if it has none of its own."""
    if space.base.attributes is not None or c.attributes is None:
        return space
    base = space.base.with_attributes(c.attributes)
    return Space.around(base, space.fixed_dim, space.max_dim, space.flag, space.where)

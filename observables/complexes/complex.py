"""The immutable simplicial complex."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from copy import copy
from functools import cached_property
from itertools import chain
from math import comb
from typing import Any, cast, overload

import numpy as np
import pandas as pd

from observables.complexes import conversion, filling
from observables.complexes.closure import by_size, closure, entries
from observables.complexes.counts import Counts, LazyCounts
from observables.complexes.facets import Facets
from observables.complexes.labels import aligned, label_array, label_index, number
from observables.complexes.rows import VERTEX, locate, no_rows, unique_rows
from observables.errors import InputError, is_collection, require, whole_number

Simplex = tuple[Hashable, ...]


_FEW_ENTRIES = 2000  # with no more, the faces cost less than finding the facets
_MANY_ENTRIES = 20_000_000  # with more, a count is made only when it is asked for


class Complex:
    """A simplicial complex: the given simplices with all of their faces.

    `simplices` is an iterable of groups of labels, an (m, k) array of m simplices, an adjacency matrix, or an object of
    xgi, GUDHI, TopoNetX, HyperNetX, hypergraphx, networkx, igraph or pandas. `vertices` adds
    isolated vertices, `max_dim` cuts the closure, and `attributes` is a table indexed by vertex.

    >>> Complex([(1, 2, 3), (3, 4)], vertices=range(1, 6)).f_vector
    (5, 4, 1)
    """

    labels: np.ndarray
    """The vertices in canonical order; `rows` numbers them by position here."""
    _layers: Sequence[np.ndarray]
    """Rows by dimension; for a complex given by large groups, `Facets`, which makes them on demand."""
    _attributes: pd.DataFrame | None
    _gaps: Sequence[np.ndarray] = ()
    """Rows for the missing simplices, an array for each size."""

    def __init__(
        self,
        simplices: Iterable[Iterable[Hashable]] | np.ndarray = (),
        vertices: Iterable[Hashable] | None = None,
        *,
        max_dim: int | None = None,
        attributes: pd.DataFrame | Mapping[str, Any] | None = None,
    ) -> None:
        if vertices is not None and not is_collection(vertices):
            raise InputError(f"vertices must list the labels, such as range(1, 6); got {vertices!r}")
        groups, declared, own, missing = conversion.unpacked(simplices)
        everyone = np.concatenate([label_array(declared), label_array(() if vertices is None else vertices)])
        self._close(*flattened(groups), everyone, max_dim, own if attributes is None else attributes)
        if len(missing) and max_dim != 0:
            self._gaps = self._gap_rows(missing)

    @classmethod
    def from_incidence(cls, matrix: Any, max_dim: int | None = None) -> Complex:
        """From a matrix with a row for each vertex, labelled from 0, and a column for each group."""
        from scipy import sparse

        try:
            values = sparse.csc_array(matrix)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"from_incidence takes a matrix of numbers, vertices by groups: {error}"
            ) from None
        if np.isnan(values.data).any():
            raise InputError(
                "the incidence matrix has missing values; write 0 where a vertex is not in a group"
            )
        columns = values != 0
        return cls.from_groups(
            columns.indices, np.diff(columns.indptr), range(columns.shape[0]), max_dim=max_dim
        )

    @classmethod
    def from_groups(
        cls,
        members: Iterable[Hashable],
        sizes: np.ndarray,
        vertices: Iterable[Hashable] | None = None,
        *,
        max_dim: int | None = None,
        attributes: pd.DataFrame | None = None,
    ) -> Complex:
        """The closure of groups whose labels are laid end to end in `members`."""
        built, labels, counts = cls.__new__(cls), label_array(members), np.asarray(sizes)
        whole = counts.ndim == 1 and (counts.dtype.kind in "iu" or not len(counts)) and (counts >= 0).all()
        require(
            whole and counts.sum() == len(labels),
            f"sizes must be whole numbers that add up to the {len(labels):,} members",
            sizes,
        )
        built._close(labels, counts, vertices, max_dim, attributes)
        return built

    @classmethod
    def from_rows(
        cls, labels: np.ndarray, layers: Sequence[np.ndarray], attributes: pd.DataFrame | None = None
    ) -> Complex:
        """Wrap rows that are already sorted and closed, from dimension 0 up. Nothing is checked.

        Labels that are missing from `layers[0]` are dropped.
        """
        if len(layers[0]) < len(labels):
            present = layers[0][:, 0]
            layers = [np.searchsorted(present, rows).astype(VERTEX) for rows in layers]
            labels, attributes = labels[present], None if attributes is None else attributes.iloc[present]
        built = cls.__new__(cls)
        built._hold(labels, layers, attributes)
        return built

    @classmethod
    def from_facets(
        cls, labels: np.ndarray, facets: Sequence[np.ndarray], attributes: pd.DataFrame | None = None
    ) -> Complex:
        """Wrap sorted rows of facets, an array for each size, on all these vertices. Nothing is checked."""
        groups = {rows.shape[1]: rows for rows in facets if len(rows) and rows.shape[1] > 1}
        built = cls.__new__(cls)
        built._hold(labels, Facets(groups, len(labels), are_maximal=True), attributes)
        return built

    def _close(
        self, members: np.ndarray, sizes: np.ndarray, vertices: Any, max_dim: int | None, attributes: Any
    ) -> None:
        if max_dim is not None:
            whole_number(max_dim, "max_dim")
        extra = label_array(() if vertices is None else vertices)
        everyone = np.concatenate([members, extra]) if len(extra) else members
        labels, positions = number(everyone)
        groups, n = by_size(positions[: len(members)], sizes, len(labels)), len(labels)
        top = max(groups, default=1)
        kept = top if max_dim is None else min(top, max_dim + 1)
        is_large = kept == top > 3 and entries(groups, top) > _FEW_ENTRIES
        self._hold(
            labels, Facets(groups, n) if is_large else closure(groups, n, kept), aligned(attributes, labels)
        )

    def _hold(
        self, labels: np.ndarray, layers: Sequence[np.ndarray], attributes: pd.DataFrame | None
    ) -> None:
        self.labels, self._attributes = labels, attributes
        self._layers = layers if isinstance(layers, Facets) else tuple(rows for rows in layers if len(rows))
        for array in (labels, *(() if self._facets else self._layers)):
            array.setflags(write=False)

    @property
    def _facets(self) -> Facets | None:
        return self._layers if type(self._layers) is Facets else None

    def layers(self, top: int | None = None) -> Sequence[np.ndarray]:
        """Rows for each dimension up to `top`, or a refusal before any is made."""
        top = self.dim if top is None else top
        if facets := self._facets:
            facets.require(top)
        return self._layers[: top + 1]

    def _counts(self, count: Callable[[int], int]) -> Counts:
        if (facets := self._facets) and entries(facets.groups, len(facets)) > _MANY_ENTRIES:
            return cast(Counts, LazyCounts(count, self.dim, facets.require))
        return Counts.of(count, self.dim)

    @property
    def dim(self) -> int:
        """The highest dimension of a simplex; -1 for the complex with no vertex."""
        return len(self._layers) - 1

    @cached_property
    def vertices(self) -> tuple[Hashable, ...]:
        return tuple(self.labels.tolist())

    @property
    def attributes(self) -> pd.DataFrame | None:
        """A copy of the table of vertex attributes, in the order of `vertices`."""
        return None if self._attributes is None else self._attributes.copy()

    @property
    def missing(self) -> list[Simplex]:
        """The simplices that were not observed, lowest dimension first."""
        return [simplex for rows in self._gaps for simplex in self.named(rows)]

    def missing_rows(self, dim: int) -> np.ndarray:
        return next((rows for rows in self._gaps if rows.shape[1] == dim + 1), no_rows(dim))

    def rows(self, dim: int) -> np.ndarray:
        """The d-simplices as an array of positions in `vertices`."""
        return self._layers[dim] if whole_number(dim, "a dimension") <= self.dim else no_rows(dim)

    def candidates(self, dim: int) -> np.ndarray:
        """Rows for every d-simplex whose boundary is present, whether or not it is filled."""
        if whole_number(dim, "a dimension") == 0:
            return self.rows(0)
        return filling.candidates(self.rows(dim - 1), len(self.labels))

    def named(self, rows: np.ndarray) -> list[Simplex]:
        """Rows as tuples of labels."""
        return list(zip(*self.labels[rows.T].tolist(), strict=True))

    def simplices(self, dim: int | None = None) -> list[Simplex]:
        """The simplices of one dimension, or of all, as tuples of labels."""
        layers = self.layers() if dim is None else [self.rows(dim)]
        return [simplex for rows in layers for simplex in self.named(rows)]

    def facet_rows(self, dim: int) -> np.ndarray:
        """Rows for the d-simplices that are a face of no other."""
        if facets := self._facets:
            return facets.facet_rows(whole_number(dim, "a dimension"))
        rows = self.rows(dim)
        maximal = np.ones(len(rows), bool)
        maximal[filling.face_positions(rows, self.rows(dim + 1), len(self.labels))] = False
        return rows[maximal]

    def facet_layers(self) -> list[np.ndarray]:
        """Those rows, for each dimension that has any."""
        dims = [0, *(size - 1 for size in self._facets.by_size)] if self._facets else range(self.dim + 1)
        return [rows for rows in map(self.facet_rows, dims) if len(rows)]

    def facets(self) -> list[Simplex]:
        """The maximal simplices, isolated vertices included, lowest dimension first."""
        return [facet for rows in self.facet_layers() for facet in self.named(rows)]

    def f(self, dim: int) -> int:
        return len(self.rows(dim))

    def phi(self, dim: int) -> int:
        n = len(self.labels)
        if whole_number(dim, "a dimension") == 0 or self.f(dim - 1) == comb(n, dim):
            return comb(n, dim + 1)
        return filling.count_candidates(self.rows(dim - 1), n) if self.f(dim - 1) > dim else 0

    @property
    def f_vector(self) -> Counts:
        """f_d, the number of d-simplices, by dimension."""
        return self._counts(self.f)

    @property
    def phi_vector(self) -> Counts:
        """φ_d, the number of (d+1)-sets whose whole boundary is present, by dimension."""
        return self._counts(self.phi)

    def skeleton(self, dim: int) -> Complex:
        """The simplices of dimension `dim` and below."""
        is_whole = whole_number(dim, "a dimension") >= self.dim
        cut = self if is_whole else Complex.from_rows(self.labels, self.layers(dim), self._attributes)
        return cut._with_gaps([rows for rows in self._gaps if rows.shape[1] <= dim + 1])

    def with_layer(self, rows: np.ndarray) -> Complex:
        """The skeleton below these rows' dimension, with them on top. They must be candidates."""
        return Complex.from_rows(self.labels, [*self._layers[: rows.shape[1] - 1], rows], self._attributes)

    def filled(self, dim: int) -> Complex:
        """C^[d]: the (d−1)-skeleton with every d-simplex that it can hold."""
        return self.with_layer(self.candidates(dim))

    def with_cliques(self, max_dim: int) -> Complex:
        """The flag complex of the graph, up to `max_dim`; below dimension 2, the complex itself."""
        c = self
        for dim in range(2, whole_number(max_dim, "max_dim") + 1):
            if c.dim < dim - 1:
                break
            c = c.filled(dim)
        return c

    def with_vertices(self, vertices: Iterable[Hashable]) -> Complex:
        """The same simplices, with these vertices too."""
        labels, positions = number(np.concatenate([self.labels, label_array(vertices)]))
        gaps = [positions[rows] for rows in self._gaps]
        if facets := self._facets:
            moved = [positions[rows] for rows in facets.by_size.values()]
            return Complex.from_facets(labels, moved, aligned(self._attributes, labels))._with_gaps(gaps)
        layers = [
            np.arange(len(labels), dtype=VERTEX)[:, None],
            *(positions[rows] for rows in self._layers[1:]),
        ]
        return Complex.from_rows(labels, layers, aligned(self._attributes, labels))._with_gaps(gaps)

    def with_attributes(self, attributes: pd.DataFrame | Mapping[str, Any] | None) -> Complex:
        """The same simplices with another attribute table."""
        table = aligned(attributes, self.labels)
        return Complex.from_rows(self.labels, self._layers or [no_rows(0)], table)._with_gaps(self._gaps)

    def with_missing(self, simplices: Iterable[Iterable[Hashable]] | np.ndarray) -> Complex:
        """The same simplices, with these as the ones that were not observed, in place of any earlier list.

        >>> Complex([(1, 2), (2, 3)]).with_missing([(3, 1)])
        Complex([(1, 2), (2, 3)]).with_missing([(1, 3)])
        """
        require(is_collection(simplices), "missing simplices are listed, as in [(1, 2)]", simplices)
        return self._with_gaps(self._gap_rows(simplices))

    def _gap_rows(self, simplices: Any) -> list[np.ndarray]:
        members, sizes = flattened(simplices)
        positions = label_index(self.labels).get_indexer(label_index(members))
        for label in members[positions < 0][:1].tolist():
            raise InputError(f"a missing simplex has the vertex {label!r}, which the complex does not")
        starts, found = np.cumsum(sizes) - sizes, []
        for size in np.unique(sizes).tolist():
            rows = np.sort(positions[starts[sizes == size, None] + np.arange(size)])
            for row in rows[(np.diff(rows) == 0).any(axis=1) | (size < 2)][:1]:
                raise InputError(
                    f"a missing simplex has two or more distinct vertices; got {tuple(self.labels[row].tolist())}"
                )
            found.append(unique_rows(rows, len(self.labels)))
        return found

    def _with_gaps(self, gaps: Sequence[np.ndarray]) -> Complex:
        if not (gaps or self._gaps):
            return self
        other = copy(self)
        other._gaps = tuple(gaps)
        return other

    def with_labels(self, labels: np.ndarray) -> Complex:
        """The same rows under other labels, which are in canonical order. It has no attributes."""
        return Complex.from_rows(labels, self._layers or [no_rows(0)])._with_gaps(self._gaps)

    def relabel(self, names: Mapping[Hashable, Hashable]) -> Complex:
        """The same shape with vertices renamed. Attributes follow their vertices."""
        require(
            isinstance(names, Mapping | pd.Series), "relabel takes a mapping from old labels to new", names
        )
        labels, positions = number(label_array(names.get(vertex, vertex) for vertex in self.vertices))
        if len(labels) < len(self.labels):
            raise InputError("relabelling gives two vertices the same label")
        held = self.facet_layers() if self._facets else self._layers
        layers, gaps = (
            [unique_rows(np.sort(positions[rows], axis=1), len(labels)) for rows in each]
            for each in (held, self._gaps)
        )
        attributes = self._attributes
        if attributes is not None:
            attributes = attributes.iloc[np.argsort(positions)].set_axis(label_index(labels))
        build = Complex.from_facets if self._facets else Complex.from_rows
        return build(labels, layers or [no_rows(0)], attributes)._with_gaps(gaps)

    @overload
    def betti(self) -> Counts: ...
    @overload
    def betti(self, k: int) -> int: ...
    def betti(self, k: int | None = None) -> Counts | int:
        """Betti numbers mod 2: the k-th, or all of them up to the dimension."""
        top = self.dim if k is None else whole_number(k, "a dimension")
        if self._facets and k is not None and k < 2:
            return self._low_betti_numbers[k]
        from observables.complexes.homology import betti_numbers

        numbers = dict(enumerate(betti_numbers(self.layers(top + 1), top) if 0 <= top <= self.dim else []))
        return Counts.of(lambda dim: numbers.get(dim, 0), top) if k is None else numbers.get(k, 0)

    @cached_property
    def _low_betti_numbers(self) -> tuple[int, int]:
        from observables.complexes.loops import low_betti_numbers

        return low_betti_numbers(*cast(Facets, self._layers).incidence, len(self.labels))

    to_networkx = conversion.to_networkx
    to_xgi = conversion.to_xgi
    to_toponetx = conversion.to_toponetx
    to_gudhi = conversion.to_gudhi
    to_adjacency = conversion.to_adjacency
    to_incidence = conversion.to_incidence
    to_pandas = conversion.to_pandas

    @cached_property
    def _position(self) -> dict[Hashable, int]:
        return {label: position for position, label in enumerate(self.vertices)}

    def __contains__(self, simplex: Iterable[Hashable]) -> bool:
        try:
            row = sorted({self._position.get(label, -1) for label in simplex})
        except TypeError:
            raise InputError(
                f"a simplex is a group of vertices, such as (1,) or (1, 2); got {simplex!r}"
            ) from None
        if not row or row[0] < 0:
            return False
        if self._facets:
            return bool(self._facets.holds(row))
        return bool(locate(self.rows(len(row) - 1), np.array([row]), len(self.labels))[0] >= 0)

    def __eq__(self, other: object) -> bool:
        """Equal labels and simplices; attributes and missing simplices are not compared."""
        if not isinstance(other, Complex):
            return NotImplemented
        by_facets = self._facets or other._facets
        mine, theirs = ((c.labels, *(c.facet_layers() if by_facets else c._layers)) for c in (self, other))
        return len(mine) == len(theirs) and all(map(np.array_equal, mine, theirs))

    def __hash__(self) -> int:
        layers = self.facet_layers() if self.dim > 2 else self._layers
        return hash((self.vertices[:16], *(rows.tobytes() for rows in layers)))

    def __repr__(self) -> str:
        gaps = sum(map(len, self._gaps))
        end = f"; {gaps:,} missing>" if gaps else ">"
        if isinstance(counts := self.f_vector, LazyCounts):
            facets = sum(map(len, self.facet_layers()))
            return f"<Complex of dimension {self.dim}, with {facets:,} facets on {self.f(0):,} vertices{end}"
        if sum(counts) + gaps > 40:
            return f"<Complex with f = {counts}{end}"
        return f"Complex({self.facets()})" + f".with_missing({self.missing})" * bool(gaps)


def _is_record(group: Any) -> bool:
    """A mapping of fields to values, rather than a graph's view of neighbours, whose values are their attributes."""
    return isinstance(group, Mapping) and not all(isinstance(each, Mapping) for each in group.values())


def flattened(simplices: Any) -> tuple[np.ndarray, np.ndarray]:
    if isinstance(simplices, np.ndarray) and simplices.ndim == 2:
        return label_array(simplices.ravel()), np.full(len(simplices), simplices.shape[1])
    if not is_collection(simplices):
        raise InputError(
            f"a complex is built from groups of vertices, such as [(1, 2, 3)]; got {simplices!r}"
        )
    groups = []
    for group in simplices:
        if type(group) is not tuple and (_is_record(group) or not is_collection(group)):
            raise InputError(f"each simplex must be a group of vertices, such as (1, 2); got {group!r}")
        groups.append(tuple(group))
    return label_array(chain.from_iterable(groups)), np.fromiter(map(len, groups), np.int64, len(groups))

"""Complexes to and from the objects of other libraries.

Another library's object is known by its class's package, so none of them is imported to look at it.
"""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator, Mapping
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from observables.complexes.gaps import completed, ties_and_gaps
from observables.complexes.labels import label_array, label_index
from observables.errors import InputError

AnyComplex = Any
"""The class takes its `to_` methods from here, so it cannot be named."""


class Parts(NamedTuple):
    simplices: Any
    vertices: Any = ()
    attributes: pd.DataFrame | None = None
    missing: Any = ()


def library_of(data: Any) -> str | None:
    packages = (kind.__module__.partition(".")[0] for kind in type(data).__mro__)
    return next((package for package in packages if package in _UNPACKERS), None)


def unpacked(data: Any) -> Parts:
    """The groups, vertices and attributes of another library's object; anything else is only groups."""
    library = library_of(data)
    try:
        return _UNPACKERS[library](data) if library else _from_unknown(data)
    except AttributeError:
        raise InputError(f"a {type(data).__name__} from {library} cannot be read as a complex") from None


def attribute_table(records: Mapping[Hashable, Mapping[str, Any]]) -> pd.DataFrame | None:
    if not any(records.values()):
        return None
    return pd.DataFrame([dict(each) for each in records.values()], label_index(label_array(records)))


def attribute_records(c: AnyComplex) -> Iterator[tuple[Hashable, dict[str, Any]]]:
    """Each vertex with the attributes that it has."""
    table = c.attributes
    rows = [{}] * len(c.labels) if table is None or not len(table.columns) else table.to_dict("records")
    for vertex, row in zip(c.vertices, rows, strict=True):
        yield (
            vertex,
            {
                str(key): value
                for key, value in row.items()
                if not (pd.api.types.is_scalar(value) and pd.isna(value))
            },
        )


def is_adjacency(values: np.ndarray) -> bool:
    """Whether a table of numbers is a graph's matrix, which a list of simplices of the same shape cannot be."""
    if values.ndim != 2 or not 2 < len(values) == values.shape[1]:
        return False
    values = np.nan_to_num(values)
    repeats = (np.diff(np.sort(values)) == 0).any()
    is_symmetric = len(values) > 3 and (values == values.T).all()
    return bool(np.isin(values, (0, 1)).all() or (not values.diagonal().any() and (repeats or is_symmetric)))


def _from_matrix(values: np.ndarray, labels: np.ndarray) -> Parts:
    values = completed(values)
    return _from_cells(np.argwhere(values), values[values != 0], labels)


def _from_cells(cells: np.ndarray, values: np.ndarray, labels: np.ndarray) -> Parts:
    is_tie, gaps = ties_and_gaps(cells, values, len(labels))
    return Parts(labels[cells[is_tie]], labels, missing=labels[gaps])


def _from_unknown(data: Any) -> Parts:
    """Groups, or a dense adjacency matrix. Iterating over a graph or a table would give something else."""
    if (
        isinstance(data, list | tuple)
        and len(data) > 2
        and all(isinstance(row, list) and len(row) == len(data) for row in data)
    ):
        is_numeric = all(isinstance(cell, int | float) for row in data for cell in row)
        data = np.array(data) if is_numeric and is_adjacency(np.array(data)) else data
    if isinstance(data, np.ndarray) and data.ndim == 2:
        values = np.asarray(data)
        if values.dtype.kind in "biuf" and values.shape[1] > 2 and len(values):
            if is_adjacency(values):
                return _from_matrix(values, np.arange(len(values)))
            if len(values) > 1 and values.min() >= 0 and values.max() <= 1:
                raise InputError(
                    "an array of 0 and 1 lists no simplices; for vertices by groups, use Complex.from_incidence"
                )
        return Parts(values)
    if any(hasattr(type(data), name) or name in getattr(data, "__dict__", ()) for name in _STRUCTURE):
        raise InputError(
            f"a {type(data).__name__} cannot be read as a complex; pass a list of its groups of vertices"
        )
    return Parts(data)


def _from_igraph(graph: Any) -> Parts:
    records = [vertex.attributes() for vertex in graph.vs]
    is_named = len({each.get("name") for each in records} - {None}) == len(records)
    labels = label_array([each.pop("name") for each in records] if is_named else range(len(records)))
    edges = np.array(graph.get_edgelist(), int).reshape(-1, 2)
    return Parts(labels[edges], labels, attribute_table(dict(zip(labels.tolist(), records, strict=True))))


def _from_hypernetx(hypergraph: Any) -> Parts:
    return Parts(list(hypergraph.incidence_dict.values()), list(hypergraph.nodes))


def _from_hypergraphx(hypergraph: Any) -> Parts:
    if not any(kind.__name__ == "Hypergraph" for kind in type(hypergraph).__mro__):
        raise AttributeError  # the edges of the other kinds carry times, layers or directions
    nodes = hypergraph.get_nodes(metadata=True)
    return Parts(hypergraph.get_edges(), list(nodes), attribute_table(nodes))


def _from_networkx(graph: Any) -> Parts:
    if re.search("Edge(Data)?View", type(graph).__name__):
        return Parts([edge[:2] for edge in graph])
    return Parts(graph.edges(), list(graph), attribute_table(dict(graph.nodes(data=True))))


def _from_xgi(hypergraph: Any) -> Parts:
    nodes = hypergraph.nodes
    return Parts(
        hypergraph.edges.members(), list(nodes), attribute_table({node: nodes[node] for node in nodes})
    )


def _from_gudhi(tree: Any) -> Parts:
    return Parts([simplex for simplex, _ in tree.get_simplices()])


def _from_toponetx(other: Any) -> Parts:
    simplices = [tuple(simplex) for simplex in other.simplices]
    return Parts(
        simplices, (), attribute_table({each[0]: other[each] for each in simplices if len(each) == 1})
    )


def _from_scipy(matrix: Any) -> Parts:
    rows, columns = matrix.shape
    if rows != columns:
        raise InputError(
            f"a {rows} × {columns} matrix is not an adjacency matrix; "
            "for vertices by groups, use Complex.from_incidence"
        )
    cells = matrix.tocoo()
    return _from_cells(np.column_stack([cells.row, cells.col]), cells.data, np.arange(rows))


def _from_pandas(table: Any) -> Parts:
    if isinstance(table, pd.Series):
        return Parts(table.tolist())
    if (
        len(table) > 2
        and table.index.equals(table.columns)
        and all(kind.kind in "biuf" for kind in table.dtypes)
    ):
        values = table.to_numpy(float, na_value=np.nan)
        if not isinstance(table.index, pd.RangeIndex) or is_adjacency(values):
            return _from_matrix(values, label_array(table.index))
    names = {str(name).casefold(): name for name in table.columns}
    if {"group", "member"} <= names.keys():
        if table[names["group"]].isna().any():
            raise InputError("a row of the table has no group")
        return Parts(
            table.groupby(names["group"], sort=False, observed=True)[names["member"]].agg(list).tolist()
        )
    if list(names)[:2] == ["source", "target"] or list(names) == ["0", "1"]:
        return Parts(table.iloc[:, :2].to_numpy())
    raise InputError(
        f"a table with columns {list(table.columns)[:8]} could be read several ways. Give it the columns "
        "source and target first, or group and member; or pass table.to_numpy() if each row is a simplex"
    )


_STRUCTURE = ("edges", "nodes", "hyperedges", "get_edges", "columns", "numberOfNodes")
_UNPACKERS = {
    "igraph": _from_igraph,
    "hypernetx": _from_hypernetx,
    "hypergraphx": _from_hypergraphx,
    "networkx": _from_networkx,
    "xgi": _from_xgi,
    "gudhi": _from_gudhi,
    "toponetx": _from_toponetx,
    "scipy": _from_scipy,
    "pandas": _from_pandas,
}


def to_networkx(c: AnyComplex) -> Any:
    """The 1-skeleton, with attributes."""
    import networkx as nx

    graph = nx.Graph()
    graph.add_nodes_from(attribute_records(c))
    graph.add_edges_from(c.simplices(1))
    return graph


def to_xgi(c: AnyComplex) -> Any:
    """An xgi SimplicialComplex, with attributes."""
    import xgi

    c.layers()  # it lists every face, so too many are refused first
    other = xgi.SimplicialComplex()
    other.add_nodes_from(c.vertices)
    other.set_node_attributes(dict(attribute_records(c)))
    other.add_simplices_from(dict(enumerate(list(facet) for facet in c.facets() if len(facet) > 1)))
    return other


def to_toponetx(c: AnyComplex) -> Any:
    """A TopoNetX SimplicialComplex, with attributes."""
    import toponetx

    c.layers()
    other = toponetx.SimplicialComplex(c.facets())
    for vertex, own in attribute_records(c):
        other[(vertex,)].update(own)
    return other


def to_gudhi(c: AnyComplex) -> Any:
    """A SimplexTree. GUDHI takes only 32-bit labels, so others become positions in `vertices`."""
    from observables.complexes.homology import simplex_tree

    fits = c.labels.dtype != object and ((c.labels >= 0) & (c.labels < 2**31)).all()
    return simplex_tree([c.labels[rows] if fits else rows for rows in c.layers()])


def to_adjacency(c: AnyComplex) -> Any:
    """The 1-skeleton as a symmetric sparse matrix, in the order of `vertices`. A missing edge is NaN."""
    from scipy import sparse

    upper = sparse.csr_array((np.ones(c.f(1), int), tuple(c.rows(1).T)), shape=(c.f(0), c.f(0)))
    if len(gaps := c.missing_rows(1)):
        upper = upper + sparse.csr_array((np.full(len(gaps), np.nan), tuple(gaps.T)), shape=upper.shape)
    return upper + upper.T


def to_incidence(c: AnyComplex) -> Any:
    """A sparse matrix with a row per vertex and a column per facet."""
    from scipy import sparse

    groups, members = _memberships(c)
    return sparse.csr_array(
        (np.ones(len(groups), int), (members, groups)), shape=(c.f(0), groups.max(initial=-1) + 1)
    )


def to_pandas(c: AnyComplex) -> pd.DataFrame:
    """The facets as a table with the columns group and member."""
    groups, members = _memberships(c)
    return pd.DataFrame({"group": groups, "member": pd.Series(c.labels[members], dtype=c.labels.dtype)})


def _memberships(c: AnyComplex) -> tuple[np.ndarray, np.ndarray]:
    facets = c.facet_layers() or [c.rows(0)]
    sizes = np.fromiter(chain.from_iterable([rows.shape[1]] * len(rows) for rows in facets), int)
    return np.repeat(np.arange(len(sizes)), sizes), np.concatenate([rows.ravel() for rows in facets])

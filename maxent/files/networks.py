"""Graph formats: MatrixMarket, GraphML, GML and Pajek. Directions and weights are ignored."""

import io
import re
from itertools import chain
from typing import Any

import numpy as np

from maxent.files.records import Records
from maxent.files.text import typed
from maxent.spaces.definition import MAX_VERTICES
from observables.complexes.conversion import attribute_table
from observables.complexes.labels import label_array
from observables.errors import InputError, TooLargeError


def read_matrix_market(text: str) -> Records:
    from scipy import sparse
    from scipy.io import mminfo, mmread

    data = re.sub(r"\A\s*%+", "%%", text, count=1).replace("\r\n", "\n").replace("\r", "\n").encode() + b"\n"
    try:
        rows, columns, entries, *_ = mminfo(io.BytesIO(data))
        if entries > len(data):
            raise ValueError(f"its size line promises {entries:,} entries")
        matrix = sparse.coo_array(mmread(io.BytesIO(data)))
    except (ValueError, OverflowError) as error:
        raise InputError(f"it is not valid MatrixMarket: {error}") from None
    if rows != columns:
        raise InputError(
            f"it is a {rows} × {columns} matrix, not a square adjacency matrix. For vertices by groups, "
            "use maxent.Complex.from_incidence(scipy.io.mmread(path))"
        )
    kept = matrix.data != 0
    if "general" not in text[:200].partition("\n")[0].lower():
        kept &= matrix.row >= matrix.col  # scipy has mirrored each entry
    return Records.of_edges(np.column_stack([matrix.row, matrix.col])[kept] + np.int64(1), _numbered(rows))


def _numbered(count: int) -> np.ndarray:
    if count > MAX_VERTICES // 10:
        raise TooLargeError(f"the file declares {count:,} vertices, past the limit of {MAX_VERTICES // 10:,}")
    return np.arange(1, count + 1)


def read_graphml(text: str) -> Records:
    import networkx as nx

    if "<!ENTITY" in text:
        raise InputError("it defines XML entities, which GraphML does not need")
    if len(re.findall(r"<(?:\w+:)?graph[\s>]", text)) > 1:
        raise InputError("it holds several graphs; save one to a file of its own")
    return _graph_records("GraphML", lambda: nx.parse_graphml(text.lstrip(), force_multigraph=True), ())


def read_gml(text: str) -> Records:
    import networkx as nx

    # Repeated edges are merged later; networkx refuses them unless the file declares a multigraph.
    declared = re.sub(
        r"\bgraph\s*\[", "graph [ multigraph 1 ", re.sub(r"(?m)^\s*multigraph\s+\d", "", text), count=1
    )
    return _graph_records("GML", lambda: nx.parse_gml(declared, label=None), ("label", "name"))


def _graph_records(kind: str, parse: Any, label_keys: tuple[str, ...]) -> Records:
    try:
        graph = parse()
    except Exception as error:  # networkx and the XML parser raise many kinds
        raise InputError(f"it is not valid {kind}: {error}") from None
    nodes = dict(graph.nodes(data=True))
    names = list(nodes)
    for key in label_keys:  # a name is the label only if every vertex has its own
        if len({str(own[key]) for own in nodes.values() if key in own}) == len(nodes):
            names = [own.pop(key) for own in nodes.values()]
            break
    labels = typed(np.array([str(name) for name in names], object))
    place = {node: i for i, node in enumerate(nodes)}
    ends = np.fromiter((place[node] for node in chain.from_iterable(graph.edges())), np.int64)
    attributes = attribute_table(dict(zip(labels.tolist(), nodes.values(), strict=True)))
    return Records.of_edges(labels[ends].reshape(-1, 2), labels, attributes)


def read_pajek(text: str) -> Records:
    """networkx's parser merges vertices that share a name and skips list sections, so this is our own."""
    section, count, row = "", 0, 0
    names: dict[int, str] = {}
    pairs: list[tuple[int, int]] = []
    for number, line in enumerate(re.split(r"\r\n|\r|\n", text), 1):
        cells = [quoted or bare for quoted, bare in re.findall(r'"([^"]*)"|(\S+)', line)]
        try:
            if not cells or cells[0].startswith("%"):
                continue
            if cells[0].startswith("*"):
                section, row = cells[0][1:].lower(), 0
                if section == "vertices" and (count or len(cells) > 2):
                    raise ValueError("only a single one-mode network can be read")
                count = int(cells[1]) if section == "vertices" else count
            elif section == "vertices":
                names[int(cells[0])] = cells[1] if len(cells) > 1 else cells[0]
            elif section in ("edges", "arcs"):
                pairs.append((int(cells[0]), int(cells[1])))
            elif section in ("edgeslist", "arcslist"):
                pairs += [(int(cells[0]), int(other)) for other in cells[1:]]
            elif section == "matrix":
                row += 1
                pairs += [(row, column) for column, value in enumerate(cells, 1) if float(value)]
            else:
                raise ValueError(f"data in a section *{section} cannot be read")
        except (ValueError, IndexError) as error:
            raise InputError(f"line {number} is not valid Pajek: {error}") from None
    vertices, ends = _numbered(count), label_array(chain.from_iterable(pairs)).reshape(-1, 2)
    if ((ends < 1) | (ends > count)).any():
        raise InputError(f"an edge names a vertex outside the {count} that *Vertices declares")
    if len(set(names.values())) == count and set(names) == set(vertices.tolist()):
        labels = typed(np.array([names[vertex] for vertex in vertices.tolist()], object))
        return Records.of_edges(labels[ends - 1], labels)
    return Records.of_edges(
        ends, vertices, attribute_table({key: {"label": name} for key, name in names.items()})
    )

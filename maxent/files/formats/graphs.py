"""GraphML, GML, GEXF and node-link JSON, by way of networkx."""

import io
import json
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from maxent.files.delimited import MISSING
from maxent.files.records import UNDIRECTED, Records, described
from maxent.files.source import Source
from maxent.files.text import typed
from observables.complexes.conversion import attribute_table
from observables.errors import InputError


def _xml(source: Source) -> str:
    if "<!ENTITY" in source.text:
        raise InputError("it defines XML entities, which a graph does not need")
    if len(re.findall(r"<(?:\w+:)?graph[\s>]", source.text)) > 1:
        raise InputError("it holds several graphs; save one to a file of its own")
    return source.text.lstrip()


def read_graphml(source: Source) -> Records:
    text = _xml(source)
    return _graph_records(source, "GraphML", lambda nx: nx.parse_graphml(text, force_multigraph=True), ())


def read_gexf(source: Source) -> Records:
    # networkx knows few of the versions' namespaces, and refuses a mix of directed and undirected edges.
    text = re.sub(r"https?://(www\.)?gexf\.net/1\.\d(draft)?", "http://www.gexf.net/1.2draft", _xml(source))
    text = re.sub(r"""\stype=["']((un)?directed|mutual)["']""", "", text)
    return _graph_records(source, "GEXF", lambda nx: nx.read_gexf(io.StringIO(text)), ("label",))


def read_node_link(source: Source) -> Records:
    def parse(nx: Any) -> Any:
        document = json.loads(source.text)
        ties = document.get("links", document.get("edges"))
        ids = [node.get("id", place) for place, node in enumerate(document["nodes"])]
        graph = nx.MultiDiGraph() if document.get("directed") else nx.MultiGraph()
        graph.add_nodes_from(
            zip(
                ids, ({k: v for k, v in each.items() if k != "id"} for each in document["nodes"]), strict=True
            )
        )
        graph.add_edges_from((tie["source"], tie["target"], tie) for tie in ties)
        if len(graph) != len(ids):
            raise ValueError("its links name a node that it does not list")
        return graph

    return _graph_records(source, "node-link JSON", parse, ())


def read_gml(source: Source) -> Records:
    # networkx reads an exponent only after a decimal point, and repeated edges only in a declared multigraph.
    text = re.sub(
        r'("[^"]*")|(?<![\w.])(\d+)(?=[eE][+-]?\d)', lambda found: found[1] or f"{found[2]}.0", source.text
    )
    text = re.sub(
        r"\bgraph\s*\[", "graph [ multigraph 1 ", re.sub(r"(?m)^\s*multigraph\s+\d", "", text), count=1
    )
    return _graph_records(source, "GML", lambda nx: nx.parse_gml(text, label=None), ("label", "name"))


def _graph_records(
    source: Source, kind: str, parse: Callable[[Any], Any], label_keys: tuple[str, ...]
) -> Records:
    import networkx

    try:
        graph = parse(networkx)
    except Exception as error:  # networkx and the XML parser raise many kinds
        raise InputError(f"it is not valid {kind}: {error}") from None
    nodes = {node: graph.graph.get("node_default", {}) | own for node, own in graph.nodes(data=True)}
    names = list(nodes)
    for key in label_keys:  # a name is the label only if every vertex has its own
        if len({str(own[key]) for own in nodes.values() if own.get(key) is not None}) == len(nodes):
            names = [own.pop(key) for own in nodes.values()]
            break
    labels = typed(np.array([str(name) for name in names], object))
    place, usual = {node: i for i, node in enumerate(nodes)}, graph.graph.get("edge_default", {})
    edges = [(place[u], place[v], _is_tie(usual | own)) for u, v, own in graph.edges(data=True)]
    rows = np.array(edges, np.int64).reshape(-1, 3)
    values = ({key: value for key, value in own.items() if _is_given(value)} for own in nodes.values())
    attributes = attribute_table(dict(zip(labels.tolist(), values, strict=True)))
    ties = [usual | own for *_, own in graph.edges(data=True) if _is_tie(usual | own)]
    found = Records.of_edges(
        labels[rows[rows[:, 2] > 0, :2]],
        labels,
        attributes,
        [UNDIRECTED] * graph.is_directed(),
        **described(ties, source.options),
    )
    found.dropped["zero weight"] = int((rows[:, 2] == 0).sum())
    return found


def _is_tie(edge: dict[str, Any]) -> bool:
    return edge.get("weight", edge.get("value")) not in (0, "0", "0.0")


def _is_given(value: Any) -> bool:
    return value is not None and not (isinstance(value, str) and value in MISSING)

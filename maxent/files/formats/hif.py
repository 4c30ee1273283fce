"""The Hypergraph Interchange Format, and xgi's older JSON."""

import json
import re
from dataclasses import replace
from functools import cache
from itertools import chain
from typing import Any

import numpy as np

from maxent.files.records import Records, described
from maxent.files.source import Options, Source
from maxent.files.text import typed
from observables.complexes.complex import Complex
from observables.complexes.conversion import attribute_records, attribute_table
from observables.complexes.labels import label_array
from observables.errors import InputError

_CREATOR = "simplicial-maxent"


def _list_of(identifiers: list[str], **others: Any) -> dict[str, Any]:
    """The rule for a list of records that have these identifiers, and may have a weight and attributes."""
    fields = {name: {"type": ["string", "integer"]} for name in identifiers}
    fields |= {"weight": {"type": "number"}, "attrs": {"type": "object"}, **others}
    return {"type": "array", "items": _only(fields, identifiers)}


def _only(fields: dict[str, Any], required: list[str]) -> dict[str, Any]:
    return {"type": "object", "properties": fields, "required": required, "additionalProperties": False}


@cache
def _validator() -> Any:
    import fastjsonschema

    sections = {
        "incidences": _list_of(["edge", "node"], direction={"enum": ["head", "tail"]}),
        "nodes": _list_of(["node"]),
        "edges": _list_of(["edge"]),
        "network-type": {"enum": ["asc", "directed", "undirected"]},
        "metadata": {"type": "object"},
    }
    return fastjsonschema.compile(_only(sections, ["incidences"]))


def parsed_json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is not valid JSON: {error}") from None


def open_hif(source: Source) -> Records:
    return read_hif(parsed_json(source.exact_text), source.options)


def open_xgi(source: Source) -> Records:
    return read_xgi(parsed_json(source.exact_text), source.options)


def read_hif(document: Any, options: Options) -> Records:
    try:
        _validator()(document)
    except ValueError as error:
        reason = re.sub(r"^data ", "the file ", str(error)).removeprefix("data.")
        raise InputError(f"it is not valid HIF: {reason}") from None
    edges, members = (label_array(each[key] for each in document["incidences"]) for key in ("edge", "node"))
    nodes = _attributes(document, "node")
    dropped = {"direction": sum("direction" in each for each in document["incidences"])}
    metadata = document.get("metadata", {})
    found = Records.of_memberships(
        edges,
        members,
        vertices=label_array(nodes),
        attributes=attribute_table(nodes),
        dropped=dropped,
        missing=metadata.get("missing", ()) if metadata.get("creator") == _CREATOR else (),
    )
    if not options.in_full:
        return found
    own = _attributes(document, "edge")
    return replace(found, **described([own.get(edge, {}) for edge in dict.fromkeys(edges.tolist())], options))


def _attributes(document: Any, kind: str) -> dict[Any, dict[str, Any]]:
    """Of each node, or of each edge."""
    found: dict[Any, dict[str, Any]] = {}
    for each in document.get(f"{kind}s", ()):
        weight = {"weight": each["weight"]} if "weight" in each else {}
        found.setdefault(each[kind], {}).update(weight | each.get("attrs", {}))
    return found


def read_xgi(document: Any, options: Options) -> Records:
    """JSON keys are always text, so labels are typed as in a text file."""
    groups, nodes = (
        document.get(key, {}) if isinstance(document, dict) else None for key in ("edge-dict", "node-data")
    )
    if not (
        isinstance(groups, dict)
        and isinstance(nodes, dict)
        and "edge-dict" in document
        and all(
            isinstance(each, list) and all(isinstance(v, str | int) for v in each) for each in groups.values()
        )
        and all(isinstance(each, dict) for each in nodes.values())
    ):
        raise InputError(
            'xgi\'s JSON needs "edge-dict" with a list of nodes for each edge, and "node-data" with objects'
        )
    labels = typed(np.array([*nodes, *chain.from_iterable(groups.values())], object))
    vertices, sizes = labels[: len(nodes)], np.fromiter(map(len, groups.values()), np.int64)
    attributes = attribute_table(dict(zip(vertices.tolist(), nodes.values(), strict=True)))
    data = document.get("edge-data")
    own = (
        [each if isinstance(each, dict) else {} for each in map(data.get, groups)]
        if isinstance(data, dict)
        else []
    )
    return Records(labels[len(nodes) :], sizes, vertices, attributes, **described(own, options))


def hif_text(c: Complex) -> str:
    groups = (facet for facet in c.facets() if len(facet) > 1)
    document = {
        "network-type": "asc",
        "metadata": {"creator": _CREATOR} | ({"missing": c.missing} if c.missing else {}),
        "nodes": [{"node": vertex} | ({"attrs": own} if own else {}) for vertex, own in attribute_records(c)],
        "incidences": [
            {"edge": edge, "node": vertex} for edge, facet in enumerate(groups) for vertex in facet
        ],
    }
    try:
        return json.dumps(document, allow_nan=False, default=_plain) + "\n"
    except (TypeError, ValueError) as error:
        raise InputError(f"an attribute cannot be written as JSON: {error}") from None


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if hasattr(value, "isoformat"):
        return value.isoformat()
    raise TypeError(f"{value!r} is not a number, text, list or date")

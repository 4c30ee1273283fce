"""Facets in brackets of any kind: one list of lists, perhaps named or inside JSON; or a run of tuples."""

import ast
import json
import re
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np

from maxent.files.delimited import NUMBER
from maxent.files.records import Records
from maxent.files.source import Source
from maxent.files.text import typed
from observables.complexes.conversion import is_adjacency
from observables.complexes.labels import label_array
from observables.errors import InputError

BEGINS = "|".join(
    [
        r"[\[({]\s*[\[({]|\[\s*\]",  # lists in a list
        r'[\[({](?!\s*"[^"]*"\s*:)[^\[\](){}]+[\])}][ \t,;]*([\r\n\[({#]|$)',  # a tuple alone on its line
        r"[^\s,;\[({]+\s*(:?=|<-)\s*([\w.]+\()?[\[({]|[\w.]+\(\s*[\[{]",  # a name, or a call
        r'\{\s*"(?i:facets|simplices)"\s*:\s*\[',
    ]
)
_KEYS = r"(maximal_?)?(facets?|simplices|faces|cells|triangles)|triangulation|hyperedges|groups|edges"
_TOKEN = re.compile(
    r""""[^"\r\n]*"|'[^'\r\n]*'|(?:\#|%|//)[^\r\n]*|[\[\](){},;]|[^\s\[\](){},;][^\r\n\[\](){},;]*"""
)
_CLOSING = {"[": "]", "(": ")", "{": "}"}


def is_wrapped(text: str) -> bool:
    return bool(re.search(r'"\s*:\s*\[\s*\[', text))


def read(source: Source) -> Records:
    try:
        groups, vertices = _unwrapped(json.loads(re.sub(r"(?m)^\s*(#|//).*", "", source.text)))
        labelled: Any = label_array
    except (json.JSONDecodeError, RecursionError):
        groups, vertices, labelled = (
            _facets(_nested(source.text)),
            [],
            lambda cells: typed(np.array(cells, object)),
        )
    if not all(
        isinstance(each, list) and not any(isinstance(v, list | dict) for v in each) for each in groups
    ):
        raise InputError(
            "its brackets do not hold one list of groups; save each complex to a file of its own"
        )
    cells, sizes = [*chain.from_iterable(groups)], np.fromiter(map(len, groups), np.int64)
    if (
        len(cells) == len(groups) ** 2
        and (sizes == len(groups)).all()
        and (matrix := _matrix(groups)) is not None
    ):
        return Records.of_matrix(matrix, np.arange(1, len(matrix) + 1), ["an adjacency matrix"])
    for group in groups:
        if len(group) > max(len(set(group)), 2):
            raise InputError(
                f"the group {str(group)[:60]} lists a vertex twice, so these may not be vertices"
            )
    if odd := [cell for cell in set(cells) if re.fullmatch(r"-?\d*\.(?!0$)\d+|.*\.\..*", str(cell))]:
        raise InputError(f"{odd[0]} looks like a weight, a coordinate or a range, and not a vertex")
    *ends, last = zip(*groups, strict=True) if groups and (sizes == 3).all() else [(), ()]
    is_number = [{bool(NUMBER.fullmatch(str(cell))) for cell in each} for each in (chain(*ends), last)]
    if is_number == [{False}, {True}] or (groups and {*map(str, groups[0])} >= {"source", "target"}):
        raise InputError("its rows look like a table, with weights or a header; save it as CSV")
    return Records(labelled(cells), sizes, label_array(vertices))


def _matrix(groups: list[list[Any]]) -> np.ndarray | None:
    try:
        values = np.array(groups, float)
    except ValueError:
        return None
    return values if is_adjacency(values) else None


def _unwrapped(document: Any) -> tuple[list[Any], list[Any]]:
    """The groups in JSON, and any vertices that it declares."""
    if isinstance(document, list) and len(document) == 1 and isinstance(document[0], dict):
        document = document[0]
    if isinstance(document, list):
        return document if any(isinstance(each, list | dict) for each in document) else [document], []
    if not isinstance(document, dict):
        raise InputError("it holds no list")
    lists = {key: each for key, each in document.items() if isinstance(each, list) and each}
    nested = [key for key, each in lists.items() if isinstance(each[0], list)]
    inner = [each for each in document.values() if isinstance(each, dict) and is_wrapped(json.dumps(each))]
    if not nested and len(inner) == 1:
        return _unwrapped(inner[0])
    named = [key for key in nested if re.fullmatch(_KEYS, key.casefold())]
    if lists and len(lists) == len(document) and not nested:
        if not {str(cell) for each in lists.values() for cell in each}.isdisjoint(lists):
            raise InputError(
                "its keys are among its members, as in an adjacency list; save it as an edge list"
            )
        return list(lists.values()), []
    if not named and len(nested) != 1:
        raise InputError('no single list in it holds the groups; give that one the key "facets"')
    groups = [group for key in named or nested for group in lists[key]]
    declared = lists.get("vertices") or lists.get("nodes") or []
    if any(isinstance(each, list | dict) for each in declared):
        return groups, []
    used = {
        each
        for group in groups
        if isinstance(group, list)
        for each in group
        if not isinstance(each, list | dict)
    }
    if declared and used - set(declared) and used & set(declared) and min(used, key=str) != 0:
        raise InputError(
            f"{min(used - set(declared), key=str)!r} is not among its vertices, and may be a weight"
        )
    return groups, declared if used <= set(declared) else []


def _nested(text: str) -> list[Any]:
    """Lists within lists, of words. Without commas, spaces part the words."""
    stack: list[tuple[str, list[Any]]] = [("", [])]
    for token in _TOKEN.findall(text):
        if token in _CLOSING:
            stack.append((_CLOSING[token], []))
        elif token in _CLOSING.values():
            closing, items = stack.pop()
            if token != closing:
                raise InputError(
                    f'a {token} closes no bracket; if brackets are part of labels, pass format="groups"'
                )
            stack[-1][1].append([word for item in items for word in _words(item, "," not in items)])
        elif not token.startswith(("#", "%", "//")):
            stack[-1][1].append(token)
    if len(stack) > 1:
        raise InputError(f"it ends before a closing {stack[-1][0]}")
    return [item for item in stack[0][1] if item not in (",", ";")]


def _words(item: Any, spaced: bool) -> list[Any]:
    if isinstance(item, list):
        return [item]
    if item[0] in "\"'" and item[-1] == item[0]:
        with suppress(SyntaxError, ValueError):
            return [ast.literal_eval(item)]
        return [item[1:-1]]
    item = re.sub(r"\s(#|//).*", "", item)
    return [] if item in (",", ";") else item.split() if spaced else [item.strip()]


def _facets(items: list[Any]) -> list[Any]:
    lists = [item for item in items if isinstance(item, list)]
    if len(lists) == 1 and items[-1] is lists[0] and len(items) <= 2:
        while len(lists) == 1 and lists[0] and all(isinstance(each, list) for each in lists[0]):
            lists = lists[0]
    elif len(lists) < len(items):
        word = next(item for item in items[1:] + items if isinstance(item, str))
        raise InputError(
            f"{word[:40]!r} stands outside the brackets. If the file holds several complexes, save each to a file "
            'of its own; if brackets are part of labels, pass format="groups" (--format groups)'
        )
    return lists

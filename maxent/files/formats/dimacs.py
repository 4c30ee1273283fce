"""DIMACS graphs: a `p` line of counts, then `e` or `a` lines, or bare pairs."""

import numpy as np

from maxent.files.records import UNDIRECTED, Records, declared, integers
from maxent.files.source import Source
from observables.errors import InputError

_PROBLEMS = ("edge", "edges", "col", "clq", "sp", "max", "min", "tw", "td", "ds", "cep")


def read(source: Source) -> Records:
    counts, pairs, kinds = None, [], set()
    for number, line in source.lines(("c",)):
        kind, *cells = line.split()
        if kind == "p" and counts is None and len(cells) == 3 and cells[0] in _PROBLEMS:
            counts = integers(cells[1:], number)
        elif counts and len(ends := cells[:2] if kind in ("e", "a") else [kind, *cells]) == 2 and kind != "n":
            pairs.append(integers(ends, number))
            kinds.add(kind)
        elif kind != "n":
            raise InputError(f"line {number}, {line.strip()[:40]!r}, is not part of a DIMACS graph")
    if counts is None:
        raise InputError('it has no line such as "p edge 5 4"')
    if counts[1] not in (len(pairs), 2 * len(pairs), len(pairs) / 2):  # some count both directions
        raise InputError(f"it declares {counts[1]:,} edges, but lists {len(pairs):,}")
    edges = np.array(pairs, np.int64).reshape(-1, 2)
    return Records.of_edges(edges, declared(counts[0], edges), notes=[UNDIRECTED] * ("a" in kinds))

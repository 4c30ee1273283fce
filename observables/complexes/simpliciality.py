"""How far records are closed under subsets (Landry, Young and Eikmeier 2024). No large group's faces are listed."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy import sparse

from observables.complexes.closure import Groups, closure, entries
from observables.complexes.facets import Facets, end_to_end
from observables.complexes.rows import faces, locate

_SMALL = 6
_FEW_ENTRIES = 20_000_000


def simpliciality(groups: Groups, n: int) -> pd.Series:
    """From distinct groups of two or more. Only those of three or more are judged, as a pair lacks nothing."""
    measures = pd.Series(np.nan, ["simplicial_fraction", "edit_simpliciality", "face_edit_simpliciality"])
    if max(groups, default=0) < 3:
        return measures
    facets = Facets(groups, n).by_size
    whole, shares, maximal = [], [], 0
    for size, rows in groups.items():
        if size > 2:
            listed, possible = _listed_inside(rows, groups, n), 2.0 ** min(size, 1000) - size - 2
            whole.append(listed == possible)
            if size in facets:
                shares.append(listed[locate(rows, facets[size], n)] / possible)
                maximal += len(facets[size])
    present, needed = sum(map(len, groups.values())) - maximal, _closure_size(facets, n) - maximal
    measures[:] = [np.concatenate(whole).mean(), present / needed, np.concatenate(shares).mean()]
    return measures


def _listed_inside(rows: np.ndarray, groups: Groups, n: int) -> np.ndarray:
    """For each row, how many smaller groups it holds."""
    smaller = {size: each for size, each in groups.items() if size < rows.shape[1]}
    found = np.zeros(len(rows), int)
    if rows.shape[1] <= _SMALL or not smaller:
        for size, known in smaller.items():
            found += (locate(known, faces(rows, size), n) >= 0).reshape(len(rows), -1).sum(axis=1)
        return found
    others = _incidence(smaller, n)
    sizes, by_vertex, step = np.diff(others.indptr), others.T.tocsr(), 1 + _FEW_ENTRIES // others.shape[0]
    for start in range(0, len(rows), step):
        shared = (_incidence({rows.shape[1]: rows[start : start + step]}, n) @ by_vertex).tocoo()
        np.add.at(found, start + shared.row[shared.data == sizes[shared.col]], 1)
    return found


def _incidence(groups: Groups, n: int) -> sparse.csr_array:
    members, starts = end_to_end(groups)
    return sparse.csr_array((np.ones(len(members), np.int32), members, starts), (len(starts) - 1, n))


def _closure_size(facets: Groups, n: int) -> int:
    """The simplices of two or more vertices."""
    if entries(facets, max(facets)) <= _FEW_ENTRIES:
        return sum(map(len, closure(facets, n, max(facets))[1:]))
    return _subsets(frozenset(row) for rows in facets.values() for row in rows.tolist())


def _subsets(family: Iterable[frozenset[int]]) -> int:
    """Each set adds its own subsets of two or more, less those of its overlaps with the sets before it."""
    total, earlier = 0, defaultdict[int, list[frozenset[int]]](list)
    for group in sorted(family, key=len, reverse=True):
        overlaps = {both for vertex in group for other in earlier[vertex] if len(both := group & other) > 1}
        if group not in overlaps:
            total += 2 ** len(group) - len(group) - 1 - _subsets(overlaps)
            for vertex in group:
                earlier[vertex].append(group)
    return total

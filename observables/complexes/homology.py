"""Betti numbers mod 2, by GUDHI."""

from collections.abc import Sequence

import gudhi
import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from observables.compiled import kernel
from observables.complexes.filling import face_positions

_WORTH_COLLAPSING = 2000


def simplex_tree(layers: Sequence[np.ndarray]) -> gudhi.SimplexTree:
    tree = gudhi.SimplexTree()
    for rows in layers:
        tree.insert_batch(rows.T, np.zeros(len(rows)))
    return tree


def betti_numbers(layers: Sequence[np.ndarray], top: int) -> list[int]:
    """β_0 to β_top of the complex with these rows in each dimension."""
    kept = layers[: top + 2]
    if len(kept) < 2 or sum(map(len, kept)) < _WORTH_COLLAPSING:
        return [*_by_gudhi(kept), *[0] * top][: top + 1]
    # Only what is left above the graph needs GUDHI; β_1 then follows from the Euler characteristic.
    n, edges = int(kept[0].max()) + 1, kept[1]
    graph = sparse.coo_array((np.ones(len(edges), bool), edges.T), (n, n))
    pieces = int(csgraph.connected_components(graph, directed=False)[0]) - (n - len(kept[0]))
    higher = _by_gudhi([rows for rows in _collapsed(kept, n)[2:] if len(rows)])[2:]
    loops = pieces + _alternating(higher) - _alternating([len(rows) for rows in kept])
    return [pieces, loops, *higher, *[0] * top][: top + 1]


def _by_gudhi(layers: Sequence[np.ndarray]) -> list[int]:
    tree = simplex_tree(layers)
    tree.compute_persistence(homology_coeff_field=2, persistence_dim_max=True)
    return tree.betti_numbers() or [0]


def _alternating(counts: list[int]) -> int:
    return sum(counts[::2]) - sum(counts[1::2])


def _collapsed(layers: Sequence[np.ndarray], n: int) -> list[np.ndarray]:
    """A smaller complex with the same homology: a simplex goes, together with a face that only it has."""
    left = list(layers)
    for dim in range(len(left) - 1, 1, -1):
        stays, face_stays = _peel(face_positions(left[dim - 1], left[dim], n), len(left[dim - 1]))
        left[dim], left[dim - 1] = left[dim][stays], left[dim - 1][face_stays]
    return left


@kernel
def _peel(boundaries: np.ndarray, faces: int) -> tuple[np.ndarray, np.ndarray]:
    """Which simplices and faces stay. Once a face has one coface left, the sum of its cofaces names it."""
    cofaces, total = np.zeros(faces, np.int64), np.zeros(faces, np.int64)
    for simplex in range(len(boundaries)):
        for face in boundaries[simplex]:
            cofaces[face] += 1
            total[face] += simplex
    stays, face_stays = np.ones(len(boundaries), np.bool_), np.ones(faces, np.bool_)
    free = list(np.flatnonzero(cofaces == 1))
    while free:
        last = free.pop()
        if cofaces[last] == 1:
            simplex = total[last]
            stays[simplex] = face_stays[last] = False
            for face in boundaries[simplex]:
                cofaces[face] -= 1
                total[face] -= simplex
                if cofaces[face] == 1:
                    free.append(face)
    return stays, face_stays

"""Betti numbers mod 2: by GUDHI for a small complex, and from the ranks of the boundary maps for a large one."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from observables.complexes.filling import face_positions
from observables.complexes.ranks import boundary_ranks

_WORTH_COMPILING = 2000


def simplex_tree(layers: Sequence[np.ndarray]) -> Any:
    import gudhi

    tree = gudhi.SimplexTree()
    for rows in layers:
        tree.insert_batch(rows.T, np.zeros(len(rows)))
    return tree


def betti_numbers(layers: Sequence[np.ndarray], top: int) -> list[int]:
    """β_0 to β_top of the complex with these rows in each dimension."""
    kept = layers[: top + 2]
    if len(kept) < 2 or sum(map(len, kept)) < _WORTH_COMPILING:
        found = _by_gudhi(kept)
    else:
        n = int(kept[0].max()) + 1
        found = from_boundaries(kept, [face_positions(lower, rows, n) for lower, rows in pairwise(kept)])
    return [*found, *[0] * top][: top + 1]


def from_boundaries(layers: Sequence[np.ndarray], boundaries: Sequence[np.ndarray]) -> list[int]:
    """All the Betti numbers, given the positions of each simplex's faces from the edges up."""
    ranks = pairwise([0, *boundary_ranks(len(layers[0]), boundaries), 0])
    return [len(rows) - sum(pair) for rows, pair in zip(layers, ranks, strict=True)]


def _by_gudhi(layers: Sequence[np.ndarray]) -> list[int]:
    tree = simplex_tree(layers)
    tree.compute_persistence(homology_coeff_field=2, persistence_dim_max=True)
    return tree.betti_numbers() or [0]

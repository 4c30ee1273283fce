"""Betti numbers mod 2, by GUDHI."""

from collections.abc import Sequence

import gudhi
import numpy as np


def simplex_tree(layers: Sequence[np.ndarray]) -> gudhi.SimplexTree:
    tree = gudhi.SimplexTree()
    for rows in layers:
        tree.insert_batch(rows.T, np.zeros(len(rows)))
    return tree


def betti_numbers(layers: Sequence[np.ndarray], top: int) -> list[int]:
    """β_0 to β_top of the complex with these rows in each dimension."""
    tree = simplex_tree(layers[: top + 2])
    tree.compute_persistence(homology_coeff_field=2, persistence_dim_max=len(layers) <= top + 1)
    return [*tree.betti_numbers(), *[0] * (top + 1)][: top + 1]

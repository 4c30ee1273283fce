"""Sets of simplices: unions, intersections and differences, of rows and of complexes on the same vertices."""

import numpy as np

from observables.complexes.complex import Complex
from observables.complexes.filling import face_positions
from observables.complexes.rows import faces, locate, no_rows, unique_rows


def joined(first: np.ndarray, second: np.ndarray, n: int) -> np.ndarray:
    return unique_rows(np.concatenate([first, second]), n) if len(second) else first


def without(rows: np.ndarray, unwanted: np.ndarray, n: int) -> np.ndarray:
    return rows[locate(unwanted, rows, n) < 0] if len(unwanted) else rows


def supported(rows: np.ndarray, lower: np.ndarray, n: int) -> np.ndarray:
    """The rows whose whole boundary is among `lower`."""
    return rows[(face_positions(lower, rows, n) >= 0).all(axis=1)]


def union(first: Complex, second: Complex) -> Complex:
    """With the attributes of the first, as in the functions below."""
    n, dims = len(first.labels), range(max(first.dim, second.dim) + 1)
    layers = [joined(first.rows(dim), second.rows(dim), n) for dim in dims]
    return Complex.from_rows(first.labels, layers, first.attributes)


def intersection(first: Complex, second: Complex) -> Complex:
    n, pairs = len(first.labels), zip(first.layers(), second.layers(), strict=False)
    layers = [mine[locate(theirs, mine, n) >= 0] for mine, theirs in pairs]
    return Complex.from_rows(first.labels, layers, first.attributes)


def beyond(c: Complex, others: list[np.ndarray]) -> Complex:
    """The simplices of `c` that are not among these rows, which go by dimension; with their faces, and every vertex."""
    n, layers = len(c.labels), [no_rows(c.dim + 1)]
    for dim in range(c.dim, 0, -1):
        own = without(c.rows(dim), others[dim], n) if dim < len(others) else c.rows(dim)
        layers.append(joined(own, faces(layers[-1], dim + 1), n))
    return Complex.from_rows(c.labels, [c.rows(0), *layers[:0:-1]], c.attributes)

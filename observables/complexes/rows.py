"""Simplices of one dimension as rows of vertex numbers.

A set of simplices is an int32 array whose rows increase and stand in lexicographic order.
"""

from itertools import chain, combinations
from math import comb

import numpy as np

VERTEX = np.int32


def no_rows(dim: int) -> np.ndarray:
    return np.empty((0, dim + 1), VERTEX)


def keys(rows: np.ndarray, n: int) -> np.ndarray:
    """One sortable key per row on `n` vertices: an integer where it fits, else bytes."""
    bits, width = int(n).bit_length(), rows.shape[1]
    if bits * width > 63:
        return rows.astype(">u4", order="C").view(f"V{4 * width}").ravel()
    packed = rows[:, 0].astype(np.int64)
    for column in rows.T[1:]:
        packed <<= bits
        packed |= column
    return packed


def unique_rows(rows: np.ndarray, n: int) -> np.ndarray:
    """The distinct rows, in lexicographic order."""
    bits, width = int(n).bit_length(), rows.shape[1]
    packed = keys(rows, n)
    packed.sort()
    is_new = np.ones(len(packed), bool)
    is_new[1:] = packed[1:] != packed[:-1]
    packed = packed[is_new]
    if packed.dtype.kind == "V":
        return packed.view(">u4").reshape(-1, width).astype(VERTEX)
    distinct = np.empty((len(packed), width), VERTEX)
    for column in reversed(range(width)):
        np.bitwise_and(packed, (1 << bits) - 1, out=distinct[:, column], casting="unsafe")
        packed >>= bits
    return distinct


def locate(rows: np.ndarray, queries: np.ndarray, n: int) -> np.ndarray:
    """The position of each query among `rows`, or -1."""
    if not len(rows):
        return np.full(len(queries), -1)
    known, wanted = keys(rows, n), keys(queries, n)
    positions = np.minimum(np.searchsorted(known, wanted), len(known) - 1)
    return np.where(known[positions] == wanted, positions, -1)


def subsets(n: int, size: int) -> np.ndarray:
    """Every `size`-subset of range(n), in lexicographic order."""
    flat = chain.from_iterable(combinations(range(n), size))
    return np.fromiter(flat, VERTEX, comb(n, size) * size).reshape(-1, size)


def faces(rows: np.ndarray, size: int) -> np.ndarray:
    """The `size`-vertex faces of each row in turn, with repeats."""
    if not len(rows):
        return no_rows(size - 1)
    return rows if size == rows.shape[1] else rows[:, subsets(rows.shape[1], size)].reshape(-1, size)

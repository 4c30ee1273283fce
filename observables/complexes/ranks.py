"""Ranks mod 2 of sparse matrices. A row lists its columns, numbered from 1 and padded with 0."""

from collections.abc import Sequence

import numpy as np

from observables.compiled import inlined, kernel

_MOST_PASSES = 200
"""A long strip can shrink by one row a pass, and elimination is then quicker."""


def rank(rows: np.ndarray, columns: int) -> tuple[int, np.ndarray]:
    """The rank, and a mask of some rows that are independent. `rows` is spoilt."""
    left, independent = _shrunk(rows, columns)
    return int(independent.sum()) + _eliminated(left, columns), independent


def boundary_ranks(vertices: int, boundaries: Sequence[np.ndarray]) -> list[int]:
    """The rank of each boundary map, from the positions of each simplex's faces, edges first.

    A cycle is known from its simplices outside any independent set, such as a spanning forest, so those are left out.
    """
    ranks, independent = [], np.zeros(vertices, bool)
    for faces in boundaries:
        numbers = np.arange(1, len(independent) + 1, dtype=np.int32) * ~independent
        found, independent = rank(numbers.take(faces), len(numbers))
        ranks.append(found)
    return ranks


@inlined
def root(parents: np.ndarray, item: int) -> int:
    while parents[item] != item:
        parents[item] = parents[parents[item]]
        item = parents[item]
    return item


@kernel
def _shrunk(rows: np.ndarray, columns: int) -> tuple[np.ndarray, np.ndarray]:
    """A row with one column left kills it, and one with two makes them the same. Returns the rest, and which did."""
    parents, count, width = np.arange(columns + 1, dtype=np.int32), len(rows), rows.shape[1]
    origins, used = np.arange(count), np.zeros(count, np.bool_)
    for _ in range(_MOST_PASSES):
        changed, kept = False, 0
        for row in range(count):
            size = 0
            for i in range(width):
                column = root(parents, rows[row, i])
                for j in range(size):
                    if rows[kept, j] == column:  # twice is never
                        rows[kept, j], size, column = rows[kept, size - 1], size - 1, 0
                        break
                if column:
                    rows[kept, size], size = column, size + 1
            for i in range(size, width):
                rows[kept, i] = 0
            if size > 2:
                origins[kept], kept = origins[row], kept + 1
            elif size:
                parents[max(rows[kept, 0], rows[kept, 1])] = min(rows[kept, 0], rows[kept, 1])
                used[origins[row]] = changed = True
        count = kept
        if not changed:
            break
    for row in range(count):  # if the passes ran out, some names are out of date
        for i in range(width):
            rows[row, i] = root(parents, rows[row, i])
    return rows[:count], used


@kernel
def _eliminated(rows: np.ndarray, columns: int) -> int:
    """The rank by elimination on sorted lists."""
    pivot_of, reduced = np.full(columns + 1, -1), [rows[:0, 0].copy()]
    for row in rows:
        own = rows[:0, 0].copy()
        for i in range(len(row)):
            if row[i]:
                own = _either(own, row[i : i + 1])
        while len(own) and pivot_of[own[-1]] >= 0:
            own = _either(own, reduced[pivot_of[own[-1]]])
        if len(own):
            pivot_of[own[-1]] = len(reduced)
            reduced.append(own)
    return len(reduced) - 1


@kernel
def _either(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """What is in just one of two sorted lists."""
    found, i, j, size = np.empty(len(first) + len(second), np.int32), 0, 0, 0
    while i < len(first) or j < len(second):
        from_first = j == len(second) or (i < len(first) and first[i] <= second[j])
        from_second = i == len(first) or (j < len(second) and second[j] <= first[i])
        found[size] = first[i] if from_first else second[j]
        i, j, size = i + from_first, j + from_second, size + (from_first != from_second)
    return found[:size]

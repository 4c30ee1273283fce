"""β₀ and β₁ mod 2 from the facets alone, however large they are.

Join a new apex in each facet to its vertices. The cycles of that graph are the complex's loops, once a square is
filled for each edge that two facets share.
"""

import numpy as np

from observables.compiled import inlined, kernel
from observables.complexes.facets import by_vertex
from observables.errors import TooLargeError

MAX_PAIRS = 200_000_000


def low_betti_numbers(members: np.ndarray, starts: np.ndarray, n: int) -> tuple[int, int]:
    places, firsts, group_at = by_vertex(members, starts, n)
    shared = np.bincount(group_at, np.diff(firsts)[members] > 1)
    if shared @ shared / 2 > MAX_PAIRS:
        raise TooLargeError(f"the facets may share over {MAX_PAIRS:,} edges, too many for Betti numbers")
    loop_of, loops = _loops(members, group_at, n, len(starts) - 1)
    squares = _squares(members, starts, places, firsts, group_at, loop_of)
    left, rank = _shrunk(squares, loops)
    return int(n + len(starts) - 1 - (len(members) - loops)), int(loops - rank - _rank(left, loops))


@inlined
def _root(parents: np.ndarray, item: int) -> int:
    while parents[item] != item:
        parents[item] = parents[parents[item]]
        item = parents[item]
    return item


@kernel
def _loops(members: np.ndarray, group_at: np.ndarray, n: int, groups: int) -> tuple[np.ndarray, int]:
    """A number from 1 for each incidence that closes a cycle, 0 for those of a spanning forest; and their count."""
    parents, loop_of, loops = np.arange(n + groups), np.zeros(len(members), np.int32), 0
    for place in range(len(members) - 1, -1, -1):  # large facets first, which leaves the squares simplest
        first, second = _root(parents, members[place]), _root(parents, n + group_at[place])
        parents[second], loops = first, loops + (first == second)
        loop_of[place] = loops * (first == second)
    return loop_of, loops


@kernel
def _squares(
    members: np.ndarray,
    starts: np.ndarray,
    places: np.ndarray,
    firsts: np.ndarray,
    group_at: np.ndarray,
    loop_of: np.ndarray,
) -> np.ndarray:
    """The four sides of each: between the first facet on an edge and each further one."""
    squares, count = np.empty((1024, 4), np.int32), 0
    seen = np.full((len(firsts), 3), -1, np.int32)  # by the later end: the earlier end, and both their sides
    for u in range(len(firsts) - 1):
        for place in places[firsts[u] : firsts[u + 1] if firsts[u + 1] - firsts[u] > 1 else 0][::-1]:
            end = starts[group_at[place] + 1]
            if count + end - place > len(squares):
                squares = np.concatenate((squares, np.empty((count + end - place, 4), np.int32)))
            for other in range(place + 1, end):
                v = members[other]
                if seen[v, 0] == u:
                    squares[count, 0], squares[count, 1] = seen[v, 1], seen[v, 2]
                    squares[count, 2], squares[count, 3], count = loop_of[place], loop_of[other], count + 1
                else:
                    seen[v, 0], seen[v, 1], seen[v, 2] = u, loop_of[place], loop_of[other]
    return squares[:count]


@kernel
def _shrunk(squares: np.ndarray, loops: int) -> tuple[np.ndarray, int]:
    """A square with one loop left kills it, and one with two makes them the same. Returns the rest, and the rank."""
    parents, rank, before, count = np.arange(loops + 1), 0, -1, len(squares)
    while rank > before:
        before, kept = rank, 0
        for row in range(count):
            size = 0
            for i in range(4):
                loop = _root(parents, squares[row, i])
                for j in range(size):
                    if squares[kept, j] == loop:  # twice is never
                        squares[kept, j], size, loop = squares[kept, size - 1], size - 1, 0
                        break
                if loop:
                    squares[kept, size], size = loop, size + 1
            squares[kept, size:] = 0
            if size > 2:
                kept += 1
            elif size:
                parents[max(squares[kept, 0], squares[kept, 1])] = min(squares[kept, 0], squares[kept, 1])
                rank += 1
        count = kept
    return squares[:count], rank


@kernel
def _rank(squares: np.ndarray, loops: int) -> int:
    """By elimination on sorted lists."""
    pivot_of, columns = np.full(loops + 1, -1), [squares[:0, 0].copy()]
    for square in squares:
        column = np.sort(square[square > 0])
        while len(column) and pivot_of[column[-1]] >= 0:
            column = _either(column, columns[pivot_of[column[-1]]])
        if len(column):
            pivot_of[column[-1]] = len(columns)
            columns.append(column)
    return len(columns) - 1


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

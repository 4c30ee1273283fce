"""Adjacency factors of a graph: S* for each edge, and T* for each closed triangle."""

from typing import Any

import numpy as np

from observables.compiled import first_not_below, inlined, kernel
from observables.complexes.complex import Complex
from observables.complexes.filling import row_starts


def _graph(data: Any) -> Complex:
    return data if isinstance(data, Complex) else Complex(data, max_dim=1)


def s_star_factors(c: Any) -> np.ndarray:
    """For each edge, in the order of `simplices(1)`, its number of closed triangles."""
    c = _graph(c)
    later = np.ascontiguousarray(c.rows(1)[:, 1])
    return _closed_triangles(
        row_starts(c.rows(1), c.f(0)), later, np.zeros(c.f(0), np.int32), np.zeros(c.f(1), np.int64)
    )


def t_star_factors(c: Any) -> np.ndarray:
    """For each closed triangle, in the order of `filled(2)`, the other vertices adjacent to exactly two corners."""
    c = _graph(c)
    return t_star_from(c, s_star_factors(c))


def t_star_from(c: Complex, s_star: np.ndarray) -> np.ndarray:
    return _t_stars(*_in_triangles(c.rows(1), s_star, c.f(0)), s_star.sum() // 3)


def average_clustering(c: Any) -> float:
    """The mean over all vertices of the share of a vertex's pairs of neighbours that are joined; 0 below degree 2."""
    c = _graph(c)
    ends = c.rows(1).ravel()
    degrees, closed = (
        np.bincount(ends, minlength=c.f(0)),
        np.bincount(ends, np.repeat(s_star_factors(c), 2), c.f(0)),
    )
    return float((closed / np.maximum(degrees * (degrees - 1), 1)).sum() / max(c.f(0), 1))


@inlined
def _position(ordered: np.ndarray, low: int, high: int, vertex: int) -> int:
    """Where the vertex stands in ordered[low:high], or -1."""
    position = first_not_below(ordered, low, high, vertex)
    return position if position < high and ordered[position] == vertex else -1


@kernel
def _closed_triangles(
    starts: np.ndarray, later: np.ndarray, edge_to: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """`edge_to` marks u's later neighbours with their edges. A hub's list is searched, never scanned."""
    for u in range(len(starts) - 1):
        first, end = starts[u], starts[u + 1]
        for edge in range(first, end):
            edge_to[later[edge]] = edge
        for edge in range(first, end - 1):
            low, high = starts[later[edge]], starts[later[edge] + 1]
            if high - low <= 16 * (end - edge):
                for far in range(low, high):
                    near = edge_to[np.uint32(later[np.uint64(far)])]
                    if near > edge:
                        counts[edge], counts[near], counts[far] = (
                            counts[edge] + 1,
                            counts[near] + 1,
                            counts[far] + 1,
                        )
            else:
                for near in range(edge + 1, end):
                    far = _position(later, low, high, later[near])
                    if far >= 0:
                        counts[edge], counts[near], counts[far] = (
                            counts[edge] + 1,
                            counts[near] + 1,
                            counts[far] + 1,
                        )
    return counts


@kernel
def _in_triangles(edges: np.ndarray, s_star: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For the edges in closed triangles: where each vertex's start, their far ends in order, and their S*."""
    starts = np.zeros(n + 2, np.int64)
    for edge in range(len(edges)):
        if s_star[edge]:
            starts[edges[edge, 0] + 2] += 1
            starts[edges[edge, 1] + 2] += 1
    starts = np.cumsum(starts)
    neighbours, around = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.int64)
    for edge in range(len(edges)):
        for end in range(2 if s_star[edge] else 0):
            following = edges[edge, end] + 1  # its start serves as a cursor, and ends where it belongs
            neighbours[starts[following]], around[starts[following]] = edges[edge, 1 - end], s_star[edge]
            starts[following] += 1
    return starts[:-1], neighbours, around


@inlined
def _intersect(
    starts: np.ndarray,
    neighbours: np.ndarray,
    vertex: int,
    members: np.ndarray,
    low: int,
    high: int,
    marks: np.ndarray,
    mark: int,
    found: np.ndarray,
) -> int:
    """Put in `found` the positions of the vertex's neighbours that are among members[low:high], which are marked."""
    count, first, end = 0, starts[vertex], starts[vertex + 1]
    if end - first <= 16 * (high - low):
        for position in range(first, end):
            found[count] = position
            count += marks[neighbours[position]] == mark
    else:
        for index in range(low, high):
            found[count] = _position(neighbours, first, end, members[index])
            count += found[count] >= 0
    return count


@kernel
def _t_stars(starts: np.ndarray, neighbours: np.ndarray, s_star: np.ndarray, triangles: int) -> np.ndarray:
    """T* is the three edges' other triangles, less three for each vertex adjacent to all corners."""
    n, out, used = len(starts) - 1, np.empty(triangles, np.int64), 0
    near_u, own_s, near_both = np.full(n, -1), np.zeros(n, np.int64), np.full(n, -1)
    places, scratch, common = np.empty(n + 1, np.int64), np.empty(n + 1, np.int64), np.empty(n, np.int32)
    for u in range(n):
        for position in range(starts[u], starts[u + 1]):
            near_u[neighbours[position]], own_s[neighbours[position]] = u, s_star[position]
        for edge in range(starts[u], starts[u + 1]):
            v = neighbours[edge]
            if v < u:
                continue
            shared = _intersect(
                starts, neighbours, v, neighbours, starts[u], starts[u + 1], near_u, u, places
            )
            for i in range(shared):
                common[i] = neighbours[places[i]]
                near_both[common[i]] = edge
            for i in range(shared):
                if common[i] > v:
                    all_three = _intersect(
                        starts, neighbours, common[i], common, 0, shared, near_both, edge, scratch
                    )
                    out[used] = s_star[edge] + own_s[common[i]] + s_star[places[i]] - 3 - 3 * all_three
                    used += 1
    return out

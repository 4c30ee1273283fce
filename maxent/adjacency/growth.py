"""Holme–Kim growth: preferential attachment with triad formation (Phys. Rev. E 65, 026107)."""

from math import comb
from numbers import Real

import numpy as np

from maxent import work
from observables.compiled import inlined, kernel, random_stream, uniform
from observables.complexes.closure import MAX_ENTRIES
from observables.complexes.complex import Complex
from observables.complexes.factors import average_clustering
from observables.complexes.rows import VERTEX, unique_rows
from observables.errors import InputError, TooLargeError, whole_number
from solvers.errors import InfeasibleError

TOLERANCE = 0.01
_AIM = 0.002
_TRIES = 40


def holme_kim(
    n: int,
    edges: int,
    *,
    clustering: float | None = None,
    triad_probability: float | None = None,
    seed: work.Seed = None,
) -> Complex:
    """A graph on 1..n with exactly `edges` edges; each new vertex brings edges / n of them, rounded up or down.

    Give the chance that an attachment is followed by closing a triad, or the average clustering to reach.

    >>> holme_kim(500, edges=800, clustering=0.2, seed=1).f_vector
    (500, 800)
    """
    if (clustering is None) == (triad_probability is None):
        raise InputError("give either clustering or triad_probability")
    wanted = triad_probability if clustering is None else clustering
    if not isinstance(wanted, Real) or not 0 <= float(wanted) <= 1:
        raise InputError(
            f"{'triad_probability' if clustering is None else 'clustering'} must be from 0 to 1; got {wanted!r}"
        )
    if whole_number(edges, "edges, the total number of them,") > comb(whole_number(n, "n", 1), 2):
        raise InputError(f"{n:,} vertices hold at most {comb(n, 2):,} edges; got {edges:,}")
    if max(2 * edges, n) > MAX_ENTRIES:
        raise TooLargeError(f"growth is limited to {MAX_ENTRIES // 2:,} edges")
    if clustering is None:
        return grown(n, edges, float(wanted), work.generator(seed))
    graph, p, reached = calibrated(n, edges, clustering, work.generator(seed))
    if abs(reached - clustering) > TOLERANCE:
        raise InfeasibleError(out_of_reach(n, edges, clustering, p, reached))
    return graph


def out_of_reach(n: int, edges: int, clustering: float, p: float, reached: float) -> str:
    return (
        f"a clustering of {clustering:.3g} is out of reach for growth to {n:,} vertices and {edges:,} edges: "
        f"the nearest was {reached:.3g}, at triad probability {p:.3g}"
    )


def calibrated(
    n: int, edges: int, clustering: float, rng: np.random.Generator
) -> tuple[Complex, float, float]:
    """The graph nearest to the clustering, its triad probability and its own clustering.

    Clustering is nearly linear in that probability, so the secant from the two ends homes in at once.
    """

    def attempt(p: float) -> tuple[Complex, float, float]:
        graph = grown(n, edges, p, rng)
        return graph, p, average_clustering(graph)

    ends = attempt(0.0), attempt(1.0)
    slope, last = max(ends[1][2] - ends[0][2], 1e-3), ends[0]
    best = min(ends, key=lambda each: abs(each[2] - clustering))
    for _ in range(_TRIES if ends[0][2] - 3 * TOLERANCE < clustering < ends[1][2] + 3 * TOLERANCE else 0):
        if abs(best[2] - clustering) <= _AIM:
            break
        last = attempt(float(np.clip(last[1] + 0.8 * (clustering - last[2]) / slope, 0, 1)))
        best = min(best, last, key=lambda each: abs(each[2] - clustering))
    return best


def grown(n: int, edges: int, p: float, rng: np.random.Generator) -> Complex:
    # Early vertices have too few predecessors for a full share, so the later ones make up for them.
    low, high, earlier = 0, n, np.arange(n)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if comb(middle, 2) + middle * (n - middle) <= edges else (low, middle)
    shares = np.minimum(earlier, low)
    shares[rng.permutation(earlier[low + 1 :])[: edges - shares.sum()]] += 1
    rows = _grow(
        shares,
        p,
        random_stream(rng),
        np.empty((edges, 2), VERTEX),
        np.empty(8 * edges + 4 * n, VERTEX),
        np.zeros((n, 4), VERTEX),
    )
    return Complex.from_rows(np.arange(1, n + 1), [np.arange(n, dtype=VERTEX)[:, None], unique_rows(rows, n)])


_START, _DEGREE, _ROOM, _TAKEN_BY = range(4)


@inlined
def _append(lists: np.ndarray, pool: np.ndarray, used: int, vertex: int, neighbour: int) -> int:
    """Add to a vertex's list, which moves to the end of the pool when it is full. Returns the pool's new end."""
    start, degree = lists[vertex, _START], lists[vertex, _DEGREE]
    if degree == lists[vertex, _ROOM]:
        for i in range(degree):
            pool[used + i] = pool[start + i]
        lists[vertex, _START], lists[vertex, _ROOM] = used, max(2 * degree, 4)
        start, used = used, used + lists[vertex, _ROOM]
    pool[start + degree], lists[vertex, _DEGREE] = neighbour, degree + 1
    return used


@inlined
def _free_neighbour(lists: np.ndarray, pool: np.ndarray, vertex: int, new: int, stream: np.ndarray) -> int:
    """A random neighbour that the new vertex has not joined yet, or -1."""
    start, degree, free = lists[vertex, _START], lists[vertex, _DEGREE], 0
    for _ in range(4 if degree else 0):
        neighbour = pool[start + int(uniform(stream) * degree)]
        if lists[neighbour, _TAKEN_BY] != new:
            return neighbour
    chosen = -1
    for position in range(start, start + degree):
        if lists[pool[position], _TAKEN_BY] != new:
            free += 1
            chosen = pool[position] if uniform(stream) * free < 1 else chosen
    return chosen


@kernel(_nrt=False)
def _grow(
    shares: np.ndarray, p: float, stream: np.ndarray, edges: np.ndarray, pool: np.ndarray, lists: np.ndarray
) -> np.ndarray:
    """A random end of an earlier edge is a vertex drawn in proportion to its degree."""
    count = used = 0
    for new in range(1, len(shares)):
        first, anchor = count, -1
        for _ in range(shares[new]):
            target = (
                _free_neighbour(lists, pool, anchor, new, stream)
                if anchor >= 0 and uniform(stream) < p
                else -1
            )
            misses = 0
            while target < 0:
                end = int(uniform(stream) * 2 * first)
                anchor = edges[end >> 1, end & 1] if first and misses < 1000 else int(uniform(stream) * new)
                target, misses = anchor if lists[anchor, _TAKEN_BY] != new else -1, misses + 1
            edges[count, 0], edges[count, 1], lists[target, _TAKEN_BY] = target, new, new
            count += 1
        for edge in range(first, count):
            used = _append(lists, pool, used, edges[edge, 0], new)
            used = _append(lists, pool, used, new, edges[edge, 0])
    return edges

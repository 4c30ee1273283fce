"""Kernels that count the ways to finish a parent shape with its last vertices.

A way to finish is a leaf: a complex, with a set of *optional* simplices that may each be added or not
without making any other possible. Its key packs (f, φ, optional) by dimension as digits whose
values are `places[kind, dim]`.
"""

import numpy as np

from maxent.spaces.layout import grow
from observables.compiled import inlined, kernel, mix, popcount, slot_of, store

F, PHI, OPTIONAL = range(3)

# In a complex on at most six vertices, bit s stands for the vertex subset s; bit 0 is always set.
_HOLDING = tuple(np.uint64(sum(1 << s for s in range(64) if s >> v & 1)) for v in range(6))
_OF_SIZE = tuple(np.uint64(sum(1 << s for s in range(64) if s.bit_count() == size)) for size in range(7))
_NEEDS = np.array([sum(1 << t for t in range(s) if t & s == t) for s in range(64)], np.uint64)
_MOST_LEAVES = 7_828_354
_SLOTS = 1 << 21


@inlined
def closed(word: np.uint64) -> np.uint64:
    """The subsets whose whole boundary is in the complex."""
    result = ~np.uint64(0)
    for vertex in range(6):
        result &= (word << np.uint64(1 << vertex)) | ~_HOLDING[vertex]
    return result


@inlined
def _maximal(word: np.uint64) -> np.uint64:
    covered = np.uint64(1)
    for vertex in range(6):
        covered |= (word & _HOLDING[vertex]) >> np.uint64(1 << vertex)
    return word & ~covered


@kernel
def complex_leaves(parent: np.uint64, places: np.ndarray, links: np.ndarray, keys: np.ndarray) -> int:
    """Leaves for one more vertex, whose link is any subcomplex of the parent.

    The parent's facets are the optional part of a link, which cuts the work about eightfold.
    """
    facets = _maximal(parent)
    count = grow(links, np.uint64(1), _NEEDS, parent & ~facets & ~np.uint64(1))
    own = 0
    for size in range(2, 7):
        own += places[F, size - 1] * popcount(parent & _OF_SIZE[size])
        own += places[PHI, size - 1] * popcount(closed(parent) & _OF_SIZE[size])
    for leaf in range(count):
        link, key = links[leaf], own
        possible = closed(link) & parent
        for size in range(1, 7):
            key += places[F, size] * popcount(link & _OF_SIZE[size])
            key += places[PHI, size] * popcount(possible & _OF_SIZE[size])
            key += places[OPTIONAL, size] * popcount(possible & facets & _OF_SIZE[size])
        keys[leaf] = key
    return count


@kernel
def optional_cones(parent: np.uint64, link: np.uint64) -> np.uint64:
    return closed(link) & _maximal(parent)


@kernel
def graph_leaves(parent: np.uint64, size: int, places: np.ndarray, keys: np.ndarray) -> int:
    """Leaves for two more vertices on a graph of `size`: (joined, neighbours, neighbours) in binary.

    The parent has bit v(v−1)/2 + u for the edge u < v. Every closed triangle is optional.
    """
    sets = 1 << size
    per_edge, per_triangle = places[F, 1], places[PHI, 2] + places[OPTIONAL, 2]
    inside = np.zeros(sets, np.int64)  # edges within each set of vertices
    own = per_edge * popcount(parent)
    for vertex in range(size):
        earlier = np.int64(parent >> np.uint64(vertex * (vertex - 1) // 2)) & ((1 << vertex) - 1)
        own += per_triangle * inside[earlier]
        for others in range(1 << vertex):
            inside[others | 1 << vertex] = inside[others] + popcount(others & earlier)
    gain = per_triangle * inside
    for first in range(sets):
        gain[first] += per_edge * popcount(first)
    for first in range(sets):
        apart, joined = keys[first * sets :], keys[(sets + first) * sets :]
        for second in range(sets):
            apart[second] = own + gain[first] + gain[second]
            joined[second] = (
                own + gain[first] + gain[second] + per_edge + per_triangle * popcount(first & second)
            )
    return 2 * sets * sets


def buffers() -> tuple[np.ndarray, np.ndarray]:
    """Room for the links and keys of any parent's leaves."""
    return np.empty(_MOST_LEAVES, np.uint64), np.empty(_MOST_LEAVES, np.int64)


@kernel
def leaves(
    parent: np.uint64, n: int, graphs: bool, places: np.ndarray, links: np.ndarray, keys: np.ndarray
) -> int:
    if graphs:
        return graph_leaves(parent, n - 2, places, keys)
    return complex_leaves(parent, places, links, keys)


@inlined
def _hashed(key: int) -> np.uint64:
    return mix(np.uint64(key + 1))


@kernel
def keyed(keys: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A lookup table for `leaf_weights`."""
    known, stored = np.zeros(_SLOTS, np.uint64), np.zeros(_SLOTS)
    for i, key in enumerate(keys):
        store(known, stored, _SLOTS - 1, _hashed(key), values[i])
    return known, stored


@kernel
def tally(
    parents: np.ndarray, multiplicity: np.ndarray, n: int, graphs: bool, places: np.ndarray, room: tuple
) -> tuple[np.ndarray, np.ndarray]:
    """The distinct keys of these parents' leaves, and how many labelled leaves have each."""
    links, keys = room
    known, plain, counts = np.zeros(_SLOTS, np.uint64), np.empty(_SLOTS, np.int64), np.zeros(_SLOTS, np.int64)
    for i, parent in enumerate(parents):
        copies = np.int64(multiplicity[i])
        for key in keys[: leaves(parent, n, graphs, places, links, keys)]:
            slot = slot_of(known, _SLOTS - 1, _hashed(key))
            if not known[slot]:
                known[slot], plain[slot] = _hashed(key), key
            counts[slot] += copies
    used = np.flatnonzero(known)
    return plain[used], counts[used]


@kernel
def leaf_weights(keys: np.ndarray, table: tuple) -> np.ndarray:
    known, stored = table
    return np.array([stored[slot_of(known, _SLOTS - 1, _hashed(key))] for key in keys])


@kernel
def parent_weights(
    parents: np.ndarray, n: int, graphs: bool, places: np.ndarray, room: tuple, table: tuple
) -> np.ndarray:
    """For each parent, the total of its leaves' weights."""
    (links, keys), (known, stored) = room, table
    totals = np.zeros(len(parents))
    for i, parent in enumerate(parents):
        total = 0.0
        for key in keys[: leaves(parent, n, graphs, places, links, keys)]:
            total += stored[slot_of(known, _SLOTS - 1, _hashed(key))]
        totals[i] = total
    return totals

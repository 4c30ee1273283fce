"""Kernels for the larger simplices that a proposal completes: boundaries, and cliques.

Their data is (how many vertices are added, then the address and data of a weight, or zeros for weight 1).
"""

import numpy as np

from observables.chain.change import Change
from observables.chain.mutable import MAX_LINKED
from observables.chain.state import State, adjacent, adjacent_by, call, find, key_of, numbers_at, row_of
from observables.compiled import inlined, popcount, trailing_zeros


def of_boundaries(dim: int, weight: Change) -> Change:
    """The change in Σ w(σ) b_σ over the simplices of `dim`."""
    return Change(_boundaries, [dim - 1], np.ones(1), least_shared=int(dim == 2), inner=weight)


def of_cliques(size: int, weight: Change) -> Change:
    """The change in Σ w(σ) over the graph's cliques of `size`, three or more."""
    return Change(_cliques, [1], np.array([size - 2.0]), least_shared=size - 2, inner=weight)


@inlined
def _weight(c: State, added: int) -> float:
    """Of the proposal with the `added` vertices that have been written after it."""
    own = c.data
    if not own[1]:
        return 1.0
    c.data, c.size = numbers_at(np.int64(own[2])), c.size + added
    weight = call(np.int64(own[1]), c)
    c.data, c.size = own, c.size - added
    return weight


def _boundaries(c: State) -> float:
    if c.size <= 2 and not c.data[1]:
        return c.shared if c.size == 2 else c.count[0] - c.present
    total, key, quietest = 0.0, key_of(c), c.simplex[0]
    if c.size == 2:
        for index in range(c.shared):
            c.simplex[2] = c.common[index]
            total += _weight(c, 1)
        return total
    for i in range(1, c.size):
        quietest = c.simplex[i] if c.degree[c.simplex[i]] < c.degree[quietest] else quietest
    tries = c.n if c.size == 1 else c.degree[quietest]
    c.work += tries >> 1
    for index in range(tries):
        other = index if c.size == 1 else c.neighbours[c.start[quietest] + index]
        closed = c.alive[other] > 0
        for i in range(c.size):
            closed = closed and other != c.simplex[i]
            closed = closed and (c.size == 1 or find(c, key - c.salt[c.simplex[i]] + c.salt[other]) >= 0)
        if closed:
            c.simplex[c.size] = other
            total += _weight(c, 1)
    return total


@inlined
def _link_common(c: State, words: int) -> None:
    """Fill row i of `links` with the earlier common neighbours that the i-th is joined to."""
    for i in range(c.shared):
        vertex = c.common[i]
        row = row_of(c, vertex)
        for word in range(words):
            bits = np.uint64(0)
            for j in range(64 * word, min(64 * word + 64, i)):
                bits |= np.uint64(adjacent_by(c, row, vertex, c.common[j])) << np.uint64(j & 63)
            c.links[i * words + word] = bits
    c.linked, c.work = 1, c.work + (c.shared * c.shared >> 6)


@inlined
def _linked_cliques(c: State, size: int) -> int:
    """The edges, or else the triangles, among the common neighbours."""
    words, count = (c.shared + 63) >> 6, 0
    if not c.linked:
        _link_common(c, words)
    for i in range(c.shared):
        for word in range(words):
            bits = c.links[i * words + word]
            count += popcount(bits) * (size == 2)
            while bits and size == 3:
                j, bits = 64 * word + trailing_zeros(bits), bits & (bits - np.uint64(1))
                for other in range(word + 1):
                    count += popcount(c.links[i * words + other] & c.links[np.int64(j) * words + other])
    return count


def _cliques(c: State) -> float:
    """Depth-first over the common neighbours; `scratch[depth]` is the index being tried at each depth."""
    needed, total, depth = int(c.data[0]), 0.0, 0
    if needed == 1 and not c.data[1]:
        return c.shared
    if needed <= 3 and not c.data[1] and c.shared <= MAX_LINKED:
        return _linked_cliques(c, needed)
    c.scratch[0] = -1
    while depth >= 0:
        c.scratch[depth] += 1
        if c.scratch[depth] > c.shared - (needed - depth):
            depth -= 1
            continue
        vertex, joined = c.common[c.scratch[depth]], True
        for earlier in range(depth):
            joined = joined and adjacent(c, c.simplex[2 + earlier], vertex)
        c.simplex[2 + depth] = vertex
        if joined and depth + 1 == needed:
            total += _weight(c, needed)
        elif joined:
            depth += 1
            c.scratch[depth] = c.scratch[depth - 1]
    c.work += c.shared * c.shared >> 4
    return total

"""Add and remove the proposed simplex. For an edge, `find_common` must have run first."""

import numpy as np

from observables.chain.state import State, corner, find, find_common, hint, key_of, row_of, state_at
from observables.compiled import forget, inlined, kernel, popcount, store


@inlined
def has_room(c: State) -> bool:
    """Whether one more simplex of the proposal's size is sure to fit, wherever it is."""
    dim = c.size - 1
    if dim == 1 and c.pool_used + 4 * c.n > c.pool_size:
        return False
    return dim == 0 or c.first[dim] + c.count[dim] < c.first[dim + 1]


@inlined
def add(c: State) -> None:
    dim = c.size - 1
    c.count[dim] += 1
    if dim == 0:
        c.alive[c.simplex[0]] = 1
        return
    simplex = c.order[c.first[dim] + c.count[dim] - 1]
    if c.keyed:
        store(c.keys, c.ids, c.mask, key_of(c), simplex)
    if dim == 1:
        u, v = c.simplex[0], c.simplex[1]
        _link(c, simplex, 0, u, v)
        _link(c, simplex, 1, v, u)
        c.partners[simplex] = c.shared
    else:
        for i in range(c.size):
            c.corners[corner(c, dim, simplex) + i] = c.simplex[i]
    _tell_neighbours(c, 1)


@inlined
def remove(c: State, simplex: int) -> None:
    dim = c.size - 1
    c.count[dim] -= 1
    if dim == 0:
        c.alive[c.simplex[0]] = 0
        return
    last = c.first[dim] + c.count[dim]
    moved, slot = c.order[last], c.slot[simplex]
    c.order[slot], c.order[last], c.slot[moved], c.slot[simplex] = moved, simplex, slot, last
    if c.keyed:
        forget(c.keys, c.ids, c.mask, key_of(c))
    if dim == 1:
        _unlink(c, simplex, 0)
        _unlink(c, simplex, 1)
    _tell_neighbours(c, -1)


@inlined
def _tell_neighbours(c: State, step: int) -> None:
    if c.size == 2:
        for i in range(2 * c.shared):
            c.partners[c.sides[i]] += step
    else:
        key = key_of(c)
        for i in range(c.size):
            c.cofaces[find(c, key - c.salt[c.simplex[i]])] += step


@inlined
def _flip(c: State, u: int, v: int) -> None:
    row = row_of(c, u)
    if row >= 0:
        c.bits[row + (v >> 6)] ^= np.uint64(1) << np.uint64(v & 63)


@inlined
def _link(c: State, edge: int, end: int, u: int, v: int) -> None:
    c.corners[2 * edge + end] = u
    if c.degree[u] == c.room[u]:  # move the list to the end of the pool, with twice the room
        for i in range(c.degree[u]):
            c.neighbours[c.pool_used + i] = c.neighbours[c.start[u] + i]
            c.edges[c.pool_used + i] = c.edges[c.start[u] + i]
        c.start[u], c.room[u] = c.pool_used, 2 * c.room[u]
        c.pool_used += c.room[u]
    position = c.start[u] + c.degree[u]
    c.neighbours[position], c.edges[position], c.place[2 * edge + end] = v, edge, c.degree[u]
    c.degree[u] += 1
    c.hints[u] |= hint(v)
    _flip(c, u, v)


@inlined
def _unlink(c: State, edge: int, end: int) -> None:
    u, place = c.corners[2 * edge + end], c.place[2 * edge + end]
    c.degree[u] -= 1
    last = c.start[u] + c.degree[u]
    moved = c.edges[last]
    c.neighbours[c.start[u] + place], c.edges[c.start[u] + place] = c.neighbours[last], moved
    c.place[2 * moved + (c.corners[2 * moved] != u)] = place
    _flip(c, u, c.corners[2 * edge + 1 - end])
    hints = np.uint64(0)
    for i in range(4):  # every list has room for four, and a fixed length needs no branch
        hints |= hint(c.neighbours[c.start[u] + i]) * np.uint64(i < c.degree[u])
    c.hints[u] = hints if c.degree[u] <= 4 else c.hints[u]


@kernel
def load(address: int, vertices: np.ndarray, size: int) -> None:
    """Add the simplices of one size, whose vertices are laid end to end."""
    c = state_at(address)
    c.size, c.shared = size, 0
    for start in range(0, len(vertices), size):
        for i in range(size):
            c.simplex[i] = vertices[start + i]
        add(c)
    for edge in range(c.count[1] if size == 2 else 0):
        c.simplex[0], c.simplex[1] = u, v = c.corners[2 * edge], c.corners[2 * edge + 1]
        if min(row_of(c, u), row_of(c, v)) < 0 or min(c.degree[u], c.degree[v]) < c.words:
            find_common(c)
            c.partners[edge] = c.shared
        else:
            for word in range(c.words):
                c.partners[edge] += popcount(c.bits[c.row[u] + word] & c.bits[c.row[v] + word])


@kernel
def rename_neighbours(address: int, new: np.ndarray) -> None:
    """Put `new[v]` for v in every vertex's list, hints and row."""
    c = state_at(address)
    for u in range(c.n):
        positions, hints = range(c.start[u], c.start[u] + c.degree[u]), np.uint64(0)
        for position in positions:
            old = c.neighbours[position]
            c.neighbours[position] = new[old]
            _flip(c, u, old)
            _flip(c, u, new[old])
            hints |= hint(new[old])
        c.hints[u] = hints

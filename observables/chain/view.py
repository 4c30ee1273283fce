"""What a change statistic may ask about the complex. Every answer leaves the proposed simplex out.

A kernel takes the state `c`. The proposal is `c.simplex[0]` to `c.simplex[c.size - 1]`, as positions in
`vertices`. For an edge, `c.common[0]` to `c.common[c.shared - 1]` are the neighbours of both ends.
"""

from observables.chain.state import State, adjacent, emit, find, key_of
from observables.compiled import inlined

__all__ = ["cofaces", "count", "degree", "emit", "has_edge", "has_triangle", "neighbour", "partners"]


@inlined
def _is_proposed_end(c: State, vertex: int) -> bool:
    return bool(c.present and c.size == 2 and (vertex == c.simplex[0] or vertex == c.simplex[1]))  # noqa: SIM109


@inlined
def count(c: State, dim: int) -> int:
    """f_d, for a dimension that the space has."""
    return c.count[dim] - (c.present if dim == c.size - 1 else 0)


@inlined
def degree(c: State, vertex: int) -> int:
    return c.degree[vertex] - _is_proposed_end(c, vertex)


@inlined
def neighbour(c: State, vertex: int, index: int) -> int:
    """The neighbours of a vertex, for `index` below its degree."""
    other = c.neighbours[c.start[vertex] + index]
    if _is_proposed_end(c, vertex) and _is_proposed_end(c, other):
        return c.neighbours[c.start[vertex] + c.degree[vertex] - 1]
    return other


@inlined
def has_edge(c: State, u: int, v: int) -> bool:
    return adjacent(c, u, v) and not (_is_proposed_end(c, u) and _is_proposed_end(c, v))


@inlined
def has_triangle(c: State, u: int, v: int, w: int) -> bool:
    """Whether the triangle is filled."""
    key = c.salt[u] + c.salt[v] + c.salt[w]
    return find(c, key) >= 0 and key != key_of(c)


@inlined
def partners(c: State, index: int, end: int) -> int:
    """For a proposed edge: the closed triangles on the edge from `c.simplex[end]` to `c.common[index]`."""
    return c.partners[c.sides[2 * index + end]] - c.present


@inlined
def cofaces(c: State, omitted: int) -> int:
    """How many simplices of the proposal's dimension hold its face without `c.simplex[omitted]`."""
    if c.size == 1:
        return count(c, 0)
    if c.size == 2:
        return c.degree[c.simplex[1 - omitted]] - c.present
    return c.cofaces[find(c, key_of(c) - c.salt[c.simplex[omitted]])] - c.present

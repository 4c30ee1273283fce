"""β₀ and β₁ mod 2 from the facets alone, however large they are.

Join a new apex in each facet to its vertices. The cycles of that graph are the complex's loops, once a square is
filled for each edge that two facets share.
"""

import numpy as np

from observables.compiled import kernel
from observables.complexes.facets import by_vertex
from observables.complexes.ranks import rank, root
from observables.errors import TooLargeError

MAX_PAIRS = 200_000_000


def low_betti_numbers(members: np.ndarray, starts: np.ndarray, n: int) -> tuple[int, int]:
    places, firsts, group_at = by_vertex(members, starts, n)
    shared = np.bincount(group_at, np.diff(firsts)[members] > 1)
    if shared @ shared / 2 > MAX_PAIRS:
        raise TooLargeError(f"the facets may share over {MAX_PAIRS:,} edges, too many for Betti numbers")
    loop_of, loops = _loops(members, group_at, n, len(starts) - 1)
    squares = _squares(members, starts, places, firsts, group_at, loop_of)
    return int(n + len(starts) - 1 - (len(members) - loops)), int(loops - rank(squares, loops)[0])


@kernel
def _loops(members: np.ndarray, group_at: np.ndarray, n: int, groups: int) -> tuple[np.ndarray, int]:
    """A number from 1 for each incidence that closes a cycle, 0 for those of a spanning forest; and their count."""
    parents, loop_of, loops = np.arange(n + groups), np.zeros(len(members), np.int32), 0
    for place in range(len(members) - 1, -1, -1):  # large facets first, which leaves the squares simplest
        first, second = root(parents, members[place]), root(parents, n + group_at[place])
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

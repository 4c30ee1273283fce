"""An edge comes or goes together with the triangles and tetrahedra on it.

Single moves can remove an edge only when all of those happen to be absent, which in a dense complex is never.
They are grown one by one by heat bath, and the move is judged by their total weight (Rosenbluth and Rosenbluth).
"""

import numpy as np

from maxent.engines.montecarlo.chains.moves import Energy, make_move, rise_of
from observables.chain.state import State, adjacent, edge_id, find, key_of, random_below, state_at
from observables.compiled import inlined, kernel, uniform

MAX_STAR = 4096
"""Possible simplices on one edge; a larger star is left to single moves."""


@inlined
def _is_open(c: State, u: int, v: int, w: int, z: int) -> tuple[bool, int]:
    """Propose (u, v, w), or with z ≥ 0 (u, v, w, z). Returns whether its boundary is there, and its id or −1."""
    c.simplex[0], c.simplex[1], c.simplex[2], c.simplex[3] = u, v, w, z
    c.size, c.shared = 3 + (z >= 0), 0
    key = key_of(c)
    for i in range(4 * (z >= 0)):
        if find(c, key - c.salt[c.simplex[i]]) < 0:
            return False, -1
    simplex = find(c, key)
    c.present = simplex >= 0
    return True, simplex


@kernel(_nrt=False)
def toggle_stars(
    address: int,
    energy: Energy,
    steps: np.ndarray,
    starts: np.ndarray,
    x: np.ndarray,
    tries: int,
    star: np.ndarray,
    held: np.ndarray,
) -> None:
    """`star` has room for rows (w, z), and `held` for whether each is present."""
    c, top = state_at(address), len(energy.field) - 1
    for _ in range(tries):
        u, v = random_below(c, c.n), random_below(c, c.n)
        if c.halt or u == v or not c.alive[u] & c.alive[v]:
            continue
        present, shared = adjacent(c, u, v), 0
        for w in range(c.n):
            star[shared, 0], star[shared, 1] = w, -1
            shared += w != u and w != v and adjacent(c, u, w) and adjacent(c, v, w) and shared < MAX_STAR - 1
        size = shared + shared * (shared - 1) // 2 * (top > 2)
        if size >= MAX_STAR - 1 or (
            energy.lowest == 1 and c.count[1] == (energy.window[0] if present else energy.window[1])
        ):
            continue
        if c.first[3] - c.first[2] - c.count[2] <= shared or (
            top > 2 and c.first[4] - c.first[3] - c.count[3] <= size
        ):
            continue
        row = shared
        for i in range(shared * (top > 2)):
            for j in range(i):
                star[row, 0], star[row, 1], row = star[i, 0], star[j, 0], row + 1
        # The first pass turns the star over, and a second undoes that if the move is refused.
        log_odds, removing, free = 0.0, present, True
        for row in range(size * present):
            simplex = _is_open(c, u, v, star[row, 0], star[row, 1])[1]
            free &= simplex < 0 or c.size <= 3 or c.cofaces[simplex] == 0
        for again in range(2 * free):
            for place in range(size + 1):
                row = size - 1 - place if removing else place - 1
                if row < 0:
                    c.simplex[0], c.simplex[1], c.size, c.shared, c.present = u, v, 2, 0, removing
                    is_open, simplex = True, edge_id(c, u, v) if removing else -1
                else:
                    is_open, simplex = _is_open(c, u, v, star[row, 0], star[row, 1])
                if not is_open or (again and row >= 0 and not held[row]):
                    held[row] &= is_open
                    continue
                cost = rise_of(c, simplex, energy, steps, starts, x) * (1 - 2 * c.present)
                log_odds += -cost if row < 0 else np.logaddexp(0.0, -cost)
                if row >= 0 and not again:
                    held[row] = (
                        c.present if removing else uniform(c.random) * (1 + np.exp(min(cost, 700.0))) < 1
                    )
                if row < 0 or held[row]:
                    make_move(c, simplex, x)
            c.work += size + 1
            if again or np.log(uniform(c.random) + 1e-300) < (-log_odds if removing else log_odds):
                break
            removing = not removing

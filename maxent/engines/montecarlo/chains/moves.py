"""Metropolis–Hastings moves on a mutable complex: add a simplex whose boundary is present, or remove a facet.

`rates[dim]` holds how often each kind of move is proposed: a removal, the addition of any pair (by its
ends' types) or of any listed simplex, or the addition of a nearby simplex, which for an edge closes a wedge.

The edges' moves are lifted: additions follow one another until one fails, then removals do, and so on. That keeps
the law, and carries the counts across their range in runs, where a random walk would dither.
"""

from typing import NamedTuple

import numpy as np

from observables.chain.change import run_steps
from observables.chain.editing import add, has_room, remove
from observables.chain.state import State, adjacent, corner, find, find_common, key_of, random_below, state_at
from observables.compiled import first_not_below, inlined, kernel, uniform

REMOVE, ANY, NEARBY = range(3)
COUNT, UPPER, PENALTY, SHAPE = range(-4, 0)
"""The last columns of a chain's records: free simplices of the lowest dimension, those above, the taper, and
a number that follows the complex itself, whatever the model counts."""
FULL = 2
"""The value of `halt` when the complex needs more room."""


class Rates(NamedTuple):
    rates: np.ndarray
    cumulative: np.ndarray
    """The rates summed up, in a row for adding edges and a row for removing them."""
    tally: np.ndarray
    """By kind of move: proposed, and possible."""
    pair_table: np.ndarray
    """Rows (start, length, start, length) of two stretches of `members`; a pair takes a vertex from each."""
    members: np.ndarray
    types: np.ndarray
    pair_chance: np.ndarray
    """By its ends' types, the chance that one pair is drawn."""
    kept: np.ndarray
    """By dimension, how many simplices never go. They stand first in the complex's order."""
    listed: np.ndarray
    listed_start: np.ndarray
    listed_count: np.ndarray
    """By dimension, how many rows of `listed` are the only simplices that may come; −1 where any may."""
    listed_edges: np.ndarray
    """Those of dimension 1, as sorted numbers."""


class Energy(NamedTuple):
    """H = θ·x + Σ τ (x − centre)² + Σ field[d] f_d, with f of the `lowest` dimension kept within `window`."""

    theta: np.ndarray
    tau: np.ndarray
    centre: np.ndarray
    degrees: np.ndarray
    """A taper on each vertex's degree, as rows (τ, centre); or no rows."""
    field: np.ndarray
    field_odds: np.ndarray
    """exp(∓field), for adding and for removing: most moves in a sparse graph change nothing else."""
    lowest: int
    window: tuple[int, int]


@inlined
def _propose_removal(c: State, dim: int, kept: int) -> int:
    if c.count[dim] == kept:
        return -1
    simplex = c.order[c.first[dim] + kept + random_below(c, c.count[dim] - kept)]
    start = corner(c, dim, simplex)
    c.simplex[0], c.simplex[1] = c.corners[start], c.corners[start + 1]
    for i in range(2, dim + 1):
        c.simplex[i] = c.corners[start + i]
    return -1 if c.keyed and c.cofaces[simplex] else simplex


@inlined
def _propose_wedge(c: State) -> bool:
    if not c.count[1]:
        return False
    half = random_below(c, 2 * c.count[1])
    end = 2 * c.order[half >> 1] + (half & 1)
    centre = c.corners[end]
    if c.degree[centre] < 2:
        return False
    other = random_below(c, c.degree[centre] - 1)
    c.simplex[0], c.simplex[1] = (
        c.corners[end ^ 1],
        c.neighbours[c.start[centre] + other + (other >= c.place[end])],
    )
    return not adjacent(c, c.simplex[0], c.simplex[1])


@inlined
def _propose_coface(c: State, dim: int) -> bool:
    """A simplex one dimension down, with a neighbour of one of its vertices."""
    if not c.count[dim - 1]:
        return False
    start = corner(c, dim - 1, c.order[c.first[dim - 1] + random_below(c, c.count[dim - 1])])
    pivot = c.corners[start + random_below(c, dim)]
    c.simplex[dim] = other = c.neighbours[c.start[pivot] + random_below(c, c.degree[pivot])]
    for i in range(dim):
        c.simplex[i] = c.corners[start + i]
        if c.simplex[i] == other:
            return False
    return _is_open(c, dim)


@inlined
def _is_open(c: State, unknown: int) -> bool:
    """Whether the proposal is absent, and has its faces without each of its first `unknown` vertices."""
    key = key_of(c)
    for i in range(unknown):
        if find(c, key - c.salt[c.simplex[i]]) < 0:
            return False
    return find(c, key) < 0


@inlined
def _propose_listed(c: State, proposals: Rates, dim: int) -> bool:
    if not proposals.listed_count[dim]:
        return False
    row = proposals.listed_start[dim] + random_below(c, proposals.listed_count[dim])
    for i in range(dim + 1):
        c.simplex[i] = proposals.listed[row, i]
    return not adjacent(c, c.simplex[0], c.simplex[1]) if dim == 1 else _is_open(c, dim + 1)


@inlined
def _is_listed_edge(c: State, edges: np.ndarray) -> bool:
    number = min(c.simplex[0], c.simplex[1]) * c.n + max(c.simplex[0], c.simplex[1])
    place = first_not_below(edges, 0, len(edges), number)
    return place < len(edges) and edges[place] == number


@inlined
def _birth_rate(c: State, dim: int, proposals: Rates) -> float:
    """How often the proposal is put forward for adding, from the complex without it."""
    rates, near = proposals.rates, 0.0
    if dim > 1 and proposals.listed_count[dim] >= 0:
        return rates[dim, ANY] / proposals.listed_count[dim]
    if dim > 1:
        for i in range(dim + 1):
            near += 1.0 / c.degree[c.simplex[i]]
        return rates[dim, NEARBY] * near / c.count[dim - 1]
    for i in range(c.shared):
        near += rates[1, NEARBY] / (c.degree[c.common[i]] - 1)
    if proposals.listed_count[1] >= 0:
        chance = 1.0 / proposals.listed_count[1]
    elif len(proposals.pair_table) == 1:
        chance = proposals.pair_chance[0, 0]
    else:
        chance = proposals.pair_chance[proposals.types[c.simplex[0]], proposals.types[c.simplex[1]]]
    return rates[1, ANY] * chance + near / max(c.count[1] - c.present, 1)


@inlined
def propose(c: State, proposals: Rates) -> tuple[bool, int]:
    """Set up the next proposal. Returns whether it is a possible move, and its id if it is present."""
    choice, move, row = uniform(c.random), 3 * (proposals.cumulative[0, 2] == 0), c.falling
    move += (choice >= proposals.cumulative[row, move]) + (choice >= proposals.cumulative[row, move + 1])
    while choice >= proposals.cumulative[row, move]:
        move += 1
    possible, simplex = _propose_kind(c, proposals, move // 3, move % 3)
    proposals.tally[move, 0] += 1
    proposals.tally[move, 1] += possible
    return possible, simplex


@inlined
def _propose_kind(c: State, proposals: Rates, dim: int, kind: int) -> tuple[bool, int]:
    simplex = -1
    c.size, c.present, c.shared = dim + 1, kind == REMOVE, 0
    if dim == 0:
        c.simplex[0] = vertex = random_below(c, c.n)
        c.present, possible = c.alive[vertex], c.degree[vertex] == 0
    elif kind == REMOVE:
        simplex = _propose_removal(c, dim, proposals.kept[dim])
        possible = simplex >= 0
    elif proposals.listed_count[dim] >= 0:
        if kind == ANY or dim > 1:
            possible = _propose_listed(c, proposals, dim)
        else:
            possible = _propose_wedge(c) and _is_listed_edge(c, proposals.listed_edges)
    elif kind == ANY:
        pair_table = proposals.pair_table
        if len(pair_table) == 1:
            u, v = random_below(c, c.n), random_below(c, c.n)
        else:
            ticket = random_below(c, len(pair_table))
            u = proposals.members[pair_table[ticket, 0] + random_below(c, pair_table[ticket, 1])]
            v = proposals.members[pair_table[ticket, 2] + random_below(c, pair_table[ticket, 3])]
        c.simplex[0], c.simplex[1] = u, v
        possible = u != v and c.alive[u] & c.alive[v] > 0 and not adjacent(c, u, v)
    else:
        possible = _propose_wedge(c) if dim == 1 else _propose_coface(c, dim)
    return possible, simplex


@inlined
def _find_common(c: State, simplex: int) -> None:
    if c.size == 2 and (simplex < 0 or c.partners[simplex]):
        find_common(c)


@inlined
def rise_of(
    c: State, simplex: int, energy: Energy, steps: np.ndarray, starts: np.ndarray, x: np.ndarray
) -> float:
    """What the proposal would add to H. It leaves the changes in `c.delta`."""
    dim, sign = c.size - 1, 1 - 2 * c.present
    rise = sign * energy.field[dim]
    if dim == 1 and len(
        energy.degrees
    ):  # read early, so that memory answers while the neighbours are compared
        for end in range(2):
            v = c.simplex[end]
            rise += energy.degrees[v, 0] * (2 * sign * (c.degree[v] - energy.degrees[v, 1]) + 1)
    _find_common(c, simplex)
    run_steps(c, steps, starts[dim], starts[dim + 1])
    for entry in range(c.entries):
        k = c.touched[entry]
        delta = sign * c.delta[k]
        rise += delta * (energy.theta[k] + energy.tau[k] * (2 * (x[k] - energy.centre[k]) + delta))
    return rise


@inlined
def make_move(c: State, simplex: int, x: np.ndarray) -> None:
    for entry in range(c.entries):
        k = c.touched[entry]
        value = x[k] + (1 - 2 * c.present) * c.delta[k]
        x[k] = value if abs(value) > 1e-10 * abs(x[k]) else 0.0  # rounding must not outlive a count
    if c.present:
        remove(c, simplex)
    else:
        add(c)
        c.halt = FULL * (not has_room(c))


@inlined
def _step(
    c: State, proposals: Rates, energy: Energy, steps: np.ndarray, starts: np.ndarray, x: np.ndarray
) -> None:
    possible, simplex = propose(c, proposals)
    c.falling ^= c.size == 2  # turn round, unless the move is made
    if not possible:
        return
    dim = c.size - 1
    if dim == energy.lowest and c.count[dim] == energy.window[0] * c.present + energy.window[1] * (
        1 - c.present
    ):
        return
    rise = rise_of(c, simplex, energy, steps, starts, x)
    if dim == 0:  # a heat-bath choice, since a plain flip can be periodic
        there, back = 1.0 + np.exp(min(-rise, 700.0)), 1.0
    else:
        birth = _birth_rate(c, dim, proposals) * (c.count[dim] - proposals.kept[dim] + 1 - c.present)
        death = proposals.rates[dim, REMOVE]
        there, back = (death, birth) if c.present else (birth, death)
    odds = np.exp(min(-rise, 700.0)) if c.entries else energy.field_odds[dim, c.present]
    if uniform(c.random) * there >= back * odds or c.halt:
        return
    c.falling ^= dim == 1
    make_move(c, simplex, x)


@inlined
def _shape(c: State, marks: np.ndarray, top: int) -> float:
    """A number that tells complexes apart, unless they differ by swapping vertices with equal marks."""
    total = 0.0
    for v in range(c.n):
        total += marks[v] * (float(c.degree[v]) + c.alive[v]) ** 2
    for dim in range(1, max(top, 2)):
        for slot in range(c.first[dim], c.first[dim] + c.count[dim]):
            simplex = c.order[slot]
            held = float(c.cofaces[simplex]) ** 2
            if dim == 1:
                held += c.partners[simplex]
            for i in range(dim + 1):
                total += held * marks[c.corners[corner(c, dim, simplex) + i]]
    return total


@inlined
def penalty(c: State, energy: Energy, x: np.ndarray) -> float:
    total = 0.0
    for k in range(len(x)):
        total += energy.tau[k] * (x[k] - energy.centre[k]) ** 2
    for v in range(len(energy.degrees)):
        total += energy.degrees[v, 0] * (c.degree[v] - energy.degrees[v, 1]) ** 2
    return total


@inlined
def record(c: State, energy: Energy, x: np.ndarray, marks: np.ndarray, out: np.ndarray, row: int) -> None:
    for k in range(len(x)):
        out[row, k] = x[k]
    out[row, PENALTY] = penalty(c, energy, x)
    out[row, COUNT] = c.count[energy.lowest]
    for dim in range(energy.lowest + 1, len(energy.field)):
        out[row, UPPER] += c.count[dim]
    out[row, SHAPE] = _shape(c, marks, len(energy.field) - 1)


@kernel(_nrt=False)
def advance(
    address: int,
    proposals: Rates,
    energy: Energy,
    steps: np.ndarray,
    starts: np.ndarray,
    x: np.ndarray,
    marks: np.ndarray,
    out: np.ndarray,
    spacing: int,
    done: int,
    stop: int,
    work_limit: int,
) -> int:
    """Go on from move number `done` to `stop`, filling a row of `out` every `spacing` moves. Returns the new `done`.

    A row gets x, then the lowest free dimension's count, the count above it, the taper and
    the shape. It returns early on `halt`, or at the work limit so that Python can see Ctrl-C.
    """
    c = state_at(address)
    for row in range(done // spacing, len(out)):
        while done < (row + 1) * spacing:
            if c.halt or c.work > work_limit or done == stop:
                return done
            _step(c, proposals, energy, steps, starts, x)
            done, c.work = done + 1, c.work + 1
        record(c, energy, x, marks, out, row)
    return done


@kernel(_nrt=False)
def exchange(
    address: int,
    proposals: Rates,
    energy: Energy,
    steps: np.ndarray,
    starts: np.ndarray,
    x: np.ndarray,
    tries: int,
    held: np.ndarray,
) -> None:
    """Moves that keep every count: a facet goes and another comes, or else the first, `held`, is put back."""
    c = state_at(address)
    for dim in range(max(energy.lowest, 1), len(energy.field)):
        anywhere = proposals.rates[dim, ANY] / (proposals.rates[dim, ANY] + proposals.rates[dim, NEARBY])
        for _ in range(int(2 * tries * proposals.rates[dim, REMOVE]) + 1):
            possible, simplex = _propose_kind(c, proposals, dim, REMOVE)
            if not possible or c.halt:
                continue
            rise, back = rise_of(c, simplex, energy, steps, starts, x), _birth_rate(c, dim, proposals)
            for i in range(dim + 1):
                held[i] = c.simplex[i]
            make_move(c, simplex, x)
            kind = ANY if uniform(c.random) < anywhere else NEARBY
            made, simplex = _propose_kind(c, proposals, dim, kind)
            if made:
                rise += rise_of(c, simplex, energy, steps, starts, x)
                made = uniform(c.random) * _birth_rate(c, dim, proposals) < back * np.exp(min(-rise, 700.0))
            if not made:
                for i in range(dim + 1):
                    c.simplex[i] = held[i]
                rise_of(c, simplex, energy, steps, starts, x)
            make_move(c, simplex, x)
            c.work += 3


@kernel
def survey(address: int, proposals: Rates, steps: np.ndarray, starts: np.ndarray, out: np.ndarray) -> None:
    """Without moving, fill `out` with proposals: their changes, whether present, and how many each stands for."""
    c = state_at(address)
    for row in range(len(out)):
        c.falling = row & 1
        possible, simplex = propose(c, proposals)
        if c.halt or not possible:
            continue
        dim = c.size - 1
        _find_common(c, simplex)
        run_steps(c, steps, starts[dim], starts[dim + 1])
        for entry in range(c.entries):
            out[row, c.touched[entry]] = c.delta[c.touched[entry]]
        if dim == 0:
            rate = proposals.rates[0, ANY] / c.n
        elif c.present:
            rate = proposals.rates[dim, REMOVE] / (c.count[dim] - proposals.kept[dim])
        else:
            rate = _birth_rate(c, dim, proposals)
        out[row, -2], out[row, -1] = c.present, 1 / (rate * len(out))

"""Moves in a configuration space: vertices trade places among facets (Young, Petri, Vaccarino and Patania 2017).

Each vertex owns a stub for each of its facets, and a move shuffles the places of some stubs. Two do not connect every
space, so any number may be chosen. A count of the facets over each low face tells which faces come and go.
"""

from typing import NamedTuple

import numpy as np

from maxent.engines.montecarlo.chains.moves import COUNT, PENALTY, SHAPE, Energy, penalty
from observables.chain.change import run_steps
from observables.chain.editing import add, remove
from observables.chain.state import State, edge_id, find, find_common, random_below, state_at
from observables.compiled import forget, inlined, kernel, slot_of, uniform

_ALIKE = 0.1  # of exchanges, between vertices of one kind; those are accepted so often that few suffice


class Arrangement(NamedTuple):
    """Places are the entries of `members`, which lists each facet's vertices in turn."""

    members: np.ndarray
    starts: np.ndarray
    facet_at: np.ndarray
    places: np.ndarray
    """By stub. A vertex's stubs run from its entry in `firsts` to its entry in `lasts`."""
    firsts: np.ndarray
    lasts: np.ndarray
    owners: np.ndarray
    stub_at: np.ndarray
    hints: np.ndarray
    """By stub, a few bits for each vertex of its facet. One facet lies in another only if its bits do."""
    bits: np.ndarray
    marked: np.ndarray
    """By vertex, 0 except during a test."""


class Choices(NamedTuple):
    more: float
    """The chance of more than two stubs."""
    kinds: np.ndarray
    """For each vertex, the stubs of those that the model cannot tell from it; or no rows."""
    chosen: np.ndarray
    """Room for a move: rows of two stubs that trade places."""
    costs: np.ndarray
    """By pair of vertices, if H is a sum over edges; or no rows."""


class Faces(NamedTuple):
    """What the terms have seen: `held` is like `members`, but has −1 while a place is vacant."""

    held: np.ndarray
    keys: np.ndarray
    counts: np.ndarray
    """A hash table of each low face's facets, less 1."""
    by_pair: np.ndarray
    """The facets over each edge once more, as a matrix; or no rows."""
    top: int
    is_kept: bool
    """Whether the terms look at the complex around a face, so that the state must hold it."""
    others: np.ndarray
    picks: np.ndarray
    steps: np.ndarray
    starts: np.ndarray
    """As a programme has them; the steps of dimension 0 weigh facets."""


@inlined
def _trade(a: Arrangement, first: int, second: int) -> None:
    here, there = a.places[first], a.places[second]
    a.places[first], a.places[second], a.stub_at[here], a.stub_at[there] = there, here, second, first
    a.members[here], a.members[there] = a.members[there], a.members[here]


@inlined
def _renew_hints(a: Arrangement, stub: int) -> None:
    facet, hint = a.facet_at[a.places[stub]], np.uint64(0)
    for place in range(a.starts[facet], a.starts[facet + 1]):
        hint |= a.bits[a.members[place]]
    for place in range(a.starts[facet], a.starts[facet + 1]):
        a.hints[a.stub_at[place]] = hint


@kernel
def renew_all_hints(a: Arrangement) -> None:
    for start in a.starts[:-1]:
        _renew_hints(a, a.stub_at[start])


@inlined
def _nests_at(c: State, a: Arrangement, vertex: int, facet: int, hint: np.uint64) -> bool:
    """Whether another facet of this vertex holds the marked one, or lies in it."""
    c.work += (a.lasts[vertex] - a.firsts[vertex]) >> 6
    for stub in range(a.firsts[vertex], a.lasts[vertex]):
        both = hint & a.hints[np.uint64(stub)]
        if (both == hint) | (both == a.hints[np.uint64(stub)]):
            other, shared = a.facet_at[a.places[stub]], 0
            if other == facet:
                continue
            for place in range(a.starts[other], a.starts[other + 1]):
                shared += a.marked[a.members[place]]
            if shared >= min(a.starts[other + 1] - a.starts[other], a.starts[facet + 1] - a.starts[facet]):
                return True
    return False


@inlined
def _is_proper(c: State, a: Arrangement, stub: int) -> bool:
    """Whether the stub's new facet repeats no vertex, and neither lies in another nor holds one."""
    vertex, facet = a.owners[stub], a.facet_at[a.places[stub]]
    start, end, own = a.starts[facet], a.starts[facet + 1], a.lasts[vertex] - a.firsts[vertex]
    proper, busiest, most, total = end - start > 1 or own == 1, vertex, 0, 0
    for place in range(start, end):
        v = a.members[place]
        proper &= not a.marked[v]
        a.marked[v], degree = 1, a.lasts[v] - a.firsts[v]
        busiest, most, total = v if degree > most else busiest, max(most, degree), total + degree
    # Any such facet has the new vertex, and one more: so a hub's long list can be passed over.
    if proper and (own <= total - most or end - start == 1):
        proper = not _nests_at(c, a, vertex, facet, a.hints[stub])
    else:
        for place in range(start, end):
            if proper and a.members[place] != busiest:
                proper = not _nests_at(c, a, a.members[place], facet, a.hints[stub])
    for place in range(start, end):
        a.marked[a.members[place]] = 0
    c.work += (end - start) >> 3
    return proper


@inlined
def _choose(c: State, a: Arrangement, choices: Choices) -> int:
    """Fill `chosen` with distinct stubs, and the trades that shuffle them. Returns their number, or 0."""
    chosen, total, count = choices.chosen, len(a.places), 2
    if uniform(c.random) < choices.more:
        count = int(min(3 / np.sqrt(1 - uniform(c.random)), len(chosen)))
    for i in range(count):
        chosen[i, 0] = random_below(c, total)
    if count == 2 and len(choices.kinds) and uniform(c.random) < _ALIKE:
        vertex = a.owners[chosen[0, 0]]
        chosen[1, 0] = choices.kinds[vertex, 0] + random_below(c, choices.kinds[vertex, 1])
    for i in range(count):
        j = i
        while j > 0:
            if chosen[j - 1, 0] == chosen[i, 0]:
                chosen[i, 0], j = random_below(c, total) if count > 2 else -1, i + 1
            j -= 1
        chosen[i, 1] = chosen[random_below(c, i + 1) if count > 2 else 0, 0]
    return 0 if chosen[1, 0] < 0 else count


@inlined
def _gain(c: State, faces: Faces, energy: Energy, x: np.ndarray, dim: int, sign: int) -> float:
    """Add the proposal's changes to x, and return what that adds to H."""
    rise = 0.0
    run_steps(c, faces.steps, faces.starts[dim], faces.starts[dim + 1])
    for entry in range(c.entries):
        k = c.touched[entry]
        delta = sign * c.delta[k]
        rise += delta * (energy.theta[k] + energy.tau[k] * (2 * (x[k] - energy.centre[k]) + delta))
        x[k] += delta
    return rise


@inlined
def _cover(c: State, faces: Faces, energy: Energy, x: np.ndarray, key: np.uint64, sign: int) -> float:
    """One more facet, or one fewer, lies over the proposed face."""
    slot = slot_of(faces.keys, len(faces.keys) - 1, key)
    before = faces.counts[slot]
    faces.keys[slot], faces.counts[slot] = key, before + sign
    if len(faces.by_pair):
        u, v = c.simplex[0], c.simplex[1]
        faces.by_pair[u, v] = faces.by_pair[v, u] = before + sign + 1
    if min(before, before + sign) >= 0:
        return 0.0
    c.present, c.shared, simplex = sign < 0, 0, -1
    if sign < 0:
        forget(faces.keys, faces.counts, len(faces.keys) - 1, key)
    if faces.is_kept and sign < 0:
        simplex = edge_id(c, c.simplex[0], c.simplex[1]) if c.size == 2 else find(c, key)
    if faces.is_kept and c.size == 2:
        find_common(c)
    rise = _gain(c, faces, energy, x, c.size - 1, sign)
    if not faces.is_kept:
        c.count[c.size - 1] += sign
    elif sign < 0:
        remove(c, simplex)
    else:
        add(c)
    return rise


@kernel(_nrt=False)
def _occupy(
    address: int, a: Arrangement, faces: Faces, energy: Energy, x: np.ndarray, place: int, vertex: int
) -> float:
    """Put a vertex in a vacant place, or with −1 vacate it. Returns the rise in H."""
    c, facet, others, picks = state_at(address), a.facet_at[place], faces.others, faces.picks
    sign, own, count, rise = 1 if vertex >= 0 else -1, max(vertex, faces.held[place]), 0, 0.0
    faces.held[place] = -1
    for each in range(a.starts[facet], a.starts[facet + 1]):
        others[count], count = faces.held[each], count + (faces.held[each] >= 0)
    faces.held[place], c.simplex[0] = vertex, own
    if faces.starts[1] and count + 1 == a.starts[facet + 1] - a.starts[facet]:
        c.size, c.shared = count + 1, 0
        for i in range(count):
            c.simplex[i + 1] = others[i]
        rise += _gain(c, faces, energy, x, 0, sign)
    for step in range(min(faces.top, count)):
        dim = step + 1 if sign > 0 else min(faces.top, count) - step
        for i in range(dim):
            picks[i] = i
        while picks[0] + dim <= count:
            key, c.size = c.salt[own], dim + 1
            for i in range(dim):
                c.simplex[i + 1] = others[picks[i]]
                key += c.salt[others[picks[i]]]
            rise += _cover(c, faces, energy, x, key, sign)
            c.work += 1
            _next_subset(picks, dim, count)
    return rise


@inlined
def _next_subset(picks: np.ndarray, size: int, count: int) -> None:
    i = size - 1
    while i > 0 and picks[i] == count - size + i:
        i -= 1
    picks[i] += 1
    for j in range(i + 1, size):
        picks[j] = picks[j - 1] + 1


@kernel
def occupy_all(address: int, a: Arrangement, faces: Faces, energy: Energy, x: np.ndarray) -> None:
    for place in range(len(a.members)):
        _occupy(address, a, faces, energy, x, place, a.members[place])


@inlined
def _follow(
    address: int, a: Arrangement, faces: Faces, energy: Energy, x: np.ndarray, chosen: np.ndarray, count: int
) -> float:
    """Bring the terms up to date with the chosen stubs' places."""
    rise = 0.0
    for is_filling in range(2):
        for i in range(count):
            place = a.places[chosen[i, 0]]
            if faces.held[place] != a.members[place]:
                rise += _occupy(address, a, faces, energy, x, place, a.members[place] if is_filling else -1)
    return rise


@inlined
def _shifted(faces: Faces, costs: np.ndarray, old: int, new: int, w: int) -> float:
    """What H gains when a facet of w takes one vertex for another."""
    return costs[new, w] * (faces.by_pair[new, w] == 0) - costs[old, w] * (faces.by_pair[old, w] == 1)


@inlined
def _exchange_rise(a: Arrangement, faces: Faces, costs: np.ndarray, chosen: np.ndarray) -> float:
    """From a table of each edge's cost. It changes nothing, so most refusals cost little."""
    first, second, rise = a.facet_at[a.places[chosen[0, 0]]], a.facet_at[a.places[chosen[1, 0]]], 0.0
    u, v = a.owners[chosen[0, 0]], a.owners[chosen[1, 0]]
    for place in range(a.starts[first], a.starts[first + 1]):
        a.marked[a.members[place]] = 1
    for place in range(a.starts[second], a.starts[second + 1]):
        w = a.members[place]
        rise += _shifted(faces, costs, v, u, w) * ((a.marked[w] == 0) & (w != v))
        a.marked[w] = 0
    for place in range(a.starts[first], a.starts[first + 1]):
        w = a.members[place]
        rise += _shifted(faces, costs, u, v, w) * ((a.marked[w] != 0) & (w != u))
        a.marked[w] = 0
    return rise


@inlined
def _step(
    address: int, a: Arrangement, choices: Choices, faces: Faces, energy: Energy, x: np.ndarray
) -> bool:
    c, chosen = state_at(address), choices.chosen
    count, c.work = _choose(c, a, choices), c.work + 2
    if count == 2 and (
        a.owners[chosen[0, 0]] == a.owners[chosen[1, 0]]
        or a.facet_at[a.places[chosen[0, 0]]] == a.facet_at[a.places[chosen[1, 0]]]
    ):
        return False
    allowed = -np.log(1 - uniform(c.random)) if len(faces.held) else 0.0
    if count == 2 and len(choices.costs) and _exchange_rise(a, faces, choices.costs, chosen) > allowed + 1e-9:
        return False
    for i in range(1, count):
        _trade(a, chosen[i, 0], chosen[i, 1])
    for i in range(count):
        _renew_hints(a, chosen[i, 0])
    proper = count > 0
    for i in range(count):
        proper = proper and _is_proper(c, a, chosen[i, 0])
    is_weighed = proper and len(faces.held) > 0
    if is_weighed:
        proper = _follow(address, a, faces, energy, x, chosen, count) <= allowed
    if not proper:
        for i in range(count - 1, 0, -1):
            _trade(a, chosen[i, 0], chosen[i, 1])
        for i in range(count):
            _renew_hints(a, chosen[i, 0])
        if is_weighed:
            _follow(address, a, faces, energy, x, chosen, count)
    return proper


@kernel(_nrt=False)
def advance(
    address: int, a: Arrangement, choices: Choices, faces: Faces, energy: Energy, x: np.ndarray, moves: int
) -> None:
    for _ in range(moves):
        _step(address, a, choices, faces, energy, x)


@kernel
def record(
    address: int, a: Arrangement, energy: Energy, x: np.ndarray, marks: np.ndarray, out: np.ndarray
) -> None:
    """The shape follows which vertices meet, and in facets of which sizes."""
    c, shape = state_at(address), 0.0
    out[: len(x)], out[COUNT], out[PENALTY] = x, c.count[1], penalty(c, energy, x)
    for facet in range(len(a.starts) - 1):
        total = 0
        for place in range(a.starts[facet], a.starts[facet + 1]):
            total += marks[a.members[place]]
        shape += total * (total + 64 * (a.starts[facet + 1] - a.starts[facet]))
    out[SHAPE] = shape

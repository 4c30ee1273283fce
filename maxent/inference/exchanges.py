"""A reversible chain that keeps every degree: two simplices exchange a vertex."""

from typing import NamedTuple

import numpy as np

from observables.compiled import forget, inlined, kernel, random_stream, slot_of, store, uniform
from observables.complexes.rows import unique_rows

LEAST_STEPS = 1000
"""Fewer proposals would save nothing beside the cost of building the draw."""
MOST_SWEEPS = 512
"""Proposals per simplex for one draw. A chain that needs more still gives a valid test, but a weaker one."""
MOST_STEPS, LEAST_SWEEPS = 10**7, 16
"""A draw should take seconds at most, unless that is less than even a sparse graph needs."""
KINDS_FORGOTTEN = 0.75
"""The share of its final distance at which the tally of kinds has forgotten its start. With few kinds it is noisy."""
PILOT_DOUBLINGS = 3
"""The pilot's time doubles this often after it has forgotten its start, so that a slow drift shows."""
TRIES = 32
"""Proposals for undoing a change in the marks. One change in this many gets them, which doubles the cost at most."""
ROUNDING = 1e-12
"""Marks are of order 1, and a move adds up eight at most."""

Move = tuple[int, int, int, int]
"""A row and a place in it, twice."""


class Table(NamedTuple):
    """Sets of vertices by key, which is the sum of their random codes."""

    keys: np.ndarray
    slots: np.ndarray
    entries: np.ndarray

    @classmethod
    def of(cls, keys: np.ndarray) -> "Table":
        size = 4 << len(keys).bit_length()
        table = cls(keys, np.zeros(size, np.uint64), np.full(size, -1))
        _link_all(table)
        return table


class Rules(NamedTuple):
    """The kinds of simplex that may be filled. The chain keeps Σ marks, and weighs states by exp(−Σ energies)."""

    codes: np.ndarray
    type_codes: np.ndarray
    kinds: Table
    marks: np.ndarray
    energies: np.ndarray

    @classmethod
    def of(cls, types: np.ndarray, examples: np.ndarray, marks: np.ndarray, energies: np.ndarray) -> "Rules":
        """Simplices are of one kind if their vertices have the same types; `examples` has one of each kind."""
        codes = np.random.default_rng(0).integers(2**63 // examples.shape[1], size=len(types))
        return cls(codes, codes[types], Table.of(codes[types][examples].sum(axis=1)), marks, energies)


def exchanged(rows: np.ndarray, rules: Rules, steps: int, rng: np.random.Generator) -> np.ndarray:
    """Sorted rows, after this many proposals."""
    if len(rows) < 2:
        return rows
    rows = rows.copy()
    filled, kind_keys = Table.of(rules.codes[rows].sum(axis=1)), rules.type_codes[rows].sum(axis=1)
    _run(rows, filled, kind_keys, rules, steps, random_stream(rng))
    return unique_rows(np.sort(rows, axis=1), len(rules.codes))


def spacing(rows: np.ndarray, rules: Rules, rng: np.random.Generator) -> tuple[int, bool]:
    """Twice the proposals that it takes to forget a start, and whether a pilot run saw that happen.

    The pilot watches the simplices, and the tally of their kinds, which can be far slower.
    """
    start, most = rows, min(MOST_SWEEPS * len(rows), MOST_STEPS)
    most = max(most, LEAST_SWEEPS * max(len(rows), LEAST_STEPS))
    times, distances = [0], [(0, 0)]
    while True:
        times.append(max(2 * times[-1], len(rows), LEAST_STEPS))
        rows = exchanged(rows, rules, times[-1] - times[-2], rng)
        distances.append((_distance(start, rows, rules.codes), _distance(start, rows, rules.type_codes)))
        final = np.mean(distances[-2:], axis=0)
        # A distance is a count, so it wavers by about its square root.
        far = np.array(distances) >= (final - final**0.5) * [1, KINDS_FORGOTTEN]
        reached = max(far.argmax(axis=0).max(), 1)
        if 2 * times[reached] > most:
            return most, False
        # A chain that has not moved may only be slow.
        if len(times) - reached > PILOT_DOUBLINGS and (final[0] > 1 or times[-1] >= most):
            return 2 * times[reached], True


def _distance(first: np.ndarray, second: np.ndarray, codes: np.ndarray) -> int:
    """How many rows of one have no counterpart with the same codes in the other."""
    keys = np.unique(codes[np.r_[first, second]].sum(axis=1), return_inverse=True)[1]
    return int(abs(np.bincount(keys, np.repeat([1, -1], len(first)))).sum()) // 2


@inlined
def _find(table: Table, key: int) -> int:
    return table.entries[slot_of(table.slots, len(table.slots) - 1, np.uint64(key))]


@inlined
def _link(table: Table, entry: int) -> None:
    store(table.slots, table.entries, len(table.slots) - 1, np.uint64(table.keys[entry]), entry)


@kernel(_nrt=False)
def _link_all(table: Table) -> None:
    for entry in range(len(table.keys)):
        _link(table, entry)


@inlined
def _proposal(rows: np.ndarray, stream: np.ndarray) -> Move:
    count, width = rows.shape
    first, second = uniform(stream) * count, uniform(stream) * count
    i, j = int(first), int(second)
    return i, int((first - i) * width), j, int((second - j) * width)


@inlined
def _change(
    rows: np.ndarray, filled: Table, kind_keys: np.ndarray, rules: Rules, move: Move
) -> tuple[bool, float, float]:
    """Whether the move is possible, and what it adds to the marks and to the energy."""
    i, a, j, b = move
    u, v = rows[i, a], rows[j, b]
    for place in range(rows.shape[1]):
        if rows[i, place] == v or rows[j, place] == u:
            return False, 0.0, 0.0
    mark = energy = 0.0
    for row, old, new in ((i, u, v), (j, v, u)):
        after = _find(rules.kinds, kind_keys[row] - rules.type_codes[old] + rules.type_codes[new])
        if after < 0 or _find(filled, filled.keys[row] - rules.codes[old] + rules.codes[new]) >= 0:
            return False, 0.0, 0.0
        before = _find(rules.kinds, kind_keys[row])
        mark += rules.marks[after] - rules.marks[before]
        energy += rules.energies[after] - rules.energies[before]
    return True, mark, energy


@inlined
def _make(rows: np.ndarray, filled: Table, kind_keys: np.ndarray, rules: Rules, move: Move) -> None:
    """Making a move twice undoes it."""
    i, a, j, b = move
    u, v = rows[i, a], rows[j, b]
    rows[i, a], rows[j, b] = v, u
    for row, old, new in ((i, u, v), (j, v, u)):
        forget(filled.slots, filled.entries, len(filled.slots) - 1, np.uint64(filled.keys[row]))
        filled.keys[row] += rules.codes[new] - rules.codes[old]
        kind_keys[row] += rules.type_codes[new] - rules.type_codes[old]
        _link(filled, row)


@inlined
def _accepts(energy: float, stream: np.ndarray) -> bool:
    return energy <= 0 or uniform(stream) < np.exp(-energy)


@kernel(_nrt=False)
def _run(
    rows: np.ndarray, filled: Table, kind_keys: np.ndarray, rules: Rules, steps: int, stream: np.ndarray
) -> None:
    """Σ marks is the same after every step.

    Single exchanges that keep it could never trade a match in one group for a match in another. So one that
    changes it may be followed by one that changes it back. The reverse pair passes through the same state, and
    is as likely.
    """
    for _ in range(steps):
        move = _proposal(rows, stream)
        possible, mark, energy = _change(rows, filled, kind_keys, rules, move)
        if possible and abs(mark) < ROUNDING:
            if _accepts(energy, stream):
                _make(rows, filled, kind_keys, rules, move)
        elif possible and uniform(stream) * TRIES < 1:
            _make(rows, filled, kind_keys, rules, move)
            for _ in range(TRIES):
                second = _proposal(rows, stream)
                possible, more_mark, more_energy = _change(rows, filled, kind_keys, rules, second)
                if possible and abs(mark + more_mark) < ROUNDING:
                    if _accepts(energy + more_energy, stream):
                        move = second
                    break
            _make(rows, filled, kind_keys, rules, move)

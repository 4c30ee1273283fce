"""Heat-bath sweeps for models of counts alone, such as Λ, on up to 64 vertices. Each simplex's link is a word of bits.

Simplices are numbered by dimension, from the empty one.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from math import comb
from typing import NamedTuple

import numpy as np

from maxent.engines.montecarlo.chains.chain import Chain
from maxent.engines.montecarlo.chains.hamiltonian import Hamiltonian
from maxent.engines.montecarlo.chains.moves import COUNT, SHAPE, UPPER
from maxent.engines.montecarlo.chains.programme import Programme
from observables.compiled import inlined, kernel, popcount, trailing_zeros, uniform
from observables.complexes.rows import VERTEX, locate, subsets

_MOST_VERTICES, _MOST_SIMPLICES = 64, 800_000
_VISITS_PER_MOVE = 6  # simplices visited in the time of one simple move
_STAR_SHARE = 0.15  # of a sweep's visits, for the stars of each dimension
_WORK_PER_CALL = 5_000_000
_ONE = np.uint64(1)


class Lattice(NamedTuple):
    first: np.ndarray
    """The first number of each size, from 0 vertices."""
    corners: np.ndarray
    faces: np.ndarray
    """faces[σ, i] lacks corners[σ, i]."""
    cofaces: np.ndarray
    """By simplex and added vertex."""


class Counts:
    """A model as x = (f, φ) @ matrix."""

    def __init__(self, programme: Programme) -> None:
        self.n, self.top = len(programme.stats.frame.labels), programme.dims[-1]
        self.matrix = programme.stats.count_matrix(self.top + 1)

    @classmethod
    def of(cls, programme: Programme) -> Counts | None:
        n, dims = len(programme.stats.frame.labels), programme.dims
        fits = n <= _MOST_VERTICES and sum(comb(n, dim + 1) for dim in dims) <= _MOST_SIMPLICES
        return cls(programme) if fits and len(dims) > 1 and dims[0] and programme.stats.counts_only else None

    @cached_property
    def rows(self) -> list[np.ndarray]:
        return [subsets(self.n, dim + 1) for dim in range(self.top + 1)]

    @cached_property
    def lattice(self) -> Lattice:
        first = np.cumsum([0, 1, *map(len, self.rows)])
        corners, faces = (np.zeros((first[-1], self.top + 1), kind) for kind in (np.uint8, np.int32))
        cofaces = np.zeros((first[-2], self.n), np.int32)
        for dim, rows in enumerate(self.rows):
            own = np.arange(first[dim + 1], first[dim + 2])
            for i in range(dim + 1):
                corners[own, i], faces[own, i] = rows[:, i], dim and self.numbers(np.delete(rows, i, axis=1))
                cofaces[faces[own, i], rows[:, i]] = own
        return Lattice(first, corners, faces, cofaces)

    def numbers(self, rows: np.ndarray) -> np.ndarray:
        dim = rows.shape[1] - 1
        return 1 + sum(map(len, self.rows[:dim])) + locate(self.rows[dim], rows, self.n)

    def costs(self, hamiltonian: Hamiltonian, lowest: int) -> np.ndarray:
        """By dimension, and by the number of boundaries that it completes: what a simplex adds to H."""
        per_simplex, per_boundary = (self.matrix @ hamiltonian.theta).reshape(2, -1)
        field = np.where(np.arange(self.top + 1) > lowest, hamiltonian.upper, hamiltonian.lowest)
        return (per_simplex[:-1] + field)[:, None] + per_boundary[1:, None] * np.arange(self.n + 1)


class Links(NamedTuple):
    words: np.ndarray
    totals: np.ndarray
    """A row of f and a row of φ."""
    stream: np.ndarray


class Odds(NamedTuple):
    costs: np.ndarray
    chances: np.ndarray
    log_sums: np.ndarray
    """ln(1 + e^−cost)."""
    lowest: int
    window: tuple[int, int]


class LinkChain(Chain):
    def __init__(
        self,
        programme: Programme,
        form: Counts,
        marks: np.ndarray,
        layers: list[np.ndarray],
        rng: np.random.Generator,
    ) -> None:
        super().__init__(programme, marks, rng)
        self.form, self.totals = form, np.zeros((2, form.top + 2), np.int64)
        self.words, self.totals[1, 0] = np.zeros(form.lattice.first[-2], np.uint64), form.n
        for dim, rows in enumerate(layers):
            _add_all(form.lattice, self._links, form.numbers(rows), dim)
        self.tune(None)

    @property
    def _links(self) -> Links:
        return Links(self.words, self.totals, self.stream)

    def layers(self) -> list[np.ndarray]:
        lattice, found = self.form.lattice, []
        for dim, rows in enumerate(self.form.rows):
            own = slice(*lattice.first[dim + 1 : dim + 3])
            found.append(rows[self.words[lattice.faces[own, 0]] >> lattice.corners[own, 0] & _ONE > 0])
        return [rows.astype(VERTEX) for dim, rows in enumerate(found) if len(rows) or dim < 2]

    def refresh(self, value: Callable[[list[np.ndarray]], np.ndarray]) -> None:
        """Counts gather no rounding."""

    def tune(self, hamiltonian: Hamiltonian | None) -> None:
        """Stars take the same share of the time in each dimension, however large they are."""
        form, (counts, candidates) = self.form, self.totals[:, :-1]
        visits, self.tries = candidates.sum() + form.lattice.first[-2] / 4, np.zeros(form.top + 1, np.int64)
        for dim in self.programme.dims[:-1]:
            if counts[dim + 1] > counts[dim] / (dim + 2) / 2:  # else most simplices are bare, and move alone
                star = (
                    sum(candidates[d] * comb(d + 1, dim + 1) for d in range(dim, form.top + 1)) / counts[dim]
                )
                share = min(_STAR_SHARE * visits / star / candidates[dim], 1)
                self.tries[dim] = 1 + share * len(form.rows[dim])
        self.sweep = visits * (1 + 3 * _STAR_SHARE * np.count_nonzero(self.tries)) / _VISITS_PER_MOVE

    def run(
        self, hamiltonian: Hamiltonian, draws: int, sweeps: float, work_limit: float = np.inf
    ) -> np.ndarray:
        form, lowest, spacing = self.form, self.programme.dims[0], max(int(sweeps + 0.9), 1)
        costs = form.costs(hamiltonian, lowest)
        odds = Odds(costs, np.exp(-np.logaddexp(0, costs)), np.logaddexp(0, -costs), lowest, self.window)
        totals, out, done = np.zeros((draws, *self.totals.shape)), self._blank(draws), 0
        star = np.zeros((2, form.lattice.first[-1] if self.tries.any() else 0, 3), np.int32)
        while done < draws * spacing and self.work < work_limit:
            done, visits = _sweeps(
                form.lattice, self._links, odds, self.tries, star, spacing, done, totals, out
            )
            self.work += visits / _VISITS_PER_MOVE
        return self._filled(out, totals)[: done // spacing]

    def _filled(self, out: np.ndarray, totals: np.ndarray) -> np.ndarray:
        lowest = self.programme.dims[0]
        out[:, :COUNT] = totals.reshape(len(out), -1) @ self.form.matrix
        out[:, COUNT], out[:, UPPER] = totals[:, 0, lowest], totals[:, 0, lowest + 1 :].sum(axis=1)
        return out


@inlined
def _completing(lattice: Lattice, words: np.ndarray, simplex: int, dim: int) -> np.uint64:
    """The vertices that would make a coface with its whole boundary, were the simplex there."""
    found = words[lattice.faces[simplex, 0]]
    for i in range(1, dim + 1):
        found &= words[lattice.faces[simplex, i]]
    return found


@inlined
def completed_by(lattice: Lattice, words: np.ndarray, simplex: int, dim: int) -> int:
    return popcount(_completing(lattice, words, simplex, dim))


@inlined
def _has(lattice: Lattice, words: np.ndarray, simplex: int) -> bool:
    return words[lattice.faces[simplex, 0]] >> np.uint64(lattice.corners[simplex, 0]) & _ONE > 0


@inlined
def _after(word: np.uint64, vertex: int) -> np.uint64:
    return word if vertex < 0 else word & ~_ONE << np.uint64(vertex)


@inlined
def toggle(lattice: Lattice, links: Links, simplex: int, dim: int, sign: int, completed: int) -> None:
    for i in range(dim + 1):
        links.words[lattice.faces[simplex, i]] ^= np.uint64(sign & 1) << np.uint64(
            lattice.corners[simplex, i]
        )
    links.totals[0, dim] += sign
    links.totals[1, dim + 1] += sign * completed


@kernel
def _add_all(lattice: Lattice, links: Links, simplices: np.ndarray, dim: int) -> None:
    for simplex in simplices:
        toggle(lattice, links, simplex, dim, 1, completed_by(lattice, links.words, simplex, dim))


@inlined
def _may_change(links: Links, odds: Odds, dim: int, sign: int) -> bool:
    return dim != odds.lowest or odds.window[0] <= links.totals[0, dim] + sign <= odds.window[1]


@inlined
def _sweep(lattice: Lattice, links: Links, odds: Odds, dim: int) -> None:
    """Redraw each simplex of one dimension that has its boundary and no coface."""
    words = links.words
    for base in range(lattice.first[dim], lattice.first[dim + 1]):
        if not _has(lattice, words, base):
            continue
        left = _after(_completing(lattice, words, base, dim - 1), lattice.corners[base, dim - 1])
        while left:
            vertex, left = trailing_zeros(left), left & (left - _ONE)
            simplex = lattice.cofaces[base, vertex]
            if simplex < len(words) and words[simplex]:
                continue
            completed = completed_by(lattice, words, simplex, dim)
            present = np.int64(words[base] >> np.uint64(vertex) & _ONE)
            sign = (uniform(links.stream) < odds.chances[dim, completed]) - present
            if _may_change(links, odds, dim, sign):
                toggle(lattice, links, simplex, dim, sign, completed)


@inlined
def _grow(
    lattice: Lattice, links: Links, odds: Odds, star: np.ndarray, given: np.ndarray
) -> tuple[int, float]:
    """Add star[0], then its cofaces one by one: by heat bath, or those `given`. Returns their number and log-weight.

    A row has a simplex, its dimension, and the last vertex added. The weight is Rosenbluth and Rosenbluth's.
    """
    completed = completed_by(lattice, links.words, star[0, 0], star[0, 1])
    toggle(lattice, links, star[0, 0], star[0, 1], 1, completed)
    log_weight, size, row = -odds.costs[star[0, 1], completed], 1, 0
    while row < size and star[row, 0] < len(links.words):
        base, dim = star[row, 0], star[row, 1] + 1
        left = _after(_completing(lattice, links.words, base, dim - 1), star[row, 2])
        while left:
            vertex, left = trailing_zeros(left), left & (left - _ONE)
            simplex = lattice.cofaces[base, vertex]
            completed = completed_by(lattice, links.words, simplex, dim)
            log_weight += odds.log_sums[dim, completed]
            if (
                size < len(given) and given[size, 0] == simplex
                if len(given)
                else uniform(links.stream) < odds.chances[dim, completed]
            ):
                toggle(lattice, links, simplex, dim, 1, completed)
                star[size, 0], star[size, 1], star[size, 2], size = simplex, dim, vertex, size + 1
        row += 1
    return size, log_weight


@inlined
def _list_star(lattice: Lattice, words: np.ndarray, star: np.ndarray) -> int:
    """Of star[0], in the order in which it would grow."""
    size, row = 1, 0
    while row < size and star[row, 0] < len(words):
        left = _after(words[star[row, 0]], star[row, 2])
        while left:
            vertex, left = trailing_zeros(left), left & (left - _ONE)
            star[size, 0], star[size, 1] = lattice.cofaces[star[row, 0], vertex], star[row, 1] + 1
            star[size, 2], size = vertex, size + 1
        row += 1
    return size


@inlined
def _remove(lattice: Lattice, links: Links, star: np.ndarray, size: int) -> None:
    for row in range(size - 1, -1, -1):
        simplex, dim = star[row, 0], star[row, 1]
        toggle(lattice, links, simplex, dim, -1, completed_by(lattice, links.words, simplex, dim))


@kernel(_nrt=False)
def _toggle_star(lattice: Lattice, links: Links, odds: Odds, dim: int, stars: np.ndarray) -> int:
    """A simplex comes or goes with all that stands on it. Returns the visits."""
    low, high = lattice.first[dim + 1], lattice.first[dim + 2]
    simplex, grown, old = low + int(uniform(links.stream) * (high - low)), stars[0], stars[1]
    present = _has(lattice, links.words, simplex)
    for i in range(dim + 1):
        if not _has(lattice, links.words, lattice.faces[simplex, i]):
            return 1
    if not _may_change(links, odds, dim, 1 - 2 * present):
        return 1
    for star in (grown, old):
        star[0, 0], star[0, 1], star[0, 2] = simplex, dim, -1
    size = _list_star(lattice, links.words, old) if present else 0
    _remove(lattice, links, old, size)
    size, log_weight = _grow(lattice, links, odds, grown, old[:size])
    if (np.log(uniform(links.stream) + 1e-300) < (-log_weight if present else log_weight)) == present:
        _remove(lattice, links, grown, size)
    return 6 * size


@kernel(_nrt=False)
def _sweeps(
    lattice: Lattice,
    links: Links,
    odds: Odds,
    tries: np.ndarray,
    stars: np.ndarray,
    spacing: int,
    done: int,
    totals: np.ndarray,
    out: np.ndarray,
) -> tuple[int, int]:
    """Go on from sweep number `done`, recording every `spacing`. It returns early so that Python can see Ctrl-C."""
    visits = 0
    while done < len(out) * spacing and visits < _WORK_PER_CALL * _VISITS_PER_MOVE:
        for dim in range(odds.lowest, len(tries)):
            _sweep(lattice, links, odds, dim)
            visits += links.totals[1, dim] + (lattice.first[dim + 1] - lattice.first[dim]) // 4
            for _ in range(tries[dim]):
                visits += _toggle_star(lattice, links, odds, dim, stars)
        done += 1
        if done % spacing == 0:
            row = done // spacing - 1
            for dim in range(len(tries) + 1):
                totals[row, 0, dim], totals[row, 1, dim] = links.totals[0, dim], links.totals[1, dim]
            for word in links.words:
                out[row, SHAPE] += popcount(word) ** 2
    return done, visits

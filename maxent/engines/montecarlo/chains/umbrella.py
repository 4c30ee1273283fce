"""A chain whose law is divided by a weight for each cell, so that it can visit all cells about equally.

A cell is a number of simplices, the highest dimension present, a band of heights above the face, and a temperature.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from maxent.engines.montecarlo.chains.chain import SparseChain
from maxent.engines.montecarlo.chains.chain_model import ChainModel
from maxent.engines.montecarlo.chains.hamiltonian import Hamiltonian
from maxent.engines.montecarlo.chains.links import Lattice, LinkChain, Links, completed_by, toggle
from maxent.engines.montecarlo.chains.moves import Energy, make_move, penalty, record, rise_of
from maxent.engines.montecarlo.chains.sampler import random_layers
from observables.chain.state import State, edge_id, find, key_of, random_below, state_at
from observables.compiled import inlined, kernel, uniform
from observables.complexes.filling import face_positions

BANDS = 6
"""Of heights: on the face, and then up to 1, 2, 4, 8 and beyond."""


class Bias(NamedTuple):
    log_weights: np.ndarray
    """By cell; NaN until a cell is first entered."""
    increments: np.ndarray
    """What each visit adds to a cell's weight, which pushes the chain on (Wang and Landau). All 0 for a sample."""
    visits: np.ndarray
    normal: np.ndarray
    level: float
    """normal·x on the face."""
    dims: int
    fixed: int
    """The simplices that every complex has, which cells do not count."""
    tops: int
    """How many values the highest dimension takes: 1 where it is ignored."""
    summed: bool
    coolness: np.ndarray
    """Factors on H, from 1 down. A hot chain gets round barriers that the count does not show."""


@inlined
def _cell(bias: Bias, counts: Any, dim: int, sign: int, has_top: bool, band: int, heat: int) -> int:
    """The cell after `sign` simplices of one dimension are added; `has_top` if one could be summed out."""
    total, top = -bias.fixed, 0
    for each in range(bias.dims):
        count = counts[each] + sign * (each == dim)
        total, top = total + count, each if count else top
    top = bias.dims if bias.summed and has_top else top
    return ((total * bias.tops + min(top, bias.tops - 1)) * BANDS + band) * len(bias.coolness) + heat


@inlined
def _proposed_cell(c: State, bias: Bias, x: np.ndarray, sign: int, heat: int) -> int:
    """With a `sign` of 0, the present one."""
    height, band = -bias.level, 0
    for k in range(len(bias.normal)):
        height += bias.normal[k] * (x[k] + sign * c.delta[k])
    while band < BANDS - 1 and height > (1e-6 if band == 0 else 1e-6 + 2.0 ** (band - 1)):
        band += 1
    return _cell(bias, c.count, c.size - 1, sign, x[-1] + sign * c.delta[len(x) - 1] > 0.5, band, heat)


class Poset(NamedTuple):
    """The free simplices of the fullest complex by number, and lists of those that can be added or removed now."""

    vertices: np.ndarray
    """A row each, padded with −1."""
    neighbours: np.ndarray
    """A row each of its faces and cofaces, padded with −1."""
    sizes: np.ndarray
    present: np.ndarray
    blocks: np.ndarray
    """Missing faces and present cofaces; a simplex with none is free to toggle."""
    free: np.ndarray
    """A row of those that can be added, and one of those that can be removed, each with its length at the end."""
    places: np.ndarray
    falling: np.ndarray
    """Whether removals are proposed. The walk is lifted: it turns round only when a move fails."""

    @classmethod
    def of(cls, layers: list[np.ndarray], model: ChainModel) -> Poset:
        """With none of the simplices present."""
        own, n = [*map(model.bounds.free, layers[model.lowest :])], model.bounds.n
        ends, sizes = (
            np.cumsum([0, *map(len, own)]),
            np.repeat([rows.shape[1] for rows in own], [*map(len, own)]),
        )
        vertices = np.concatenate(
            [np.pad(rows, [(0, 0), (0, sizes.max() - rows.shape[1])]) for rows in own if len(rows)]
        )
        around: list[list[int]] = [[] for _ in sizes]
        for below, rows, start, first in zip(own, own[1:], ends, ends[1:], strict=False):
            for simplex, faces in enumerate(face_positions(below, rows, n).tolist(), first):
                around[simplex] += [start + face for face in faces if face >= 0]
                for face in around[simplex]:
                    around[face].append(simplex)
        neighbours = np.array([each + [-1] * (max(map(len, around)) + 1 - len(each)) for each in around])
        blocks = ((neighbours >= 0) & (neighbours < np.arange(len(sizes))[:, None])).sum(axis=1)
        order = np.argsort(blocks > 0, kind="stable")
        free = np.array([np.r_[order, np.sum(blocks == 0)], np.r_[order, 0]])
        return cls(
            vertices, neighbours, sizes, 0 * order, blocks, free, np.argsort(order), np.zeros(1, np.int64)
        )


@inlined
def _pick(poset: Poset, stream: np.ndarray) -> tuple[int, float]:
    """A simplex to toggle, or −1; and how much likelier the reverse proposal is."""
    side = poset.falling[0]
    poset.falling[0], choices = 1 - side, poset.free[side, -1]
    if not choices:
        return -1, 0.0
    simplex, back = poset.free[side, int(uniform(stream) * choices)], poset.free[1 - side, -1] + 1
    for i in range(poset.neighbours.shape[1]):
        if poset.neighbours[simplex, i] < 0:
            break
        back -= poset.blocks[poset.neighbours[simplex, i]] == 0
    return simplex, choices / back


@inlined
def _enlist(poset: Poset, simplex: int) -> None:
    side = poset.present[simplex]
    poset.free[side, poset.free[side, -1]], poset.places[simplex] = simplex, poset.free[side, -1]
    poset.free[side, -1] += 1


@inlined
def _unlist(poset: Poset, simplex: int) -> None:
    side = poset.present[simplex]
    poset.free[side, -1] -= 1
    moved = poset.free[side, poset.free[side, -1]]
    poset.free[side, poset.places[simplex]], poset.places[moved] = moved, poset.places[simplex]


@inlined
def _accept(poset: Poset, simplex: int) -> None:
    sign, poset.falling[0] = 1 - 2 * poset.present[simplex], poset.present[simplex]
    _unlist(poset, simplex)
    poset.present[simplex] += sign
    _enlist(poset, simplex)
    for i in range(poset.neighbours.shape[1]):
        other = poset.neighbours[simplex, i]
        if other < 0:
            break
        if not poset.blocks[other]:
            _unlist(poset, other)
        poset.blocks[other] += sign if other < simplex else -sign
        if not poset.blocks[other]:
            _enlist(poset, other)


@inlined
def _odds(weights: np.ndarray, cell: int, new: int, rise: float) -> float:
    if np.isnan(weights[new]):
        weights[new] = weights[cell] - rise
    return np.exp(min(weights[cell] - weights[new] - rise, 700.0))


@inlined
def _propose(c: State, poset: Poset, chosen: int) -> int:
    """Returns its id in the complex, or −1."""
    c.size, c.present, c.shared = poset.sizes[chosen], poset.present[chosen], 0
    for i in range(c.size):
        c.simplex[i] = poset.vertices[chosen, i]
    if not c.present or c.size == 1:
        return -1
    return edge_id(c, c.simplex[0], c.simplex[1]) if c.size == 2 else find(c, key_of(c))


@kernel(_nrt=False)
def _walk(
    address: int,
    poset: Poset,
    energy: Energy,
    steps: np.ndarray,
    starts: np.ndarray,
    x: np.ndarray,
    marks: np.ndarray,
    bias: Bias,
    out: np.ndarray,
    cells: np.ndarray,
    spacing: int,
    heat: int,
) -> None:
    c, weights = state_at(address), bias.log_weights
    cell = _proposed_cell(c, bias, x, 0, heat)
    if np.isnan(weights[cell]):
        weights[cell] = 0.0
    for row in range(len(out)):
        for _ in range(spacing):
            if len(bias.coolness) > 1 and random_below(c, 6) == 0:
                change, total = 2 * random_below(c, 2) - 1, penalty(c, energy, x)
                if 0 <= heat + change < len(bias.coolness):
                    for k in range(len(x)):
                        total += energy.theta[k] * x[k]
                    rise = total * (bias.coolness[heat + change] - bias.coolness[heat])
                    if uniform(c.random) < _odds(weights, cell, cell + change, rise):
                        heat, cell = heat + change, cell + change
            chosen, ratio = _pick(poset, c.random)
            if chosen >= 0:
                simplex = _propose(c, poset, chosen)
                rise = rise_of(c, simplex, energy, steps, starts, x) * bias.coolness[heat]
                new = _proposed_cell(c, bias, x, 1 - 2 * c.present, heat)
                if uniform(c.random) < ratio * _odds(weights, cell, new, rise):
                    _accept(poset, chosen)
                    make_move(c, simplex, x)
                    cell = new
            weights[cell] += bias.increments[cell]
            bias.visits[cell] += 1
        c.work += spacing
        record(c, energy, x, marks, out, row)
        cells[row] = cell


class UmbrellaChain(SparseChain):
    """It has room for the `fullest` complex, and proposes only moves that are possible."""

    heat = 0

    def __init__(self, model: ChainModel, fullest: list[np.ndarray], rng: np.random.Generator) -> None:
        layers, self.poset = (
            random_layers(model, 0, rng),
            Poset.of(fullest, model),
        )
        self.room = np.array([*map(len, fullest)] + [0] * (len(fullest) < 2))
        super().__init__(
            model.programme,
            model.proposals.pairs,
            None,
            model.symmetry.marks,
            layers,
            model.value(layers),
            rng,
        )

    def walk(
        self, hamiltonian: Hamiltonian, bias: Bias, draws: int, spacing: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Records, and the cell of each."""
        out, cells, header = self._blank(draws), np.zeros(draws, int), self.state.header
        energy, header["work"] = self._energy(hamiltonian, np.zeros(len(self.x))), 0
        _walk(
            self.state.address,
            self.poset,
            energy,
            *self._bound[:2],
            self.x,
            self.marks,
            bias,
            out,
            cells,
            spacing,
            self.heat,
        )
        self.work, self.heat = self.work + int(header["work"]), cells[-1] % len(bias.coolness)
        self._attend()
        return self._less_kept(out), cells


@kernel(_nrt=False)
def _walk_links(
    lattice: Lattice,
    links: Links,
    poset: Poset,
    costs: np.ndarray,
    bias: Bias,
    totals: np.ndarray,
    cells: np.ndarray,
    spacing: int,
) -> None:
    counts, weights, first = links.totals[0], bias.log_weights, len(lattice.faces) - len(poset.sizes)
    cell = _cell(bias, counts, 0, 0, links.totals[1, -1] > 0, 0, 0)
    if np.isnan(weights[cell]):
        weights[cell] = 0.0
    for row in range(len(cells)):
        for _ in range(spacing):
            chosen, ratio = _pick(poset, links.stream)
            if chosen >= 0:
                dim, sign = poset.sizes[chosen] - 1, 1 - 2 * poset.present[chosen]
                completed = completed_by(lattice, links.words, first + chosen, dim)
                has_top = links.totals[1, -1] + sign * completed * (dim == len(costs) - 1) > 0
                new = _cell(bias, counts, dim, sign, has_top, 0, 0)
                if uniform(links.stream) < ratio * _odds(weights, cell, new, sign * costs[dim, completed]):
                    _accept(poset, chosen)
                    toggle(lattice, links, first + chosen, dim, sign, completed)
                    cell = new
            weights[cell] += bias.increments[cell]
            bias.visits[cell] += 1
        for dim in range(len(counts)):
            totals[row, 0, dim], totals[row, 1, dim] = links.totals[0, dim], links.totals[1, dim]
        cells[row] = cell


class LinkUmbrellaChain(LinkChain):
    """The same walk, several times faster, for counts alone, with no face and one temperature."""

    def __init__(self, model: ChainModel, fullest: list[np.ndarray], rng: np.random.Generator) -> None:
        self.poset, form = Poset.of(fullest, model), model.counts_form
        super().__init__(model.programme, form, model.symmetry.marks, random_layers(model, 0, rng), rng)  # type: ignore[arg-type]

    def walk(
        self, hamiltonian: Hamiltonian, bias: Bias, draws: int, spacing: int
    ) -> tuple[np.ndarray, np.ndarray]:
        totals, cells = np.zeros((draws, *self.totals.shape)), np.zeros(draws, int)
        costs = self.form.costs(hamiltonian, self.programme.dims[0])
        _walk_links(self.form.lattice, self._links, self.poset, costs, bias, totals, cells, spacing)
        self.work += draws * spacing / 2
        return self._filled(self._blank(draws), totals), cells

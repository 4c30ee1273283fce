"""A chain whose law is divided by a weight for each cell, so that it can visit all cells about equally.

A cell is a number of simplices, the highest dimension present, a band of heights above the face, and a temperature.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from maxent.engines.montecarlo.chains.chain import SparseChain
from maxent.engines.montecarlo.chains.chain_model import ChainModel
from maxent.engines.montecarlo.chains.hamiltonian import Hamiltonian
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
    tops: int
    """How many values the highest dimension takes: 1 where it is ignored."""
    summed: bool
    coolness: np.ndarray
    """Factors on H, from 1 down. A hot chain gets round barriers that the count does not show."""


@inlined
def _cell(c: State, bias: Bias, x: np.ndarray, sign: int, heat: int) -> int:
    """The cell after the proposal, which adds `sign` simplices; with 0, the present one."""
    total = top = 0
    for dim in range(bias.dims):
        count = c.count[dim] + sign * (dim == c.size - 1)
        total, top = total + count, dim if count else top
    if bias.summed and x[-1] + sign * c.delta[len(x) - 1] > 0.5:
        top = bias.dims
    height, band = -bias.level, 0
    for k in range(len(bias.normal)):
        height += bias.normal[k] * (x[k] + sign * c.delta[k])
    while band < BANDS - 1 and height > (1e-6 if band == 0 else 1e-6 + 2.0 ** (band - 1)):
        band += 1
    return ((total * bias.tops + min(top, bias.tops - 1)) * BANDS + band) * len(bias.coolness) + heat


class Poset(NamedTuple):
    """The free simplices of the fullest complex by number, and a list of those that can be added or removed now."""

    vertices: np.ndarray
    """A row each, padded with −1."""
    neighbours: np.ndarray
    """A row each of its faces and cofaces, padded with −1."""
    sizes: np.ndarray
    present: np.ndarray
    blocks: np.ndarray
    """Missing faces and present cofaces; a simplex with none is free to toggle."""
    free: np.ndarray
    """Those simplices, with their number in the last place; `places` is the inverse."""
    places: np.ndarray

    @classmethod
    def of(cls, layers: list[np.ndarray], n: int, lowest: int) -> Poset:
        """With none of the simplices present."""
        own = layers[lowest:]
        ends, sizes = (
            np.cumsum([0, *map(len, own)]),
            np.repeat([rows.shape[1] for rows in own], [*map(len, own)]),
        )
        vertices = np.concatenate(
            [np.pad(rows, [(0, 0), (0, sizes.max() - rows.shape[1])]) for rows in own if len(rows)]
        )
        around: list[list[int]] = [[] for _ in sizes]
        for below, rows, start, first in zip(own, own[1:], ends, ends[1:], strict=False):
            for simplex, faces in enumerate((face_positions(below, rows, n) + start).tolist(), first):
                around[simplex] += faces
                for face in faces:
                    around[face].append(simplex)
        neighbours = np.array([each + [-1] * (max(map(len, around)) + 1 - len(each)) for each in around])
        blocks, order = sizes * (sizes > lowest + 1), np.arange(len(sizes))
        return cls(
            vertices, neighbours, sizes, np.zeros(len(sizes), np.int64), blocks, np.r_[order, ends[1]], order
        )


@inlined
def _freed(poset: Poset, simplex: int, make: bool) -> int:
    """How many more simplices are free once this one is toggled; if `make`, it is."""
    sign, gained = 1 - 2 * poset.present[simplex], 0
    for i in range(poset.neighbours.shape[1]):
        other = poset.neighbours[simplex, i]
        if other < 0:
            break
        before = poset.blocks[other]
        after = before + (sign if other < simplex else -sign)
        gained += (after == 0) - (before == 0)
        if make:
            poset.blocks[other] = after
            if (
                after == 0 or before == 0
            ):  # it trades places with the first blocked simplex, or the last free one
                edge = poset.free[-1] - (before == 0)
                moved, place = poset.free[edge], poset.places[other]
                poset.free[place], poset.free[edge], poset.places[moved], poset.places[other] = (
                    moved,
                    other,
                    place,
                    edge,
                )
                poset.free[-1] += 1 if after == 0 else -1
    poset.present[simplex] += sign * make
    return gained


@inlined
def _odds(weights: np.ndarray, cell: int, new: int, rise: float) -> float:
    if np.isnan(weights[new]):
        weights[new] = weights[cell] - rise
    return np.exp(min(weights[cell] - weights[new] - rise, 700.0))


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
    cell = _cell(c, bias, x, 0, heat)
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
            free = poset.free[-1]
            chosen = poset.free[random_below(c, free)]
            c.size, c.present, c.shared, simplex = poset.sizes[chosen], poset.present[chosen], 0, -1
            for i in range(c.size):
                c.simplex[i] = poset.vertices[chosen, i]
            if c.present and c.size > 1:
                simplex = edge_id(c, c.simplex[0], c.simplex[1]) if c.size == 2 else find(c, key_of(c))
            rise = rise_of(c, simplex, energy, steps, starts, x) * bias.coolness[heat]
            new = _cell(c, bias, x, 1 - 2 * c.present, heat)
            odds = _odds(weights, cell, new, rise) * free
            if uniform(c.random) * (free + _freed(poset, chosen, False)) < odds:
                _freed(poset, chosen, True)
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
            Poset.of(fullest, len(model.stats.frame.labels), model.lowest),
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
        return out, cells

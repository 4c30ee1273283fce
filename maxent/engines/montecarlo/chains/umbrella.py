"""A chain whose law is divided by a weight for each cell, so that it can visit all cells about equally.

A cell is a number of simplices, the highest dimension present, and a band of heights above the face.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from maxent.engines.montecarlo.chains.chain import SparseChain
from maxent.engines.montecarlo.chains.chain_model import ChainModel
from maxent.engines.montecarlo.chains.hamiltonian import Hamiltonian
from maxent.engines.montecarlo.chains.moves import (
    Energy,
    Rates,
    acceptance,
    make_move,
    propose,
    record,
    rise_of,
)
from maxent.engines.montecarlo.chains.sampler import random_layers
from observables.chain.state import State, state_at
from observables.compiled import inlined, kernel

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
    tops: int
    """How many values the highest dimension takes."""
    summed: bool


@inlined
def _cell(c: State, bias: Bias, x: np.ndarray, sign: int) -> int:
    """The cell after the proposal, which adds `sign` simplices; with 0, the present one."""
    total = top = 0
    for dim in range(bias.tops - bias.summed):
        count = c.count[dim] + sign * (dim == c.size - 1)
        total, top = total + count, dim if count else top
    if bias.summed and x[-1] + sign * c.delta[len(x) - 1] > 0.5:
        top = bias.tops - 1
    height, band = -bias.level, 0
    for k in range(len(bias.normal)):
        height += bias.normal[k] * (x[k] + sign * c.delta[k])
    while band < BANDS - 1 and height > (1e-6 if band == 0 else 1e-6 + 2.0 ** (band - 1)):
        band += 1
    return (total * bias.tops + top) * BANDS + band


@kernel(_nrt=False)
def _walk(
    address: int,
    rates: Rates,
    energy: Energy,
    steps: np.ndarray,
    starts: np.ndarray,
    x: np.ndarray,
    marks: np.ndarray,
    bias: Bias,
    out: np.ndarray,
    cells: np.ndarray,
    spacing: int,
) -> None:
    c, weights = state_at(address), bias.log_weights
    cell = _cell(c, bias, x, 0)
    if np.isnan(weights[cell]):
        weights[cell] = 0.0
    for row in range(len(out)):
        for _ in range(spacing):
            possible, simplex = propose(c, rates)
            c.falling ^= c.size == 2
            if possible and not c.halt:
                rise = rise_of(c, simplex, energy, steps, starts, x)
                new = _cell(c, bias, x, 1 - 2 * c.present)
                if np.isnan(weights[new]):
                    weights[new] = weights[cell] - rise
                rise += weights[new] - weights[cell]
                if acceptance(c, rates, rise, np.exp(min(-rise, 700.0))):
                    c.falling ^= c.size == 2
                    make_move(c, simplex, x)
                    cell = new
            weights[cell] += bias.increments[cell]
            bias.visits[cell] += 1
        c.work += spacing
        record(c, energy, x, marks, out, row)
        cells[row] = cell


class UmbrellaChain(SparseChain):
    """It has room for the complete complex, whose counts are `full`, and its proposals suit every size."""

    def __init__(self, model: ChainModel, full: np.ndarray, rng: np.random.Generator) -> None:
        self.room, layers = full, random_layers(model, 0, rng)
        super().__init__(
            model.programme,
            model.proposals.pairs,
            None,
            model.symmetry.marks,
            layers,
            model.value(layers),
            rng,
        )
        self.tune(None, np.sqrt(full * full.max()) / 2)

    def walk(
        self, hamiltonian: Hamiltonian, bias: Bias, draws: int, spacing: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Records, and the cell of each."""
        out, cells, header = self._blank(draws), np.zeros(draws, int), self.state.header
        energy, header["work"] = self._energy(hamiltonian, np.zeros(len(self.x))), 0
        _walk(
            self.state.address,
            self.proposals,
            energy,
            *self._bound[:2],
            self.x,
            self.marks,
            bias,
            out,
            cells,
            spacing,
        )
        self.work += int(header["work"])
        self._attend()
        return out, cells

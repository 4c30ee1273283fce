"""A Markov chain on the complexes of a space, for any model."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from math import comb
from typing import Any

import numpy as np

from maxent.engines.montecarlo.chains import moves
from maxent.engines.montecarlo.chains.hamiltonian import Hamiltonian
from maxent.engines.montecarlo.chains.moves import ANY, COUNT, NEARBY, REMOVE, UPPER
from maxent.engines.montecarlo.chains.pairs import Pairs
from maxent.engines.montecarlo.chains.programme import Programme
from maxent.engines.montecarlo.chains.stars import MAX_STAR, toggle_stars
from maxent.engines.montecarlo.chains.swaps import Swaps
from maxent.models.taper import Taper
from observables.chain.mutable import MutableComplex
from observables.errors import TooLargeError

MAX_SIMPLICES = 20_000_000
EVERYWHERE = (-1, 2**62)

_WORK_PER_CALL = 5_000_000
_LEAST_PERIOD = 3000  # moves between rounds of swaps, which cost a call from Python
_LEAST_EXCHANGES = 200
_STAR_SHARE = 0.08  # of all ordered pairs in a sweep, which about doubles its cost
_COVERED = 1.5  # triangles per edge, from which an edge is seldom bare


class Chain(ABC):
    """A complex that moves, and records its statistics as it goes."""

    window: tuple[int, int] = EVERYWHERE
    """The least and the greatest count allowed in the lowest free dimension."""
    sweep: float
    """About how many moves renew the complex once."""
    work: float = 0
    """Effort so far, in simple moves."""

    def __init__(self, programme: Programme, marks: np.ndarray, rng: np.random.Generator) -> None:
        self.programme, self.marks, self.stream = programme, marks, rng.bit_generator.random_raw(1)

    def _blank(self, draws: int) -> np.ndarray:
        return np.zeros((draws, self.programme.stats.size - COUNT))

    @abstractmethod
    def run(
        self, hamiltonian: Hamiltonian, draws: int, sweeps: float, work_limit: float = np.inf
    ) -> np.ndarray:
        """A record after each of `draws` stretches of `sweeps`; fewer if the work limit comes first."""

    @abstractmethod
    def layers(self) -> list[np.ndarray]: ...

    @abstractmethod
    def refresh(self, value: Callable[[list[np.ndarray]], np.ndarray]) -> None:
        """Drop the rounding that the statistics have gathered; `value` gives them from layers."""

    def tune(self, hamiltonian: Hamiltonian | None) -> None:  # noqa: B027
        """Fit the proposals to the present complex. Only burn-in may call this."""


class SparseChain(Chain):
    """Local moves on a mutable complex, with memory and time that follow the complex's size."""

    room: np.ndarray | None = None
    """Counts by dimension to have room for from the start."""

    def __init__(
        self,
        programme: Programme,
        pairs: Pairs,
        swaps: Swaps | None,
        marks: np.ndarray,
        layers: list[np.ndarray],
        x: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        super().__init__(programme, marks, rng)
        self.x, self.n, self.dims = x.copy(), len(programme.stats.frame.labels), programme.dims
        self.pairs, self.swaps = pairs, swaps
        self._hold(layers)
        self.tally = np.zeros((3 * self.state.top + 3, 2))
        self.tune(None)

    def _hold(self, layers: list[np.ndarray]) -> None:
        if sum(map(len, layers[1:])) > MAX_SIMPLICES:
            raise TooLargeError(f"the chain's complex grew past the limit of {MAX_SIMPLICES:,} simplices")
        if bounds := self.programme.bounds:  # a removal moves only the last in order, so these stay in front
            layers = [
                np.r_[bounds.kept(dim), bounds.free(rows)] for dim, rows in enumerate(bounds.raised(layers))
            ]
        self.state = MutableComplex(self.n, layers, self.dims[-1], len(self.x), self.room)
        vars(self).pop("_bound", None)

    @cached_property
    def _bound(self) -> tuple[np.ndarray, np.ndarray, list[Any]]:
        self.state.allocate(random=self.stream)
        alive: list[Any] = []
        return *self.programme.bound_to(self.state, alive), alive

    def __getstate__(self) -> dict[str, Any]:
        """Addresses mean nothing in another process."""
        return {name: value for name, value in vars(self).items() if name != "_bound"}

    def layers(self) -> list[np.ndarray]:
        return self.state.layers()

    def refresh(self, value: Callable[[list[np.ndarray]], np.ndarray]) -> None:
        if (self.x != self.x.round()).any():
            self.x = value(self.layers())

    def tune(self, hamiltonian: Hamiltonian | None) -> None:
        """Propose each kind of birth about as often as such simplices die."""
        state, counts = self.state, self.state.counts
        kept, _, _, listed, _ = limits = self.programme.limits
        possible = ((self.tally[:, 1] + 1) / (self.tally[:, 0] + 2)).reshape(-1, 3)
        rates = np.zeros((state.top + 1, 3))
        for dim in self.dims:
            alive = (
                counts[dim] - kept[dim] + (2 + 0.02 * counts[dim - 1] if dim < 2 or counts[dim - 1] else 0.1)
            )
            if (
                self.n <= 11 and dim <= 3
            ):  # a small complex fills and empties often, so every dimension stays busy
                alive = max(alive, min(comb(self.n, dim + 1) / 2, 20))
            if listed[dim] >= 0:
                alive = min(alive, listed[dim] + 0.1)
            if dim == 0:
                rates[0, ANY] = self.n
            elif dim == 1:
                closed = np.count_nonzero(
                    state.arrays["partners"][state.arrays["order"][kept[1] : counts[1]]]
                )
                wedges = (
                    1 if listed[1] < 0 else min(4 * listed[1] / comb(self.n, 2), 1)
                )  # others are seldom listed
                births = max(alive - wedges * closed, 0.2 * alive), wedges * (0.8 * closed + 0.07 * alive)
                rates[1] = sum(births), *births
            else:
                kind = NEARBY if listed[dim] < 0 else ANY
                rates[dim, REMOVE], rates[dim, kind] = alive, alive / max(possible[dim, kind], 0.2)
        has_triangles = 1 in self.dims and 2 in self.dims and not self.programme.bounds
        self.has_stars = has_triangles and counts[2] > _COVERED * counts[1] and self.n > 7
        self.sweep, self.tally = rates.sum(), np.zeros_like(self.tally)
        by_direction = np.array([rates, rates])
        by_direction[:, 1] *= [[0, 2, 2], [2, 0, 0]]
        cumulative = by_direction.reshape(2, -1).cumsum(axis=1)
        self.proposals = moves.Rates(
            rates / self.sweep,
            cumulative / cumulative[:, -1:],
            self.tally,
            *self.pairs.pair_table(hamiltonian.theta if hamiltonian else None),
            *limits,
        )

    def run(
        self, hamiltonian: Hamiltonian, draws: int, sweeps: float, work_limit: float = np.inf
    ) -> np.ndarray:
        out, spacing, done = self._blank(draws), max(round(sweeps * self.sweep), 1), 0
        taper, lowest = hamiltonian.taper or Taper(*np.zeros((2, len(self.x)))), self.dims[0]
        energy = self._energy(hamiltonian, counted := self._counted(taper))
        self.x -= counted * self.state.counts[lowest]
        swap = self.swaps and self.swaps.under(hamiltonian.theta, taper)
        period = max(round(self.sweep), _LEAST_PERIOD) if swap else draws * spacing
        if (stiff := hamiltonian.is_stiff) or self.has_stars:
            period = period if swap else max(round(self.sweep), _LEAST_EXCHANGES if stiff else _LEAST_PERIOD)
        while done < draws * spacing and self.work < work_limit:
            if swap and done % period == 0:
                swap(self.state, self.x, self.stream)
            header = self.state.header
            header["work"] = 0
            walk = self.state.address, self.proposals, energy, *self._steps(counted), self.x
            if stiff and done % period == 0:
                moves.exchange(
                    *walk, min(period, draws * spacing) // 2, np.zeros(self.state.top + 1, np.int32)
                )
            if self.has_stars and done % period == 0:
                tries = int(min(period, draws * spacing) / self.sweep * self.n**2 * _STAR_SHARE) + 1
                scratch = np.zeros((MAX_STAR, 2), np.int32), np.zeros(MAX_STAR, bool)
                toggle_stars(self.state.address, *walk[2:], tries, *scratch)
            done = moves.advance(
                *walk,
                self.marks,
                out,
                spacing,
                done,
                done - done % period + period,
                _WORK_PER_CALL,
            )
            self.work += int(header["work"])
            self._attend()
        self.x += counted * self.state.counts[lowest]
        out[:, :COUNT] += out[:, [COUNT]] * counted
        return self._less_kept(out[: done // spacing])

    def _less_kept(self, records: np.ndarray) -> np.ndarray:
        """Kernels count every simplex, where records and windows count only the free ones."""
        if self.programme.bounds:
            kept, lowest = self.proposals.kept, self.dims[0]
            records[:, COUNT] -= kept[lowest]
            records[:, UPPER] -= kept[lowest + 1 :].sum()
        return records

    def _energy(self, hamiltonian: Hamiltonian, counted: np.ndarray) -> moves.Energy:
        field, taper = (
            np.full(self.state.top + 1, hamiltonian.upper, float),
            hamiltonian.taper or Taper(*np.zeros((2, len(self.x)))),
        )
        field[self.dims[0]] = hamiltonian.lowest + hamiltonian.theta @ counted
        kept = int(self.proposals.kept[self.dims[0]])
        odds = np.exp(np.column_stack([-field, field]).clip(max=700))
        return moves.Energy(
            np.array(hamiltonian.theta),
            taper.tau,
            taper.centre,
            taper.degrees,
            field,
            odds,
            self.dims[0],
            (self.window[0] + kept, self.window[1] + kept),
        )

    def _counted(self, taper: Taper) -> np.ndarray:
        """What each lowest simplex adds to the untapered components by being there. That needs no kernel."""
        steps, starts, _ = self._bound
        own = steps[: starts[self.dims[0] + 1]]
        return np.bincount(own["offset"], own["scale"] * (own["function"] == 0), len(self.x)) * (
            taper.tau == 0
        )

    def _steps(self, counted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The programme without the steps that `counted` stands for."""
        steps, starts, _ = self._bound
        dropped = (steps["function"] == 0) & (counted[steps["offset"]] != 0)
        dropped[starts[self.dims[0] + 1] :] = False
        return steps[~dropped], np.maximum(starts - dropped.sum(), 0)

    def survey(self, tries: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A sample of the possible moves: their changes, whether each is present, and how many it stands for."""
        out = np.zeros((tries, len(self.x) + 2))
        moves.survey(self.state.address, self.proposals, *self._bound[:2], out)
        self._attend()
        out = out[out[:, -1] > 0]
        return out[:, :-2], out[:, -2], out[:, -1]

    def _attend(self) -> None:
        """Deal with whatever halted the kernel."""
        for each in self._bound[2]:
            if error := getattr(each, "error", None):
                raise error
        if self.state.header["halt"] == moves.FULL:
            self._hold(self.layers())

"""Chains on a configuration space. Their layers are rows of facets, an array for each size."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from math import comb
from typing import Any

import numpy as np
from scipy.spatial.distance import squareform

from maxent.engines.montecarlo.chains import facet_moves
from maxent.engines.montecarlo.chains.chain import EVERYWHERE, MAX_SIMPLICES, Chain
from maxent.engines.montecarlo.chains.chain_model import ChainModel, determined
from maxent.engines.montecarlo.chains.facet_moves import Arrangement, Choices, Faces
from maxent.engines.montecarlo.chains.hamiltonian import Hamiltonian
from maxent.engines.montecarlo.chains.moves import Energy
from maxent.engines.montecarlo.chains.programme import RECOMPUTING_WORK, Programme
from maxent.engines.montecarlo.chains.settings import EXCHANGES
from maxent.models.model import Model
from maxent.models.taper import Taper
from maxent.spaces.margins import Margins
from observables.chain.change import STEP
from observables.chain.mutable import MAX_DIM, MutableComplex, salts
from observables.compiled import uniform
from observables.complexes.complex import Complex
from observables.complexes.facets import by_vertex, end_to_end
from observables.complexes.labels import joint_codes
from observables.complexes.rows import VERTEX, unique_rows
from observables.errors import TooLargeError
from observables.terms.statistics import Statistics
from observables.terms.term import Statistic

Layers = list[np.ndarray]


class FacetModel(ChainModel):
    """A model on a configuration space. Nothing in it is independent, and nothing is summed out."""

    margins: Margins

    def __init__(self, model: Model) -> None:
        self.source, self.space, self.stats, self.taper = model, model.space, model.stats, model.taper
        self.margins, self.inner = model.space.margins, model.stats  # type: ignore[assignment]
        self.per_top, self.summed, self.dims, self.lowest = None, False, range(1, 2), 1
        self.capacity, self.fixed = (
            comb(self.space.n, 2),
            determined(model.face, self.stats.size),
        )
        self.bounds, self.lowest_only = self.space.bounds, np.zeros(self.stats.size, bool)
        self.normal = self.coupled_normal = self._as_normal(model.face)
        on_faces = [
            Statistic.linear(each.names, self.stats.frame, []) if each.on_facets else each
            for each in self.stats.by_term
        ]
        reads = [term.reads for term, each, _ in self.stats if not each.on_facets]
        self.top = min(
            max([0, *(self.space.max_dim if each is None else each for each in reads)]), self.space.max_dim
        )
        self.programme = Programme(
            Statistics(self.stats.terms.terms, on_faces, self.stats.frame),
            range(1, min(self.top, MAX_DIM) + 1) or range(1, 2),
        )
        if self.compiled and sum(map(self.margins.most_faces, range(1, self.top + 1))) > MAX_SIMPLICES:
            raise TooLargeError(
                f"the terms read faces of dimension {self.top}, of which these facets have over {MAX_SIMPLICES:,}"
            )

    @property
    def is_small(self) -> bool:
        return bool(self.margins.degrees.sum() <= EXCHANGES.small)

    @cached_property
    def is_kept(self) -> bool:
        """Whether some term looks beyond the face that comes or goes."""
        return self.compiled and any(
            each.weights is None or any(part.boundary for part in each.weights)
            for each in self.programme.stats.by_term
        )

    @cached_property
    def is_by_pairs(self) -> bool:
        """Whether H is a sum over edges, on few enough vertices for a table."""
        is_plain = self.compiled and self.stats.linear and not (self.is_kept or self.taper)
        return is_plain and self.top == 1 and self.space.n <= EXCHANGES.most_tabulated

    @cached_property
    def _pair_weights(self) -> Any:
        return self.stats.weight_matrix(np.column_stack(np.triu_indices(self.space.n, 1)))

    def pair_costs(self, theta: np.ndarray) -> np.ndarray:
        return squareform(self._pair_weights @ theta, checks=False)

    @cached_property
    def kinds(self) -> np.ndarray:
        """A number for each vertex, from the first term that sorts them into a few kinds."""
        types = [part.types for part, _ in self.stats.weights if part.types is not None]
        types += [each.on_facets.data[1:] for each in self.stats.by_term if each.on_facets]
        codes = (joint_codes([each]) for each in types)
        return next(
            (each for each in codes if 0 < each.max() < self.space.n / 4), np.zeros(self.space.n, int)
        )

    def independent_at(self, dim: int) -> np.ndarray:
        return np.zeros(self.stats.size, bool)

    def seen(self, layers: Layers) -> Complex:
        return Complex.from_facets(self.stats.frame.labels, layers, self.stats.frame.attributes)

    def complex(self, layers: Layers, theta: np.ndarray, rng: np.random.Generator) -> Complex:
        return self.seen(layers)


def chain_model(model: Model, sum_out: bool = True) -> ChainModel:
    return FacetModel(model) if model.space.margins else ChainModel(model, sum_out)


class FacetChain(Chain):
    """Without a kernel for every term, it proposes a run of uniform moves, and weighs the whole in Python."""

    def __init__(self, model: FacetModel, layers: Layers, rng: np.random.Generator) -> None:
        n, total = model.space.n, int(model.margins.degrees.sum())
        super().__init__(model.programme, np.random.default_rng(0).integers(-64, 65, n), rng)
        self.form, self.x, self.sweep = model, model.value(layers), max(total / 2, EXCHANGES.least_sweep)
        self.arrangement, kinds = _arranged(layers, model.kinds)
        more = EXCHANGES.more[model.is_small] * (total > 2)
        self.choices = Choices(
            more, kinds, np.zeros((min(total, EXCHANGES.longest), 2), np.int64), np.zeros((0, 0))
        )
        self.stride, self._tally = 1, np.zeros(2)
        self._hold()

    def _hold(self) -> None:
        model, members = self.form, self.arrangement.members
        n, widest, top = model.space.n, max(model.margins.sizes), model.top * model.compiled
        most = np.array([model.margins.most_faces(dim) for dim in range(max(top, 1) + 1)]) * model.is_kept
        degrees = model.margins.degrees * (widest - 1) * model.is_kept
        self.state = MutableComplex(n, [np.arange(n)[:, None]], top, len(self.x), most, degrees)
        self.state.allocate(simplex=widest + 2 * MAX_DIM)
        slots = 1 << (3 * sum(map(model.margins.most_faces, range(1, top + 1))) + 1).bit_length()
        is_weighed = top or (model.compiled and any(each.on_facets for each in model.stats.by_term))
        self.tables = (
            np.full(len(members) * bool(is_weighed), -1, VERTEX),
            np.zeros(slots, np.uint64),
            np.full(slots, -1, np.int32),
            np.zeros((n * model.is_by_pairs,) * 2, np.int32),
        )
        if is_weighed:
            energy = self._energy(Hamiltonian(0 * self.x))
            facet_moves.occupy_all(self.state.address, self.arrangement, self._bound[0], energy, 0 * self.x)

    @cached_property
    def _bound(self) -> tuple[Faces, list[Any]]:
        model, alive = self.form, list[Any]()
        self.state.allocate(random=self.stream)
        steps, starts = np.zeros(0, STEP), np.zeros(3, int)
        if model.compiled:
            steps, starts = self.programme.bound_to(self.state, alive)
        own = [each.on_facets.step(place, alive) for _, each, place in model.stats if each.on_facets]
        steps, starts = np.concatenate([np.array(own, STEP), steps]), np.r_[0, starts[1:] + len(own)]
        (held, keys, counts, by_pair), top = self.tables, model.top * model.compiled
        others, picks = np.zeros((2, max(model.margins.sizes) + 1), VERTEX)
        return Faces(held, keys, counts, by_pair, top, model.is_kept, others, picks, steps, starts), alive

    def __getstate__(self) -> dict[str, Any]:
        """Addresses mean nothing in another process."""
        return {name: value for name, value in vars(self).items() if name != "_bound"}

    def layers(self) -> Layers:
        sizes, n = self.form.margins.sizes, self.form.space.n
        blocks = np.split(
            self.arrangement.members, np.cumsum([size * count for size, count in sizes.items()])
        )
        return [
            unique_rows(np.sort(each.reshape(-1, size)), n) for each, size in zip(blocks, sizes, strict=False)
        ]

    def refresh(self, value: Callable[[Layers], np.ndarray]) -> None:
        if (self.x != self.x.round()).any():
            self.x = value(self.layers())

    def _energy(self, hamiltonian: Hamiltonian) -> Energy:
        taper = hamiltonian.taper or Taper(*np.zeros((2, len(self.x))))
        unused = np.zeros(2), np.zeros((2, 2)), 1, EVERYWHERE
        return Energy(np.array(hamiltonian.theta), taper.tau, taper.centre, taper.degrees, *unused)

    def tune(self, hamiltonian: Hamiltonian | None) -> None:
        """A run of moves is about as long as is accepted half the time."""
        if (tried := self._tally[0]) >= 8:
            factor = (self._tally[1] + 1) / (tried + 2) / EXCHANGES.accepted
            self.stride, self._tally = (
                int(np.clip(np.ceil(self.stride * factor**2), 1, self.sweep)),
                np.zeros(2),
            )

    def run(
        self, hamiltonian: Hamiltonian, draws: int, sweeps: float, work_limit: float = np.inf
    ) -> np.ndarray:
        out, energy, moves = self._blank(draws), self._energy(hamiltonian), max(round(sweeps * self.sweep), 1)
        is_tabulated = (
            self.form.is_by_pairs and not hamiltonian.taper and draws * moves > len(self.marks) ** 2 / 8
        )
        costs = self.form.pair_costs(hamiltonian.theta) if is_tabulated else np.zeros((0, 0))
        self.choices = self.choices._replace(costs=costs)
        stride = EXCHANGES.per_call if self.form.compiled else self.stride
        for row in range(draws):
            for done in range(0, moves, stride):
                if self.work > work_limit:
                    return out[:row]
                if self.form.compiled:
                    self._advance(energy, min(stride, moves - done))
                else:
                    self._propose(hamiltonian, energy, min(stride, moves - done))
            facet_moves.record(self.state.address, self.arrangement, energy, self.x, self.marks, out[row])
        return out

    def _advance(self, energy: Energy, moves: int) -> None:
        self.state.header["work"] = 0
        facet_moves.advance(
            self.state.address, self.arrangement, self.choices, self._bound[0], energy, self.x, moves
        )
        self.work += int(self.state.header["work"])

    def _propose(self, hamiltonian: Hamiltonian, energy: Energy, moves: int) -> None:
        now = self.arrangement
        before = [(each, each.copy()) for each in (now.members, now.places, now.stub_at, now.hints)]
        self._advance(energy, moves)
        is_same = np.array_equal(*before[0])
        x = self.x if is_same else self.form.value(self.layers())
        self.work += (RECOMPUTING_WORK + len(now.members)) * (0.1 if is_same else 2)
        accepted = np.log(1 - uniform(self.stream)) <= hamiltonian.energy(self.x) - hamiltonian.energy(x)
        self._tally += 1, accepted
        if accepted:
            self.x = x
        for array, old in () if accepted else before:
            array[:] = old


def _arranged(layers: Layers, kinds: np.ndarray) -> tuple[Arrangement, np.ndarray]:
    """Stubs stand in the order of their vertices' kinds. Also returns each kind's first stub and number, by vertex."""
    n, (members, starts) = len(kinds), end_to_end({rows.shape[1]: rows for rows in layers})
    members, rank = members.astype(VERTEX), np.argsort(np.argsort(kinds, kind="stable")).astype(VERTEX)
    places, firsts, facet_at = by_vertex(rank[members], starts, n)
    words = salts(n)
    bits = np.uint64(1) << (words & np.uint64(63))
    if len(members) < 8 * len(
        starts
    ):  # small facets leave room for a second bit, which spares most exact tests
        bits |= np.uint64(1) << (words >> np.uint64(58))
    hints, stub_at = np.zeros(len(members), np.uint64), np.argsort(places).astype(np.int32)
    found = Arrangement(
        members,
        starts,
        facet_at,
        places,
        firsts[rank],
        firsts[rank + 1],
        members[places],
        stub_at,
        hints,
        bits,
        np.zeros(n, np.int32),
    )
    facet_moves.renew_all_hints(found)
    counts = np.bincount(kinds[members])
    return found, np.column_stack([np.cumsum(counts) - counts, counts])[kinds[: n * kinds.any()]]

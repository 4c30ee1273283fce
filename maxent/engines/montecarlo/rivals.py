"""Rivals: complexes, far from those that the chains visit, which may hold more of the probability.

For any distribution Q, ln Z ≥ S(Q) − E_Q[H]. That needs only the terms' values, so it holds for every model.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy.special import comb, expit

from maxent.engines.montecarlo.chains.chain_model import ChainModel
from maxent.engines.montecarlo.chains.hamiltonian import Hamiltonian
from maxent.engines.montecarlo.chains.sampler import random_layers
from maxent.engines.montecarlo.chains.settings import RIVALS
from maxent.engines.montecarlo.motifs import Ladder, Motif, Motifs, log_choose
from observables.complexes.rows import VERTEX, locate, unique_rows
from observables.errors import TooLargeError

_TRIAL_SIMPLICES = 100

Layers = list[np.ndarray]


@dataclass(frozen=True, eq=False)
class Rival:
    description: str
    x: np.ndarray
    entropy: float
    energy: float
    size: float
    layers: Layers | None
    """None if it is too large to build, and was forecast from smaller ones."""
    motif: Motif | None = None
    planted: bool = False
    """Whether it was added to a typical complex. Its weight is then an estimate, and otherwise a lower bound."""
    build: Callable[[], Rival] | None = None
    """For one that was forecast only to save time."""

    @property
    def log_weight(self) -> float:
        return self.entropy - self.energy

    @property
    def arrangements(self) -> float:
        """The part of the entropy that comes from relabelling."""
        return self.motif.arrangements if self.motif else 0.0

    def is_near(self, log_z: float) -> bool:
        return self.log_weight > log_z - RIVALS.near - (0 if self.layers is None else self.size / 2)


class Rivals:
    """The best of each kind, at one θ. `typical` is a complex of the chains, from a phase of about this `entropy`."""

    def __init__(
        self,
        model: ChainModel,
        hamiltonian: Hamiltonian,
        typical: Layers,
        entropy: float,
        limit: float,
        rng: np.random.Generator,
        log_z: float | None = None,
    ) -> None:
        self.model, self.hamiltonian, self.typical, self.limit, self.rng = (
            model,
            hamiltonian,
            typical,
            limit,
            rng,
        )
        self.motifs, self.n = Motifs(model, hamiltonian.theta, typical, rng), len(model.stats.frame.labels)
        self.own = self._rival("", typical, entropy)
        self.log_z = self.own.log_weight if log_z is None else log_z
        self.empty = self._rival("", random_layers(model, 0, rng), 0)

    def peaks(self) -> Iterator[Rival]:
        """Those that are better than the next smaller and larger of their kind."""
        dims = range(self.motifs.dim, min(self.model.dims.stop, self.motifs.dim + RIVALS.deepest))
        for place, ladder in enumerate(self.motifs if dims else ()):
            for depth in dims if place == 0 else sorted({dims[0], dims[-1]}):
                yield from self._sharpened(ladder, depth, [*self._climb(ladder, depth, False)])
            if ladder.local:
                yield from _peaks([self.own, *self._climb(ladder, dims[-1], True)], self.own)

    def _sharpened(self, ladder: Ladder, depth: int, rungs: list[Rival]) -> Iterator[Rival]:
        """The peaks. One that is near, and lies between two rungs, is moved to the best size."""
        for peak in _peaks(rungs):
            place = rungs.index(peak)
            if (
                ladder.polynomial
                and 0 < place < len(rungs) - 1
                and peak.layers
                and peak.log_weight > self.log_z - RIVALS.near - peak.size / 4
            ):
                low, size, high = ladder.sizes[place - 1 : place + 2]
                while high - low > 2:
                    trial = (low + size) // 2 if size - low > high - size else (size + high + 1) // 2
                    other = self._built(ladder.describe(trial), ladder.build(trial), depth, False)
                    if other.log_weight > peak.log_weight:
                        peak, size, trial = other, trial, size
                    low, high = (trial, high) if trial < size else (low, trial)
            yield peak

    def _climb(self, ladder: Ladder, depth: int, planted: bool) -> Iterator[Rival]:
        """Each rung in turn: built while that is cheap or the ladder looks like winning, and then forecast."""
        built: list[tuple[int, Rival]] = []
        for place, size in enumerate(ladder.sizes):
            if len(built) > 2:
                (_, before), (_, last) = built[-2:]
                cost = self._cost(last) * max(self._cost(last) / self._cost(before), 1)
                rest = (
                    ladder.sizes[place:]
                    if ladder.polynomial and not (planted or self.model.bounds.listed)
                    else []
                )
                forecasts = (
                    [self._forecast(ladder, built, each, depth) for each in rest] if cost > self.limit else []
                )
                suspect = last.log_weight > before.log_weight or any(
                    each.is_near(self.log_z) for each in forecasts
                )
                if cost > (
                    min(RIVALS.suspect * self.limit, RIVALS.most_simplices) if suspect else self.limit
                ):
                    yield from forecasts
                    return
            try:
                built.append((size, self._built(ladder.describe(size), ladder.build(size), depth, planted)))
            except TooLargeError:
                return
            yield built[-1][1]

    def _cost(self, rival: Rival) -> float:
        grown = abs(rival.x - (self.own if rival.planted else self.empty).x).max() / RIVALS.counts_per_simplex
        return max(rival.size, grown, 1)

    def _built(self, description: str, motif: Motif, depth: int, planted: bool) -> Rival:
        """The motif with every simplex that it can hold up to `depth`, and some above."""
        model, bounds, entropy = self.model, self.model.bounds, motif.arrangements + motif.entropy
        layers = [*(model.base or [np.arange(self.n, dtype=VERTEX)[:, None]]), bounds.with_kept(motif.rows)]
        while len(layers) <= depth and len(layers[-1]):
            layers.append(bounds.filled(layers[-1]))
        if depth > self.motifs.dim:
            description += f", filled up to dimension {depth}"
        if not planted:
            options = [layers] + [[np.unique(motif.rows)[:, None], *layers[1:]]] * (not model.lowest)
            best = min((self._rival(description, each, entropy) for each in options), key=lambda r: r.energy)
            return replace(self._topped(best), motif=motif)
        dim, size = self.motifs.dim, sum(map(len, layers[self.motifs.dim :]))
        own = self.typical[dim] if self.typical[dim:] else motif.rows[:0]
        covered = (locate(motif.rows, own, self.n) >= 0).sum() / max(len(own), 1)
        layers = [
            unique_rows(np.concatenate([each[d] for each in (layers, self.typical) if d < len(each)]), self.n)
            for d in range(max(len(layers), len(self.typical)))
        ]
        found = self._rival(
            f"{description}, in a typical complex", layers, entropy + self.own.entropy * (1 - covered)
        )
        return replace(found, size=size, motif=motif, planted=True)

    def _topped(self, rival: Rival) -> Rival:
        """Each further dimension filled at random, as densely as a few trial simplices suggest."""
        bounds = self.model.bounds
        while (layers := rival.layers or []) and len(layers) < self.model.dims.stop and len(layers[-1]):
            total = bounds.count(layers[-1])
            trial = bounds.choices(layers[-1], min(_TRIAL_SIMPLICES / max(total, 1), 1), self.rng)
            if not len(trial):
                break
            rise = (self._rival("", [*layers, trial], 0).energy - rival.energy) / len(trial)
            if expit(-rise) * total > RIVALS.most_simplices:
                raise TooLargeError
            rows = bounds.choices(layers[-1], expit(-rise), self.rng)
            rival = self._rival(
                rival.description,
                [*layers, bounds.with_kept(rows)],
                rival.entropy + log_choose(total, len(rows)),
            )
        return rival

    def _rival(self, description: str, layers: Layers, entropy: float) -> Rival:
        model = self.model
        c = model.seen(layers)
        x, free = model.inner.value(c), slice(self.motifs.dim, None)
        size = max(sum(map(len, layers[free])), sum(c.f_vector[free]))
        size -= sum(map(len, model.bounds.forced.values()))
        return Rival(
            description,
            x,
            entropy,
            self.hamiltonian.energy(x) + self.hamiltonian.vertex_penalty(layers),
            size,
            layers,
        )

    def _forecast(self, ladder: Ladder, built: list[tuple[int, Rival]], size: int, depth: int) -> Rival:
        """Each count goes on as the binomial coefficient C(size, j) that its last step was most like."""
        (small, before), (large, last) = built[-2:]
        origin = self._counts(self.empty)
        old, new = (self._counts(each) - origin for each in (before, last))
        orders = np.arange(min(small, 2 * RIVALS.deepest) + 1)
        ratios = np.log(abs(new) + 1e-300) - np.log(abs(old) + 1e-300)
        order = abs(ratios[:, None] - np.log(comb(large, orders) / comb(small, orders))).argmin(axis=1) * (
            old != 0
        )
        counts = origin + new * comb(size, order) / comb(large, order)
        x, (simplices, entropy, penalty) = counts[:-3], counts[-3:]
        found = Rival(
            ladder.describe(size), x, entropy, self.hamiltonian.energy(x) + penalty, simplices, None
        )
        if simplices > RIVALS.most_simplices:
            return found
        return replace(found, build=lambda: self._built(found.description, ladder.build(size), depth, False))

    def _counts(self, rival: Rival) -> np.ndarray:
        on_vertices = self.hamiltonian.vertex_penalty(rival.layers or [])
        return np.r_[rival.x, rival.size, max(rival.entropy - rival.arrangements, 0), on_vertices]


def _peaks(rungs: list[Rival], unwanted: Rival | None = None) -> Iterator[Rival]:
    rises = [True, *(low.log_weight < high.log_weight for low, high in pairwise(rungs)), False]
    for rival, (up, further) in zip(rungs, pairwise(rises), strict=False):
        if up and not further and rival is not unwanted:
            yield rival

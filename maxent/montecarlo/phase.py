"""Several chains on one phase: burn-in, thinning and stopping."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np

from maxent import work
from maxent.montecarlo.chain import EVERYWHERE, Chain, Tilt
from maxent.montecarlo.moves import COUNT, SHAPE
from maxent.montecarlo.system import System
from solvers.diagnostics import effective_size, r_hat
from solvers.errors import ConvergenceError

T = TypeVar("T")

MAX_R_HAT = 1.03
LEAST_EFFECTIVE = 100
_WORTH_A_THREAD = 300_000
_PATIENCE = 3e8  # the most effort that goes into a sample beyond the least acceptable one
_MOST_RECORDS = 8192
_SLOW_R_HAT = 1.08  # what every statistic must meet, as it must `LEAST_EFFECTIVE`
_SHAPE_R_HAT = 1.1
_FROZEN_R_HAT, _FROZEN_WORK = 1.3, 5e7
_SPARED = 0.1  # among many statistics, chance alone makes this share look slower than they are


@dataclass
class Budget:
    """Effort allowed, in simple moves; about 15 million take a second. It makes every run end."""

    limit: float
    spent: float = 0

    @classmethod
    def for_size(cls, simplices: float) -> Budget:
        return cls(8e8 + 20_000 * simplices)

    @property
    def left(self) -> float:
        return self.limit - self.spent


class Apart(Exception):  # noqa: N818
    """Chains that stay at different densities; `counts` has each one's in the lowest free dimension."""

    def __init__(self, counts: np.ndarray) -> None:
        self.counts = counts


class Escaped(Exception):  # noqa: N818
    """The chains near a fit's target do not have the ensemble to themselves."""


def each_chain(task: Callable[[int, Chain], T], chains: list[Chain], effort: float) -> list[T]:
    """task(index, chain) for each chain, in parallel if `effort` repays it. Chains that travelled are put back."""
    if effort < _WORTH_A_THREAD:
        return [task(*numbered) for numbered in enumerate(chains)]
    chains[:], results = zip(
        *work.parallel(partial(_with_chain, task), [*enumerate(chains)], "Running chains"), strict=True
    )
    return list(results)


def _with_chain(task: Callable[[int, Chain], T], numbered: tuple[int, Chain]) -> tuple[Chain, T]:
    return numbered[1], task(*numbered)


def branched(chain: Chain, rng: np.random.Generator) -> Chain:
    """A copy that goes its own way."""
    shared = (getattr(chain, name, None) for name in ("programme", "form", "pairs", "swaps"))
    twin = copy.deepcopy(chain, {id(each): each for each in shared})
    twin.stream = rng.bit_generator.random_raw(1)
    return twin


class Phase:
    def __init__(
        self, system: System, chains: Sequence[Chain], budget: Budget, window: tuple[int, int] = EVERYWHERE
    ) -> None:
        self.system, self.chains, self.budget = system, list(chains), budget
        self.memory = 1.0
        """The autocorrelation time of the slowest statistic, in sweeps."""
        self.draw_memory = 1.0
        """The same for whole complexes, which may change more slowly than anything that the model counts."""
        self.records = np.zeros((len(chains), 0, system.inner.size - COUNT))
        """The last records, shaped (chains, draws, columns)."""
        self.sweep_work = self.chains[0].sweep
        """What one sweep of one chain last cost."""
        self._begun: tuple[np.ndarray, int] | None = None
        """θ and the spacing, if `records` can open a sample."""
        self.confine(window)

    def confine(self, window: tuple[int, int], fence: bool = False) -> None:
        """Keep the chains within a window. To come near the edge of a `fence` raises Escaped."""
        self.window, self.fence = window, fence
        for chain in self.chains:
            chain.window = window

    @property
    def count(self) -> float:
        return float(self.records[..., COUNT].mean())

    def spans(self, rows: np.ndarray) -> np.ndarray:
        """For each entry of some records, or of their first columns: whether the phase has values around it."""
        own = self.records[..., : rows.shape[-1]]
        low, high = own.min(axis=(0, 1)), own.max(axis=(0, 1))
        margin = 0.05 * (high - low) + 1e-9 * (abs(high) + 1)
        return (low - margin <= rows) & (rows <= high + margin)

    def run(self, tilt: Tilt, draws: int, sweeps: float, tune: bool = False) -> np.ndarray:
        self._begun, self.theta = None, tilt.theta
        allowance, before = self.budget.left / len(self.chains), sum(chain.work for chain in self.chains)

        def task(_: int, chain: Chain) -> np.ndarray:
            limit, parts = chain.work + allowance, list[np.ndarray]()
            while len(parts) < (4 if tune else 1):
                if tune:
                    chain.tune(tilt)
                parts.append(chain.run(tilt, draws // 4 if tune else draws, sweeps, limit))
            return np.concatenate(parts)

        records = each_chain(task, self.chains, draws * sweeps * self.sweep_work)
        spent = sum(chain.work for chain in self.chains) - before
        self.budget.spent, self.sweep_work = (
            self.budget.spent + spent,
            max(spent / (len(self.chains) * draws * sweeps), 1),
        )
        counts, (low, high) = np.concatenate(records)[:, COUNT], self.window
        if self.fence and ((counts <= low) | (counts >= high - 1)).any():
            raise Escaped
        if min(map(len, records)) < draws:
            raise self._unmixed(records)
        return np.array(records)

    def _give_up_if_frozen(self, discord: float, begun: float) -> None:
        """In a small space, chains that are still far apart after many thousands of sweeps will stay so."""
        if self.system.is_small and discord > _FROZEN_R_HAT and self.budget.spent - begun > _FROZEN_WORK:
            raise self._unmixed([*self.records])

    def _refresh(self) -> None:
        for chain in self.chains:
            chain.refresh(self.system.value)

    def _unmixed(self, unfinished: list[np.ndarray]) -> ConvergenceError:
        ends = [
            each[-1, COUNT]
            for each in (unfinished if all(map(len, unfinished)) else self.records)
            if len(each)
        ]
        text = (
            f". They ended with {', '.join(f'{end:,.0f}' for end in ends)} simplices of dimension {self.system.lowest}"
            * bool(ends)
        )
        if self.records.shape[1] >= 8:
            text += f"; R-hat was {_worst(r_hat(self.records), max, 1):.2f}"
            text += f" and the effective sample size {_worst(effective_size(self.records), min, 0):.0f}"
        return ConvergenceError(f"the chains did not mix in {self.budget.spent:.0e} moves{text}")

    def settle(self, tilt: Tilt, may_part: bool = False) -> None:
        """Run for ever longer until the chains agree with one another and with their own past."""
        length, begun = 8, self.budget.spent
        while True:
            draws = min(length, 64)
            if length > draws and length * len(self.chains) * self.sweep_work > self.budget.left:
                raise self._unmixed([*self.records])
            if self.records.shape[1]:
                self.chains = list(map(self.system.suited, self.chains, self.records[:, -1, COUNT]))
            # A long run is too costly to throw away, so it keeps its proposals fixed and opens the sample.
            for chain in self.chains if length > draws else ():
                chain.tune(tilt)
            self.records = self.run(tilt, draws, length / draws, tune=length == draws)
            self.system.check_changes(self.chains[0])
            discord = _nearly_worst(r_hat(self.records), 1, 1)
            if length > 8 and discord < 1.15:
                break
            if may_part and length > 8 and (not self.system.is_small or self.budget.spent - begun > 2e7):
                early, late = (half.mean(axis=1) for half in np.split(self.records[..., COUNT], 2, axis=1))
                # A gap that is small next to the space needs longer to show that it is not just slow drift.
                wide = np.ptp(late) > 0.2 * self.system.most or (
                    length > 64 and late.max() > 5 * late.min() + 50
                )
                if wide and np.ptp(late) > 5 * np.median(abs(late - early)):
                    raise Apart(late)
            self._give_up_if_frozen(discord, begun)
            length *= 2
            self._refresh()
        self.memory, self._begun = (
            max(length / 16, 1),
            (tilt.theta, length // draws) if length > draws else None,
        )

    def measure(self, tilt: Tilt, effective: float, rough: bool = False) -> np.ndarray:
        """Records from settled chains, until they are worth `effective` independent draws.

        A slow model may stop short of that, but never below `LEAST_EFFECTIVE`; unless the records are
        `rough` ones, which only steer a fit and are never reported.
        """
        chains, spacing, begun = len(self.chains), max(round(self.memory / 3), 1), self.budget.spent
        patience = min(self.budget.left / 5, _PATIENCE)
        least = max(16, 2 * self.system.model.size // chains)  # a covariance needs more draws than statistics
        if self._begun and np.array_equal(self._begun[0], tilt.theta) and self.records.shape[1] >= least:
            records, spacing, self._begun = self.records, self._begun[1], None
        else:
            self.run(tilt, 1, 3 * self.memory)
            self._refresh()
            spacing = min(spacing, max(int(effective * self.memory / chains / least), 1))
            draws = int(0.6 * min(effective, 400) * self.memory / spacing / chains)
            records = self.run(tilt, max(draws, least), spacing)
        while True:
            self.records, sizes, r_hats = records, effective_size(records), r_hat(records)
            found = _nearly_worst(sizes[:SHAPE], 0, records[..., 0].size)
            agreed = _nearly_worst(r_hats[:SHAPE], 1, 1) < max(MAX_R_HAT, 1 + 2 * chains / effective)
            if not rough:
                agreed = (
                    agreed and not (r_hats[:SHAPE] > _SLOW_R_HAT).any() and not r_hats[SHAPE] > _SHAPE_R_HAT
                )
                agreed = (
                    agreed and self._is_on_face() and (np.isfinite(r_hats).any() or self._is_one_complex())
                )
                least_size = _worst(sizes[:SHAPE], min, found)
                found = found if least_size >= LEAST_EFFECTIVE else min(found, least_size)
            spent = self.budget.spent - begun
            enough = found >= (effective if spent < patience else min(effective, LEAST_EFFECTIVE))
            if (agreed and enough) or (rough and spent > patience / 10):
                self.memory = max(records[..., 0].size * spacing / max(found, 1 if agreed else effective), 1)
                self.draw_memory = max(
                    self.memory, _worst(records[..., 0].size * spacing / sizes, max, 0) / 2
                )
                return records
            if not agreed:
                self._give_up_if_frozen(_worst(r_hats, max, 1), begun)
                records = records[:, records.shape[1] // 4 :]  # the start may not have been forgotten
            more = (
                int(records.shape[1] * np.clip(1.1 * effective / found - 1, 0.25 if agreed else 0.7, 4)) + 1
            )
            allowance = min(self.budget.left / 3, max(patience, spent) / 2)
            more = min(more, max(int(allowance / (chains * spacing * self.sweep_work)), 8))
            while records.shape[1] + more > max(_MOST_RECORDS, 4 * effective / chains):
                records, spacing, more = (
                    records[:, (records.shape[1] - 1) % 2 :: 2],
                    2 * spacing,
                    more // 2 + 1,
                )
            records = np.concatenate([records, self.run(tilt, more, spacing)], axis=1)

    def _is_on_face(self) -> bool:
        """Chains that are stuck on the way to a face, or still going, differ in their height above it."""
        x, walls = self.records[..., :COUNT], self.system.walls
        return bool(np.ptp(x @ walls) <= 1e-7 * (abs(x[0, 0]) @ abs(walls) + 1))

    def _is_one_complex(self) -> bool:
        """Chains that never move verify nothing, unless they came from all sides to the same complex."""
        first, *others = (self.system.seen(chain.layers()) for chain in self.chains)
        return self.system.is_small or all(other == first for other in others)


def _nearly_worst(values: np.ndarray, end: int, default: float) -> float:
    """The least (`end` 0) or the greatest of those that moved, sparing a few where there are many."""
    ordered = np.sort(values[~np.isnan(values)])[:: -1 if end else 1]
    return ordered[int(_SPARED * max(len(ordered) - 20, 0))] if len(ordered) else default


def _worst(values: np.ndarray, pick: Callable[..., float], default: float) -> float:
    return pick(values[~np.isnan(values)], default=default)

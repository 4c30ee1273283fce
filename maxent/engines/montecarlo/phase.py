"""Several chains on one phase: burn-in, thinning and stopping."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np

from maxent import work
from maxent.engines.montecarlo.budget import Budget, OutOfWork
from maxent.engines.montecarlo.chains.chain import EVERYWHERE, Chain
from maxent.engines.montecarlo.chains.chain_model import ChainModel
from maxent.engines.montecarlo.chains.hamiltonian import Hamiltonian
from maxent.engines.montecarlo.chains.moves import COUNT, UPPER
from maxent.engines.montecarlo.chains.parallel import each_chain
from maxent.engines.montecarlo.chains.sampler import check_changes, expected_defects, suited
from maxent.engines.montecarlo.chains.settings import PHASES, STOPPING
from maxent.engines.montecarlo.convergence import Convergence
from maxent.engines.montecarlo.rivals import Rival
from observables.complexes.rows import locate
from solvers.errors import ConvergenceError


class Apart(Exception):  # noqa: N818
    """Chains that stay at different densities; `counts` has each one's in the lowest free dimension."""

    def __init__(self, counts: np.ndarray) -> None:
        self.counts = counts


class Escaped(Exception):  # noqa: N818
    """The chains near a fit's target do not have the ensemble to themselves."""


class Phase:
    most_upper = np.inf
    """Under a strict window, the most simplices above the lowest dimension."""
    integration_work: float | None = None
    """For one that was started again, what its ln Z was to be allowed."""

    def __init__(
        self,
        model: ChainModel,
        chains: Sequence[Chain],
        budget: Budget,
        window: tuple[int, int] = EVERYWHERE,
        rival: Rival | None = None,
    ) -> None:
        self.rival, self.defects = rival, np.inf
        """What it grew from; and the expected number of simplices out of place, if it may be a single complex."""
        self.model, self.chains, self.budget = model, list(chains), budget
        self.tau_int = 1.0
        """The autocorrelation time of the slowest statistic, in sweeps."""
        self.draw_tau_int = 1.0
        """The same for whole complexes, which may change more slowly than anything that the model counts."""
        self.records = np.zeros((len(chains), 0, model.inner.size - COUNT))
        """The last records, shaped (chains, draws, columns)."""
        self.sweep_work = self.chains[0].sweep
        """What one sweep of one chain last cost."""
        self._begun: tuple[np.ndarray, int] | None = None
        """θ and the spacing, if `records` can open a sample."""
        self.confine(window)

    def confine(self, window: tuple[int, int], strict: bool = False) -> None:
        """Keep the chains within a window. If `strict`, to come near its edge raises Escaped."""
        self.window, self.strict = window, strict
        for chain in self.chains:
            chain.window = window

    @property
    def count(self) -> float:
        return float(self.records[..., COUNT].mean())

    @property
    def wanted_size(self) -> float:
        cost = self.tau_int * self.sweep_work
        size = STOPPING.wanted_size(cost, self.model.is_small, self.model.compiled, self.budget.spaces)
        return max(size * self.budget.precision, STOPPING.least_size)

    @property
    def is_rigid(self) -> bool:
        return self.defects < PHASES.rigid

    @property
    def is_anchored(self) -> bool:
        """Whether its chains keep to the particular simplices of a motif."""
        motif = self.rival and self.rival.motif
        if not motif or motif.entropy or not 0 < len(motif.rows) < self.model.capacity:
            return False
        rows = (self.chains[0].layers() + [motif.rows[:0]] * 2)[motif.rows.shape[1] - 1]
        inside = (locate(motif.rows, rows, len(self.model.stats.frame.labels)) >= 0).sum()
        return inside / len(motif.rows) - (len(rows) - inside) / (self.model.capacity - len(motif.rows)) > 0.4

    def spans(self, rows: np.ndarray) -> np.ndarray:
        """For each entry of some records, or of their first columns: whether the phase has values around it."""
        own = self.records[..., : rows.shape[-1]]
        low, high = own.min(axis=(0, 1)), own.max(axis=(0, 1))
        margin = 0.05 * (high - low) + 1e-9 * (abs(high) + 1)
        return (low - margin <= rows) & (rows <= high + margin)

    def run(self, hamiltonian: Hamiltonian, draws: int, sweeps: float, tune: bool = False) -> np.ndarray:
        self._begun, self.theta = None, hamiltonian.theta
        if self.is_rigid:
            sweeps *= min(PHASES.rigid_moves / self.chains[0].sweep, 1)
        allowance, before = self.budget.left / len(self.chains), sum(chain.work for chain in self.chains)

        def task(_: int, chain: Chain) -> np.ndarray:
            limit, parts = chain.work + allowance, list[np.ndarray]()
            while len(parts) < (4 if tune else 1):
                if tune:
                    chain.tune(hamiltonian)
                parts.append(chain.run(hamiltonian, draws // 4 if tune else draws, sweeps, limit))
            return np.concatenate(parts)

        records = each_chain(task, self.chains, draws * sweeps * self.sweep_work)
        spent = sum(chain.work for chain in self.chains) - before
        self.budget.spent, self.sweep_work = (
            self.budget.spent + spent,
            max(spent / (len(self.chains) * draws * sweeps), 1),
        )
        counts, (low, high) = np.concatenate(records)[:, COUNT], self.window
        if self.strict and ((counts <= low) | (counts >= high - 1)).any():
            raise Escaped
        if self.strict and (np.concatenate(records)[:, UPPER] > self.most_upper).any():
            raise Escaped
        if min(map(len, records)) < draws:
            raise self._unmixed(records)
        return np.array(records)

    def _give_up_if_frozen(self, discord: float, begun: float) -> None:
        """In a small space, chains that are still far apart after many thousands of sweeps will stay so."""
        if (
            self.model.is_small
            and discord > STOPPING.frozen_r_hat
            and self.budget.spent - begun > work.effort() * STOPPING.frozen_work
        ):
            raise self._unmixed([*self.records])

    def _refresh(self) -> None:
        for chain in self.chains:
            chain.refresh(self.model.value)

    def _unmixed(self, unfinished: list[np.ndarray]) -> ConvergenceError:
        ends = [
            each[-1, COUNT]
            for each in (unfinished if all(map(len, unfinished)) else self.records)
            if len(each)
        ]
        text = (
            f". They ended with {', '.join(f'{end:,.0f}' for end in ends)} simplices of dimension {self.model.lowest}"
            * bool(ends)
        )
        if self.records.shape[1] >= 8:
            seen = Convergence(self.records)
            text += f"; R-hat was {seen.worst_r_hat:.2f} and the effective sample size {seen.least_size:.0f}"
        return OutOfWork(f"the chains did not mix in {self.budget.spent:.0e} moves{text}")

    def settle(self, hamiltonian: Hamiltonian, may_part: bool = False) -> None:
        """Run for ever longer until the chains agree with one another and with their own past."""
        length, begun = 8, self.budget.spent
        if self.rival and self.rival.layers and self.chains[0].sweep > PHASES.rigid_moves:
            is_there = (
                abs(self.model.count(self.chains[0].layers()) - self.model.count(self.rival.layers)) < 5
            )
            self.defects = (
                expected_defects(self.model, self.rival.layers, hamiltonian) if is_there else np.inf
            )
        while True:
            draws = min(length, 64)
            if length > draws and length * len(self.chains) * self.sweep_work > self.budget.left:
                raise self._unmixed([*self.records])
            if self.records.shape[1]:
                self.chains = [*map(partial(suited, self.model), self.chains, self.records[:, -1, COUNT])]
            # A long run is too costly to throw away, so it keeps its proposals fixed and opens the sample.
            for chain in self.chains if length > draws else ():
                chain.tune(hamiltonian)
            self.records = self.run(hamiltonian, draws, length / draws, tune=length == draws)
            check_changes(self.model, self.chains[0])
            discord = Convergence(self.records).r_hat(slice(None))
            if length > 8 and discord < STOPPING.burn_in_r_hat:
                break
            if may_part and length > 8 and (not self.model.is_small or self.budget.spent - begun > 2e7):
                early, late = (half.mean(axis=1) for half in np.split(self.records[..., COUNT], 2, axis=1))
                # A gap that is small next to the space needs longer to show that it is not just slow drift.
                wide = np.ptp(late) > PHASES.apart * self.model.capacity or (
                    length > 64 and late.max() > 5 * late.min() + 50
                )
                if wide and np.ptp(late) > 5 * np.median(abs(late - early)):
                    raise Apart(late)
            self._give_up_if_frozen(discord, begun)
            length *= 2
            self._refresh()
        self.tau_int, self._begun = (
            max(length / 16, 1),
            (hamiltonian.theta, length // draws) if length > draws else None,
        )

    def measure(self, hamiltonian: Hamiltonian, effective: float, rough: bool = False) -> np.ndarray:
        """Records from settled chains, until they are worth `effective` independent draws.

        A slow model may stop short of that, but never below the least size; unless the records are
        `rough` ones, which only steer a fit and are never reported.
        """
        chains, spacing, begun = len(self.chains), max(round(self.tau_int / 3), 1), self.budget.spent
        patience = min(self.budget.left / 5, work.effort() * STOPPING.patience)
        least = max(16, 2 * self.model.stats.size // chains)  # a covariance needs more draws than statistics
        if (
            self._begun
            and np.array_equal(self._begun[0], hamiltonian.theta)
            and self.records.shape[1] >= least
        ):
            records, spacing, self._begun = self.records, self._begun[1], None
        else:
            self.run(hamiltonian, 1, 3 * self.tau_int)
            self._refresh()
            spacing = min(spacing, max(int(effective * self.tau_int / chains / least), 1))
            draws = int(0.6 * min(effective, 400) * self.tau_int / spacing / chains)
            records = self.run(hamiltonian, max(draws, least), spacing)
        while True:
            self.records, seen, spent = records, Convergence(records), self.budget.spent - begun
            found, agreed = (
                seen.size(not rough),
                seen.r_hat() < max(STOPPING.r_hat, 1 + 2 * chains / effective),
            )
            if agreed and not rough:
                agreed = seen.all_agree and self._is_on_face() and (seen.has_moved or self._is_one_complex())
            enough = found >= (effective if spent < patience else min(effective, STOPPING.least_size))
            if (agreed and enough) or (rough and spent > patience / 10):
                self.tau_int = max(seen.total * spacing / max(found, 1 if agreed else effective), 1)
                self.draw_tau_int = max(self.tau_int, seen.total * spacing / seen.least_size / 2)
                return records
            if not agreed:
                self._give_up_if_frozen(seen.worst_r_hat, begun)
                records = records[:, records.shape[1] // 4 :]  # the start may not have been forgotten
            more = (
                int(records.shape[1] * np.clip(1.1 * effective / found - 1, 0.25 if agreed else 0.7, 4)) + 1
            )
            allowance = min(self.budget.left / 3, max(patience, spent) / 2)
            more = min(more, max(int(allowance / (chains * spacing * self.sweep_work)), 8))
            while records.shape[1] + more > max(STOPPING.most_records, 4 * effective / chains):
                records, spacing, more = (
                    records[:, (records.shape[1] - 1) % 2 :: 2],
                    2 * spacing,
                    more // 2 + 1,
                )
            records = np.concatenate([records, self.run(hamiltonian, more, spacing)], axis=1)

    def _is_on_face(self) -> bool:
        """Chains that are stuck on the way to a face, or still going, differ in their height above it."""
        x, normal = self.records[..., :COUNT], self.model.normal
        return bool(np.ptp(x @ normal) <= 1e-7 * (abs(x[0, 0]) @ abs(normal) + 1))

    def _is_one_complex(self) -> bool:
        """Chains that never move verify nothing, unless they came from all sides to the same complex."""
        first, *others = (self.model.seen(chain.layers()) for chain in self.chains)
        return self.model.is_small or all(other == first for other in others)

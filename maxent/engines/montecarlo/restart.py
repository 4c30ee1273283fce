"""What ln Z needs of a phase besides its complexes. It is small enough to save, so ln Z can wait."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from maxent.engines.montecarlo.budget import Budget
from maxent.engines.montecarlo.chains.chain_model import ChainModel
from maxent.engines.montecarlo.chains.sampler import new_chain
from maxent.engines.montecarlo.draws import PhaseState
from maxent.engines.montecarlo.log_z import allowance
from maxent.engines.montecarlo.phase import Phase
from maxent.engines.montecarlo.samples import Samples

_CELLS = 30_000  # of the records that are kept


class Restart(NamedTuple):
    records: np.ndarray
    """Some of the phase's, picked by their weight at the law's θ."""
    tau_int: float
    work: float

    @classmethod
    def of(cls, samples: Samples) -> Restart | None:
        """None unless there is one phase, which grew from no rival."""
        if len(samples.phases) != 1 or (phase := samples.phases[0]).rival:
            return None
        records = phase.records.reshape(-1, phase.records.shape[-1])
        count = min(len(records), max(_CELLS // records.shape[1], 16))
        picks = np.searchsorted(np.cumsum(samples.chances), (np.arange(count) + 0.5) / count)
        return cls(records[picks], float(phase.tau_int), float(allowance(phase)))

    def phase(
        self, model: ChainModel, theta: np.ndarray, state: PhaseState, rng: np.random.Generator
    ) -> Phase:
        chains = [new_chain(model, layers, rng) for layers in state.complexes]
        phase = Phase(model, chains, Budget.for_size(sum(map(len, state.complexes[0]))), state.window)
        phase.theta, phase.records = model.hamiltonian(theta).theta, self.records[None]
        phase.tau_int, phase.integration_work = self.tau_int, self.work
        return phase

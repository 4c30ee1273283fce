"""The chains that redraw the data at each θ that the exchange algorithm proposes."""

from __future__ import annotations

import numpy as np

from maxent.engines.montecarlo.budget import Budget
from maxent.engines.montecarlo.chains.facet_chain import FacetModel, chain_model
from maxent.engines.montecarlo.chains.moves import COUNT
from maxent.engines.montecarlo.chains.parallel import branched
from maxent.engines.montecarlo.chains.sampler import new_chain
from maxent.engines.montecarlo.chains.settings import SPACING
from maxent.engines.montecarlo.configuration import ConfigurationLaw
from maxent.engines.montecarlo.guard import Outweighed, refuse_outweighed
from maxent.engines.montecarlo.phase import Phase
from maxent.models.problem import Group
from solvers.errors import ConvergenceError

_TIMES = 2  # autocorrelation times for a draw, which leave 2% of the memory of the last
_ASTRAY = 8  # standard deviations from the draws at the mode; no θ that leads so far is accepted
_CALL_WORK = 1000  # what a call from Python costs, in moves
_TRIES = 3
_SIZES = 100, 400  # effective draws that tell an autocorrelation time; a small space has heavy tails


class Auxiliary:
    """`count` chains on one group's space, which start from its data."""

    def __init__(self, group: Group, count: int, rng: np.random.Generator) -> None:
        self.model, self.copies, self.rng, c = chain_model(group.model), group.copies, rng, group.observed[0]
        layers = c.facet_layers() if isinstance(self.model, FacetModel) else self.model.layers_of(c)
        self.simplices, first = sum(map(len, layers)), new_chain(self.model, layers, rng)
        self.home = Phase(self.model, [branched(first, rng) for _ in range(count)], self._budget())
        """Settled at the posterior's mode."""

    def _budget(self) -> Budget:
        return Budget.for_size(self.simplices)

    def moments(self, theta: np.ndarray, size: float) -> tuple[np.ndarray, np.ndarray]:
        """Move home to θ. Returns the mean and covariance of the group's summed statistics there."""
        records = self._settled(self.home, theta, size).records
        rows = self.model.statistics(records, theta, self.rng).reshape(-1, len(theta))
        self.chains = [branched(chain, self.rng) for chain in self.home.chains]
        self.sweeps = max(_TIMES * self.home.tau_int, SPACING.least_moves / self.chains[0].sweep)
        carried = records[..., :COUNT]
        self._usual, self._reach = carried.mean(axis=(0, 1)), _ASTRAY * (carried.std(axis=(0, 1)) + 1)
        return self.copies * rows.mean(axis=0), self.copies * np.atleast_2d(np.cov(rows.T))

    def _settled(self, phase: Phase, theta: np.ndarray, size: float = 0) -> Phase:
        hamiltonian = self.model.hamiltonian(theta)
        phase.settle(hamiltonian)
        phase.measure(hamiltonian, max(size, _SIZES[self.model.is_small]), rough=True)
        return phase

    def cost(self, stretch: float) -> float:
        """Of one `log_ratio`, in moves."""
        return self.copies * stretch * self.sweeps * self.home.sweep_work + _CALL_WORK

    def log_ratio(self, index: int, theta: np.ndarray, proposed: np.ndarray, stretch: float) -> float:
        """The log of an estimate of (Z(θ) / Z(proposed)) ** copies, from runs `stretch` times as long as at home.

        A top dimension that is summed out stays so, which spares its noise.
        """
        hamiltonian = self.model.hamiltonian(proposed)
        drawn = self.chains[index].run(hamiltonian, self.copies, stretch * self.sweeps)[:, :COUNT]
        if self._is_astray(drawn[-1]):  # a wild proposal must not leave the chain in another phase
            self.chains[index] = branched(self.home.chains[index], self.rng)
        return float((drawn @ (hamiltonian.theta - self.model.hamiltonian(theta).theta)).sum())

    def _is_astray(self, x: np.ndarray) -> np.ndarray:
        return ~(abs(x - self._usual) <= self._reach).all(axis=-1)

    def audit(self, theta: np.ndarray) -> float:
        """The stretch that draws at θ need. Raises ConvergenceError if they may be metastable."""
        if isinstance(self.model, FacetModel):
            (phase,) = ConfigurationLaw(
                self.model.source, theta, int(self.rng.integers(2**63))
            ).samples.phases
        else:
            chains = [branched(chain, self.rng) for chain in self.home.chains]
            phase = self._guarded(Phase(self.model, chains, self._budget()), theta)
        if self._is_astray(phase.records[..., :COUNT]).mean() > 0.9:
            raise ConvergenceError(
                "short chains stay near the data, but they are only metastable: longer ones leave for good"
            )
        return _TIMES * phase.tau_int * phase.chains[0].sweep / (self.sweeps * self.chains[0].sweep)

    def _guarded(self, phase: Phase, theta: np.ndarray, tries: int = _TRIES) -> Phase:
        """A broad phase is weighed so roughly that a rival within it can seem heavier. Then the guard starts over."""
        hamiltonian = self.model.hamiltonian(theta)
        try:
            refuse_outweighed([self._settled(phase, theta)], hamiltonian, self.rng)
        except Outweighed as error:
            if tries == 1 or not error.rival.layers:
                raise
            chain = new_chain(self.model, error.rival.layers, self.rng)
            for _ in range(4):
                chain.tune(hamiltonian)
                records = chain.run(hamiltonian, 8, phase.tau_int, chain.work + phase.budget.spent)
            if not phase.spans(records).all(axis=1).any():
                raise
            return self._guarded(phase, theta, tries - 1)
        return phase

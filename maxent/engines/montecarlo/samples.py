"""Draws from every phase at one θ, with the phases' weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from maxent.engines.montecarlo.chains.moves import PENALTY
from maxent.engines.montecarlo.chains.settings import PHASES, STEERING
from maxent.engines.montecarlo.log_z import log_partition
from maxent.engines.montecarlo.phase import Phase
from solvers.families.samples import Mixture, Sample


def sampled(
    phases: Sequence[Phase], theta: np.ndarray, rng: np.random.Generator, final: bool, copies: float = 1
) -> Mixture:
    """Draws from each phase at θ; with two, also the ln Z of each."""
    model, hamiltonian, log_z = phases[0].model, phases[0].model.hamiltonian(theta), [(0.0, 0.0)]
    rough = max(STEERING.small_rough_size if model.is_small else STEERING.rough_size, 5 * model.stats.size)
    for phase in phases:
        phase.measure(
            hamiltonian, phase.wanted_size if final and len(phases) == 1 else rough, rough=not final
        )
    if len(phases) > 1:
        log_z = [log_partition(phase, hamiltonian, rng, rough=True) for phase in phases]
        (first, first_error), (second, second_error) = log_z
        close = (
            abs(first - second)
            < PHASES.negligible + 10 * np.hypot(first_error, second_error) + 0.01 * model.capacity
        )
        for index, phase in enumerate(phases if final else ()):
            if close or log_z[index][0] == max(first, second):
                phase.measure(hamiltonian, phase.wanted_size * (1 if model.capacity < 1e5 else 0.4))
            if close:
                log_z[index] = log_partition(phase, hamiltonian, rng)
    samples = [
        Sample(model.statistics(phase.records, theta, rng), *own)
        for phase, own in zip(phases, log_z, strict=True)
    ]
    return Mixture(samples, copies)


@dataclass(frozen=True, eq=False)
class Samples:
    """Settled chains, and their draws at a θ that lies `step` short of the law's own."""

    phases: Sequence[Phase]
    mixture: Mixture
    step: np.ndarray

    @cached_property
    def weights(self) -> np.ndarray:
        return np.array([each.sum() for each in self.mixture.chances(self.step)])

    @cached_property
    def chances(self) -> np.ndarray:
        return np.concatenate(self.mixture.chances(self.step))

    @cached_property
    def rows(self) -> np.ndarray:
        return self.mixture.table().rows

    def column(self, index: int) -> np.ndarray:
        return np.concatenate([phase.records[..., index].ravel() for phase in self.phases])

    def errors(self, transform: np.ndarray) -> np.ndarray:
        """Of the mean of (x, the penalty) @ transform, for one complex."""
        joined = [
            each._replace(statistics=np.dstack([each.statistics, phase.records[..., PENALTY]]))
            for phase, each in zip(self.phases, self.mixture.samples, strict=True)
        ]
        return np.sqrt(Mixture(joined).variance(np.append(self.step, 0), transform))

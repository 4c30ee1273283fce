"""Draws from every phase at one θ, with the phases' weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import logsumexp

from maxent.engines.montecarlo.chains.chain_model import ChainModel
from maxent.engines.montecarlo.chains.moves import COUNT, PENALTY, UPPER
from maxent.engines.montecarlo.chains.settings import PHASES, STEERING
from maxent.engines.montecarlo.draws import PhaseState
from maxent.engines.montecarlo.log_z import log_partition
from maxent.engines.montecarlo.phase import Phase
from maxent.engines.phases import phase_labels
from solvers.families.samples import Mixture, Sample


def sampled(
    phases: Sequence[Phase],
    theta: np.ndarray,
    rng: np.random.Generator,
    final: bool,
    copies: float = 1,
    weigh: bool = False,
) -> Mixture:
    """Draws from each phase at θ; with several, or if asked to `weigh` them, also the ln Z of each."""
    model, hamiltonian, log_z = phases[0].model, phases[0].model.hamiltonian(theta), [(0.0, 0.0)]
    rough = max(STEERING.small_rough_size if model.is_small else STEERING.rough_size, 5 * model.stats.size)
    for phase in phases:
        phase.measure(
            hamiltonian, phase.wanted_size if final and len(phases) == 1 else rough, rough=not final
        )
    if len(phases) > 1 or weigh:
        log_z = [log_partition(phase, theta, rng, rough=True) for phase in phases]
    if len(phases) > 1 and final:
        values, errors = np.transpose(log_z)
        close = (
            values
            > values.max()
            - PHASES.negligible
            - 10 * np.hypot(errors, errors[values.argmax()])
            - 0.01 * model.capacity
        )
        for index in np.flatnonzero(close).tolist():
            phases[index].measure(
                hamiltonian, phases[index].wanted_size * (1 if model.capacity < 1e5 else 0.4)
            )
            if close.sum() > 1:
                log_z[index] = log_partition(phases[index], theta, rng)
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
    model: ChainModel

    @cached_property
    def weights(self) -> np.ndarray:
        return np.array([each.sum() for each in self.mixture.chances(self.step)])

    @cached_property
    def chances(self) -> np.ndarray:
        return np.concatenate(self.mixture.chances(self.step))

    @cached_property
    def rows(self) -> np.ndarray:
        return np.concatenate([each.rows for each in self.mixture.samples])

    @property
    def size(self) -> float:
        """About how many independent draws they are worth."""
        return self.phases[0].wanted_size

    def column(self, index: int) -> np.ndarray:
        return np.concatenate([phase.records[..., index].ravel() for phase in self.phases])

    def errors(self, transform: np.ndarray) -> np.ndarray:
        """Of the mean of (x, the penalty) @ transform, for one complex."""
        samples = self.mixture.samples
        penalties = np.split(self.column(PENALTY), np.cumsum([len(each.rows) for each in samples])[:-1])
        joined = [
            each._replace(statistics=np.dstack([each.statistics, own.reshape(each.statistics.shape[:2])]))
            for own, each in zip(penalties, samples, strict=True)
        ]
        return np.sqrt(Mixture(joined).variance(np.append(self.step, 0), transform))

    def log_z(self, theta: np.ndarray, rng: np.random.Generator) -> tuple[float, float]:
        """At the law's θ, with its error."""
        if self.weights.max() > 1 - PHASES.alone:
            return log_partition(self.phases[int(self.weights.argmax())], theta, rng)
        values, errors = np.transpose(
            [each[1:3] for each in self.mixture.samples]
        )  # all have been integrated
        total = logsumexp(values) + self.mixture.table().log_z_and_mean(self.step)[0]
        reweighting = self.errors(np.append(self.step, 0)[:, None])[0]
        return total, float(np.linalg.norm([*(self.weights * errors), reweighting]))

    @cached_property
    def _motifs(self) -> np.ndarray:
        """For each draw, what its phase is built around, if anything."""
        names = [
            phase.rival.description if phase.rival and phase.is_anchored else "" for phase in self.phases
        ]
        return (
            np.repeat(names, [len(each.rows) for each in self.mixture.samples])
            if any(names)
            else np.zeros(len(self.rows), str)
        )

    @cached_property
    def labels(self) -> np.ndarray:
        """Each draw's phase as the user sees it, sparsest first."""
        keys = self.column(COUNT), self.column(COUNT) + self.column(UPPER)
        return phase_labels(np.unique(self._motifs, return_inverse=True)[1], keys, self.chances, self.rows)

    def descriptions(self) -> list[str]:
        model, found = self.model, []
        lowest = {0: "vertices", 1: "edges", 2: "triangles"}.get(model.lowest, f"{model.lowest}-simplices")
        for label in range(self.labels.max() + 1):
            own = self.chances * (self.labels == label)
            count, upper = (own @ self.column(index) / own.sum() for index in (COUNT, UPPER))
            text = f"about {count:,.0f} of {model.capacity:,} {lowest}"
            first, last = model.lowest + 1, model.dims[-1]
            higher = f"dimension {first}" if first == last else f"dimensions {first} to {last}"
            text += f", {upper:,.0f} simplices of {higher}" * (len(model.dims) > 1)
            if model.per_top is not None and model.per_top.any():
                k = int(abs(model.per_top).argmax())
                filled = own @ (self.rows[:, k] - self.column(k)) / own.sum() / model.per_top[k]
                text += f", and {abs(filled):,.0f} simplices of dimension {model.dims.stop}"
            found.append("; ".join(filter(None, [str(self._motifs[own.argmax()]), text])))
        return found

    def states(self, rng: np.random.Generator) -> list[PhaseState]:
        return [
            PhaseState(
                float(weight),
                phase.window,
                float(phase.draw_tau_int),
                [each.layers() for each in phase.chains],
            )
            for phase, weight in zip(self.phases, self.weights / self.weights.sum(), strict=True)
            if weight > 0
        ]

"""exp(−θ·x) / Z on a space that only chains can reach."""

# mypy takes a cached property, which stands in for a declared attribute, to be read-only.
# mypy: disable-error-code="override"

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any, cast

import numpy as np
from scipy.special import logsumexp

from maxent.engines.interface import Law
from maxent.engines.montecarlo.budget import Budget
from maxent.engines.montecarlo.chains.chain_model import ChainModel
from maxent.engines.montecarlo.chains.moves import COUNT, PENALTY
from maxent.engines.montecarlo.chains.settings import PHASES
from maxent.engines.montecarlo.draws import Drawer, PhaseState
from maxent.engines.montecarlo.guard import refuse_outweighed
from maxent.engines.montecarlo.initial_states import explore, refuse_oversized
from maxent.engines.montecarlo.log_z import log_partition
from maxent.engines.montecarlo.samples import Samples, sampled
from maxent.engines.phases import sampled_phases
from maxent.models.model import Model
from observables.complexes.complex import Complex
from solvers.errors import ConvergenceError

_SELDOM = 30  # draws; a statistic that moved in fewer has no variance to trust


class ChainLaw(Law):
    """Whether its numbers come from running chains or from a file, it draws by starting them again."""

    method = "mcmc"
    seed: int
    states: Sequence[PhaseState]
    """All that draws depend on, besides θ and their seed."""
    log_z_with_error: tuple[float, float]

    @property
    def log_z(self) -> float:
        return self.log_z_with_error[0]

    @cached_property
    def chained(self) -> ChainModel:
        return ChainModel(self.model)

    @cached_property
    def _drawer(self) -> Drawer:
        return Drawer(self.chained, self.theta, self.states)

    def draws(self, count: int, rng: np.random.Generator) -> list[Complex]:
        return self._drawer.thinned(self._drawer.complexes, count, rng)

    def values(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return np.reshape(self._drawer.thinned(self._drawer.values, count, rng), (count, len(self.theta)))

    def is_on_face(self, x: np.ndarray, blur: np.ndarray | float = 0) -> bool:
        """Chains add up changes, so their means are blurred."""
        return super().is_on_face(x, blur + 1e-9 * abs(x))


class SavedChainLaw(ChainLaw):
    mean = mean_error = mean_penalty = error = phases = cast(
        Any, None
    )  # plain values, in place of properties

    def __init__(
        self, model: Model, theta: np.ndarray, seed: int, states: Sequence[PhaseState], **numbers: Any
    ) -> None:
        super().__init__(model, theta)
        self.seed, self.states = seed, states
        for name, value in numbers.items():
            setattr(self, name, value)


class SampledLaw(ChainLaw):
    """Nothing is run until it is needed, and `seed` fixes every estimate.

    A fit passes its `samples`, whose phase weights are far more precise than its θ could imply.
    """

    def __init__(self, model: Model, theta: np.ndarray, seed: int, samples: Samples | None = None) -> None:
        super().__init__(model, theta)
        self.seed = seed
        if samples:
            self.samples, self.chained = samples, samples.phases[0].model

    def _rng(self, purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, purpose])

    @cached_property
    def samples(self) -> Samples:
        model, hamiltonian = self.chained, self.chained.hamiltonian(self.theta)
        refuse_oversized(model, hamiltonian)
        budget = Budget.for_size(10 * model.space.n + sum(map(len, model.base)))
        phases = explore(model, hamiltonian, budget, self._rng(0))
        found = Samples(phases, sampled(phases, self.theta, self._rng(2), final=True), 0 * self.theta)
        try:
            refuse_outweighed(phases, hamiltonian, self._rng(3))
        except ConvergenceError as error:
            raise ConvergenceError(
                f"{error}. A fit with layered=True or taper=True may have no such phase"
            ) from None
        return found

    @cached_property
    def log_z_with_error(self) -> tuple[float, float]:
        weights, mixture = self.samples.weights, self.samples.mixture
        if weights.max() < 1 - PHASES.alone:  # each phase has been integrated already
            total, errors = (
                logsumexp([each.log_z for each in mixture.samples]),
                [each.log_z_error for each in mixture.samples],
            )
            return total + mixture.table().log_z_and_mean(self.samples.step)[0], float(
                np.linalg.norm(weights * errors)
            )
        return log_partition(
            self.samples.phases[int(weights.argmax())], self.chained.hamiltonian(self.theta), self._rng(5)
        )

    @cached_property
    def mean(self) -> np.ndarray:
        return self.samples.chances @ self.samples.rows

    @cached_property
    def mean_penalty(self) -> float:
        return float(self.samples.chances @ self.samples.column(PENALTY))

    @property
    def penalty_error(self) -> float:
        return float(self.samples.errors(np.eye(len(self.theta) + 1)[:, -1:])[0])

    @cached_property
    def error(self) -> dict[str, float]:
        error, energy = self.log_z_with_error[1], self.samples.errors(np.append(self.theta, 1)[:, None])[0]
        return {"log_z": error, "entropy": float(np.hypot(error, energy))}

    @cached_property
    def mean_error(self) -> np.ndarray:
        # What was seen a few times or never may still occur about once in so many draws.
        rows = self.samples.rows
        rare = ((rows != np.median(rows, axis=0)).sum(axis=0) < _SELDOM) & ~self.chained.fixed
        floor = rare * 3 * np.maximum(np.ptp(rows, axis=0), 1) / self.samples.phases[0].wanted_size
        return np.hypot(self.samples.errors(np.eye(len(self.theta) + 1)[:, :-1]), floor)

    @cached_property
    def phases(self) -> tuple[np.ndarray, np.ndarray]:
        return (
            sampled_phases(self.samples.column(COUNT), self.samples.chances, self.samples.rows)
            or super().phases
        )

    @cached_property
    def states(self) -> list[PhaseState]:
        weights = self.samples.weights / self.samples.weights.sum()
        return [
            PhaseState(
                float(weight),
                phase.window,
                float(phase.draw_tau_int),
                [each.layers() for each in phase.chains],
            )
            for phase, weight in zip(self.samples.phases, weights, strict=True)
        ]

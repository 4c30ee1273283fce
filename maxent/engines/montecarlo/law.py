"""exp(−θ·x) / Z on a space that only chains can reach."""

# mypy takes a cached property, which stands in for a declared attribute, to be read-only.
# mypy: disable-error-code="override"

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from maxent import work
from maxent.engines.interface import Law, plain_descriptions
from maxent.engines.montecarlo.budget import Budget, OutOfWork
from maxent.engines.montecarlo.chains.chain_model import ChainModel
from maxent.engines.montecarlo.chains.facet_chain import chain_model
from maxent.engines.montecarlo.chains.moves import PENALTY
from maxent.engines.montecarlo.chains.settings import FLAT, PHASES, STEERING
from maxent.engines.montecarlo.draws import Drawer, PhaseState
from maxent.engines.montecarlo.flat import FlatSampler, WeightedSamples, fullest
from maxent.engines.montecarlo.guard import refuse_outweighed
from maxent.engines.montecarlo.initial_states import explore, refuse_oversized
from maxent.engines.montecarlo.landscape import Landscape
from maxent.engines.montecarlo.log_z import is_mild, log_partition, log_partition_on_facets
from maxent.engines.montecarlo.recomputing import refuse_slow_law
from maxent.engines.montecarlo.restart import Restart
from maxent.engines.montecarlo.samples import Samples, sampled
from maxent.models.model import Model
from observables.complexes.complex import Complex
from observables.errors import TooLargeError
from solvers.errors import ConvergenceError
from solvers.families.family import Family, Moments

_SELDOM = 30  # draws; a statistic that moved in fewer has no variance to trust


class ChainLaw(Law):
    """Whether its numbers come from running chains or from a file, it draws and finds ln Z by starting them again."""

    method = "mcmc"
    states: Sequence[PhaseState]
    """All that draws depend on, besides θ and their seed."""
    restart: Restart | None
    energy_error: float

    def __init__(self, model: Model, theta: np.ndarray, seed: int) -> None:
        super().__init__(model, theta)
        self.seed, self._options = seed, work.options()

    def _resumed(self) -> AbstractContextManager[None]:
        """The options of the call that made the law. Those of the call that needs the chains come first."""
        return work.settings(**self._options | work.options())

    def _rng(self, purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, purpose])

    @property
    def is_deferred(self) -> bool:
        return self.restart is not None and not vars(self).keys() & {"_integral", "log_z_with_error"}

    @property
    def log_z(self) -> float:
        return self.log_z_with_error[0]

    @cached_property
    def log_z_with_error(self) -> tuple[float, float]:
        if isinstance(self._integral, Exception):
            raise self._integral
        return self._integral

    @cached_property
    def _integral(self) -> tuple[float, float] | Exception:
        """A refusal is kept too, since it took as long."""
        try:
            with self._resumed():
                return self._integrated()
        except (ConvergenceError, TooLargeError) as error:
            return error

    def _integrated(self) -> tuple[float, float]:
        model, rng = self.chained, self._rng(5)
        if not model.space.margins and (full := fullest(model)) is not None:
            with suppress(ConvergenceError):
                if is_mild(model, self.theta):
                    return self._along_path(rng)
            return self._flat(full, self.mean).log_z(self.theta, rng)
        return self._along_path(rng)

    def _along_path(self, rng: np.random.Generator) -> tuple[float, float]:
        phase = cast(Restart, self.restart).phase(self.chained, self.theta, self.states[0], rng)
        return (log_partition_on_facets if self.model.space.margins else log_partition)(
            phase, self.theta, rng
        )

    def _flat(self, full: list[np.ndarray], mean: np.ndarray | None = None) -> Samples:
        sampler = FlatSampler(self.chained, full, Budget.for_size(0), self._rng(6), mean=mean)
        sampler.retarget(sampler.sample(self.theta, 1, FLAT.trips[0], False), 0 * self.theta)
        return sampler.sample(self.theta, 1, FLAT.trips[1], True)

    @cached_property
    def error(self) -> dict[str, float]:
        error = self.log_z_with_error[1]
        return {"log_z": error, "entropy": float(np.hypot(error, self.energy_error))}

    @cached_property
    def chained(self) -> ChainModel:
        return chain_model(self.model)

    @cached_property
    def _drawer(self) -> Drawer:
        return Drawer(self.chained, self.theta, self.states)

    def draws(self, count: int, rng: np.random.Generator) -> list[Complex]:
        return [*self._drawer.thinned(self._drawer.complexes, count, rng)]

    def values(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return np.reshape(self._drawer.thinned(self._drawer.values, count, rng), (count, len(self.theta)))

    def is_on_face(self, x: np.ndarray, blur: np.ndarray | float = 0) -> bool:
        """Chains add up changes, so their means are blurred."""
        return super().is_on_face(x, blur + 1e-9 * abs(x))


class SavedChainLaw(ChainLaw):
    # Plain values, in place of properties.
    mean = mean_error = mean_penalty = phases = phase_descriptions = restart = cast(Any, None)

    def __init__(
        self, model: Model, theta: np.ndarray, seed: int, states: Sequence[PhaseState], **numbers: Any
    ) -> None:
        super().__init__(model, theta, seed)
        self.states, self.phase_descriptions = states, plain_descriptions(len(numbers["phases"][0]))
        for name, value in numbers.items():
            setattr(self, name, value)


class SampledLaw(ChainLaw):
    """Nothing is run until it is needed, and `seed` fixes every estimate.

    A fit passes its `samples`, whose phase weights are far more precise than its θ could imply.
    """

    def __init__(self, model: Model, theta: np.ndarray, seed: int, samples: Samples | None = None) -> None:
        super().__init__(model, theta, seed)
        if samples:
            self.samples, self.chained = samples, samples.model

    @cached_property
    def samples(self) -> Samples:
        with self._resumed():
            refuse_slow_law(self.chained, self.theta)
            return self._sampled()

    def _sampled(self) -> Samples:
        model, hamiltonian = self.chained, self.chained.hamiltonian(self.theta)
        refuse_oversized(model, hamiltonian)
        rng, full = self._rng(0), fullest(model)
        budget = Budget.for_size(10 * model.space.n + sum(map(len, model.base)), precision=self.precision)
        try:
            if full is None:
                return Landscape(model, explore(model, hamiltonian, budget, rng), [], budget, rng).explored(
                    self.theta
                )
        except ConvergenceError as error:
            more = (
                "Try a greater effort="
                if isinstance(error, OutOfWork)
                else "A fit with layered=True or taper=True may have no such phase"
            )
            raise ConvergenceError(f"{error}. {more}") from None
        with suppress(ConvergenceError):
            if len(phases := explore(model, hamiltonian, Budget(STEERING.plain_work), rng)) == 1:
                found = Samples(phases, sampled(phases, self.theta, rng, final=True), 0 * self.theta, model)
                refuse_outweighed(phases, hamiltonian, rng)
                if phases[0].draw_tau_int < PHASES.plain_tau_int:
                    return found
        return self._flat(full)

    @cached_property
    def restart(self) -> Restart | None:
        return Restart.of(self.samples)

    def _integrated(self) -> tuple[float, float]:
        if isinstance(self.samples, WeightedSamples):
            return self.samples.log_z(self.theta, self._rng(5))
        return super()._integrated()

    def _along_path(self, rng: np.random.Generator) -> tuple[float, float]:
        return super()._along_path(rng) if self.restart else self.samples.log_z(self.theta, rng)

    @cached_property
    def mean(self) -> np.ndarray:
        return self.samples.chances @ self.samples.rows

    @cached_property
    def _table(self) -> Family:
        return self.samples.mixture.table()

    def moments(self, step: np.ndarray) -> Moments:
        return self._table.moments(self.samples.step + step)

    def reaches(self, step: np.ndarray) -> bool:
        return self.samples.mixture.can_reach(self.samples.step + step)

    def moved(self, step: np.ndarray) -> SampledLaw:
        samples = replace(self.samples, step=self.samples.step + step)
        return SampledLaw(self.model, self.theta + step, self.seed, samples)

    def mean_variance(self, transform: np.ndarray) -> np.ndarray:
        return self.samples.errors(np.pad(transform, [(0, 1), (0, 0)])) ** 2

    @cached_property
    def mean_penalty(self) -> float:
        return float(self.samples.chances @ self.samples.column(PENALTY))

    @property
    def penalty_error(self) -> float:
        return float(self.samples.errors(np.eye(len(self.theta) + 1)[:, -1:])[0])

    @cached_property
    def energy_error(self) -> float:
        energy = self.samples.errors(np.append(self.theta, 1)[:, None])[0]
        return float(np.linalg.norm([energy, *(self._unseen * self.theta)]))

    @cached_property
    def mean_error(self) -> np.ndarray:
        return np.hypot(self.samples.errors(np.eye(len(self.theta) + 1)[:, :-1]), self._unseen)

    @cached_property
    def _unseen(self) -> np.ndarray:
        """An error in each mean: what was seen a few times or never may still occur about once in so many draws."""
        rows = self.samples.rows
        rare = ((rows != np.median(rows, axis=0)).sum(axis=0) < _SELDOM) & ~self.chained.fixed
        return rare * 3 * np.maximum(np.ptp(rows, axis=0), 1) / self.samples.size

    @cached_property
    def phases(self) -> tuple[np.ndarray, np.ndarray]:
        members = self.samples.chances * (
            self.samples.labels == np.arange(self.samples.labels.max() + 1)[:, None]
        )
        return members.sum(axis=1), members @ self.samples.rows / members.sum(axis=1, keepdims=True)

    @property
    def phase_descriptions(self) -> list[str]:
        return self.samples.descriptions()

    @cached_property
    def states(self) -> list[PhaseState]:
        return self.samples.states(self._rng(7))

"""exp(−θ·x) / Z on a space that only chains can reach."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple, TypeVar

import numpy as np
from scipy.special import logsumexp

from maxent.engine import Face
from maxent.law import Law
from maxent.laws import law_for
from maxent.montecarlo.chain import Chain
from maxent.montecarlo.guard import refuse_outweighed
from maxent.montecarlo.integration import log_partition
from maxent.montecarlo.moves import COUNT, PENALTY
from maxent.montecarlo.phase import LEAST_EFFECTIVE, Budget, Phase, branched, each_chain
from maxent.montecarlo.starts import explore, refuse_oversized
from maxent.montecarlo.system import System
from maxent.phases import sampled_phases
from maxent.space import Space
from maxent.taper import Taper
from observables.complex import Complex
from observables.errors import TooLargeError
from observables.model import Model
from solvers.errors import ConvergenceError
from solvers.sampling import Mixture, Sample

T = TypeVar("T")

NEGLIGIBLE = 40.0
"""A phase this many nats lighter than another moves no mean."""
_ALONE = 1e-6


def wanted_size(phase: Phase) -> float:
    """The effective sample size to aim for: more where it is cheap, as in small spaces, whose tails are heavy."""
    system = phase.system
    least, most = (400, 400) if not system.compiled else (3000, 8000) if system.is_small else (500, 2000)
    cost = phase.memory * phase.sweep_work
    return np.clip(4e6 / cost, np.clip(1e8 / cost, LEAST_EFFECTIVE, least), most)


def tolerance(phase: Phase) -> float:
    """The error to aim for in ln Z."""
    return max(0.01, 0.004 * phase.count**0.5)


def effort(phase: Phase) -> float:
    """What ln Z may cost: a little more than the phase's sample does."""
    return min(
        max(1.5 * wanted_size(phase) * phase.memory * phase.chains[0].sweep, 3e6, 2e4 * phase.count),
        phase.budget.limit / 10,
    )


def sampled(
    phases: Sequence[Phase], theta: np.ndarray, rng: np.random.Generator, final: bool, copies: float = 1
) -> Mixture:
    """Draws from each phase at θ; with two, also the ln Z of each."""
    system = phases[0].system
    tilt, rough = system.tilt(theta), max(200 if system.is_small else 40, 5 * system.model.size)
    log_z = [(0.0, 0.0)]
    for phase in phases:
        phase.measure(tilt, wanted_size(phase) if final and len(phases) == 1 else rough, rough=not final)
    if len(phases) > 1:
        log_z = [log_partition(phase, tilt, rng, None) for phase in phases]
        (first, first_error), (second, second_error) = log_z
        close = (
            abs(first - second) < NEGLIGIBLE + 10 * np.hypot(first_error, second_error) + 0.01 * system.most
        )
        for index, phase in enumerate(phases if final else ()):
            if close or log_z[index][0] == max(first, second):
                phase.measure(tilt, wanted_size(phase) * (1 if system.most < 1e5 else 0.4))
            if close:
                log_z[index] = log_partition(phase, tilt, rng, tolerance(phase), effort(phase))
    samples = [
        Sample(system.statistics(phase.records, theta, rng), *own)
        for phase, own in zip(phases, log_z, strict=True)
    ]
    return Mixture(samples, copies)


@dataclass(frozen=True, eq=False)
class Evidence:
    """Settled chains, and their draws at a θ that lies `step` short of the law's own."""

    phases: Sequence[Phase]
    mixture: Mixture
    step: np.ndarray

    @cached_property
    def chances(self) -> list[np.ndarray]:
        return self.mixture.chances(self.step)

    @property
    def weights(self) -> np.ndarray:
        return np.array([each.sum() for each in self.chances])

    @property
    def major(self) -> Phase:
        return self.phases[int(self.weights.argmax())]

    def column(self, index: int) -> np.ndarray:
        return np.concatenate([phase.records[..., index].ravel() for phase in self.phases])


class Start(NamedTuple):
    """One phase: its weight, its window, its autocorrelation time, and the complexes that its chains reached."""

    weight: float
    window: tuple[int, int]
    memory: float
    states: list[list[np.ndarray]]


class ChainLaw(Law):
    """Nothing is run until it is needed, and `seed` fixes every estimate.

    A fit passes its `evidence`, whose phase weights are far more precise than its θ could imply.
    """

    STORED = ("own_mean", "mean_penalty", "error", "phases", "_log_z", "_own_errors")
    """What a saved fit holds in place of the evidence, besides `starts`."""

    method = "Monte Carlo"

    def __init__(
        self,
        space: Space,
        model: Model,
        theta: np.ndarray,
        face: Face = (),
        taper: Taper | None = None,
        seed: int = 0,
        evidence: Evidence | None = None,
    ) -> None:
        super().__init__(space, model, theta, face, taper)
        self.seed, self.system = (
            seed,
            evidence.phases[0].system if evidence else System(space, model, taper, face),
        )
        if evidence:
            self.evidence = evidence

    def _rng(self, purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, purpose])

    @cached_property
    def evidence(self) -> Evidence:
        refuse_oversized(self.system, self.system.tilt(self.theta))
        budget = Budget.for_size(10 * self.space.n + sum(map(len, self.system.base)))
        phases = explore(self.system, self.system.tilt(self.theta), budget, self._rng(0))
        found = Evidence(phases, sampled(phases, self.theta, self._rng(2), final=True), 0 * self.theta)
        try:
            refuse_outweighed(phases, self.system.tilt(self.theta), self._rng(3))
        except ConvergenceError as error:
            raise ConvergenceError(
                f"{error}. A fit with layered=True or taper=True may have no such phase"
            ) from None
        return found

    @cached_property
    def _log_z(self) -> tuple[float, float]:
        evidence = self.evidence
        phase, weights, samples = evidence.major, evidence.weights, evidence.mixture.samples
        if weights.max() < 1 - _ALONE:  # each phase has been integrated already
            table, errors = evidence.mixture.table(), [sample.log_z_error for sample in samples]
            total = logsumexp([sample.log_z for sample in samples])
            return total + table.log_z_and_mean(evidence.step)[0], float(np.linalg.norm(weights * errors))
        return log_partition(
            phase, self.system.tilt(self.theta), self._rng(5), tolerance(phase), effort(phase)
        )

    @property
    def log_z(self) -> float:
        return self._log_z[0]

    @cached_property
    def own_mean(self) -> np.ndarray:
        return np.concatenate(self.evidence.chances) @ self.evidence.mixture.table().rows

    @cached_property
    def mean_penalty(self) -> float:
        return float(np.concatenate(self.evidence.chances) @ self.evidence.column(PENALTY))

    @property
    def penalty_error(self) -> float:
        phases, samples = self.evidence.phases, self.evidence.mixture.samples
        joined = [
            each._replace(statistics=np.dstack([each.statistics, phase.records[..., PENALTY]]))
            for phase, each in zip(phases, samples, strict=True)
        ]
        last = np.eye(self.model.size + 1)[:, -1:]
        return float(np.sqrt(Mixture(joined).variance(np.append(self.evidence.step, 0), last)[0]))

    def _error_of(self, transform: np.ndarray) -> np.ndarray:
        return np.sqrt(self.evidence.mixture.variance(self.evidence.step, transform))

    @cached_property
    def error(self) -> dict[str, float]:
        energy = self._error_of(self.theta[:, None])[0]
        return {
            "log_z": self._log_z[1],
            "entropy": float(np.linalg.norm([self._log_z[1], energy, self.penalty_error])),
        }

    def is_on_face(self, x: np.ndarray, blur: np.ndarray | float = 0) -> bool:
        """Chains add up changes, so their means are blurred."""
        return super().is_on_face(x, blur + 1e-9 * abs(x))

    def exact_mean(self, query: Model) -> np.ndarray:
        raise TooLargeError("this ensemble is known only through its chains")

    def estimated_mean(self, query: Model) -> tuple[np.ndarray, np.ndarray]:
        if (columns := self.own_columns(query)) is None:
            return super().estimated_mean(query)
        return self.own_mean[columns], self._own_errors[columns]

    @cached_property
    def _own_errors(self) -> np.ndarray:
        # What was seen a few times or never may still occur about once in so many draws.
        rows = self.evidence.mixture.table().rows
        rare = (rows != np.median(rows, axis=0)).sum(axis=0) < 30
        floor = (
            rare
            * ~self.system.fixed
            * 3
            * np.maximum(np.ptp(rows, axis=0), 1)
            / wanted_size(self.evidence.phases[0])
        )
        return np.hypot(self._error_of(np.eye(self.model.size)), floor)

    @cached_property
    def phases(self) -> tuple[np.ndarray, np.ndarray]:
        evidence = self.evidence
        found = sampled_phases(
            evidence.column(COUNT), np.concatenate(evidence.chances), evidence.mixture.table().rows
        )
        return found or super().phases

    @cached_property
    def starts(self) -> list[Start]:
        """All that draws depend on, besides θ and their seed."""
        weights = self.evidence.weights / self.evidence.weights.sum()
        return [
            Start(
                float(weight),
                phase.window,
                float(phase.draw_memory),
                [chain.layers() for chain in phase.chains],
            )
            for phase, weight in zip(self.evidence.phases, weights, strict=True)
        ]

    @cached_property
    def _ready(self) -> list[list[Chain]]:
        tilt, rng = self.system.tilt(self.theta), np.random.default_rng(0)
        ready = [[self.system.chain(layers, rng) for layers in start.states] for start in self.starts]
        for start, chains in zip(self.starts, ready, strict=True):
            for chain in chains:
                chain.window = start.window
                chain.run(tilt, 1, 1)
                chain.tune(tilt)
        return ready

    def drawing_by(self, method: str | None) -> Law:
        if method == "exact":
            return law_for(self.space, self.model, self.theta, self.face, self.taper, method)
        return self if method == "mcmc" else super().drawing_by(method)

    def _own_draws(self, count: int, rng: np.random.Generator) -> list[Complex]:
        def complexes(chain: Chain, times: int, sweeps: float, own: np.random.Generator) -> list[Complex]:
            system, tilt, drawn = self.system, self.system.tilt(self.theta), []
            for _ in range(times):
                chain.run(tilt, 1, sweeps)
                drawn.append(system.complex(system.symmetry.shuffled(chain.layers(), own), self.theta, own))
            return drawn

        return self._thinned(complexes, count, rng)

    def quick_values(self, query: Model, count: int, rng: np.random.Generator) -> np.ndarray | None:
        if (columns := self.own_columns(query)) is None:
            return None

        def values(chain: Chain, times: int, sweeps: float, own: np.random.Generator) -> list[np.ndarray]:
            return list(
                self.system.statistics(
                    chain.run(self.system.tilt(self.theta), times, sweeps), self.theta, own
                )
            )

        return np.reshape(self._thinned(values, count, rng), (count, self.model.size))[:, columns]

    def _thinned(
        self,
        take: Callable[[Chain, int, float, np.random.Generator], list[T]],
        count: int,
        rng: np.random.Generator,
    ) -> list[T]:
        """Choose each draw's phase by its weight, then take draws several autocorrelation times apart."""
        drawn: list[T] = []
        totals = rng.multinomial(count, [start.weight for start in self.starts])
        for start, ready, total in zip(self.starts, self._ready, totals, strict=True):
            shares = [len(part) for part in np.array_split(range(total), len(ready)) if len(part)]
            chains = [branched(ready[i], rng) for i in rng.permutation(len(ready))[: len(shares)]]
            sweeps = max(3 * start.memory, 4, 500 / ready[0].sweep)
            task = partial(self._take_share, take, shares, sweeps, rng.spawn(len(shares)))
            for part in each_chain(task, chains, total * sweeps * ready[0].sweep / len(ready)):
                drawn += part
        return [drawn[i] for i in rng.permutation(count)]

    def _take_share(
        self,
        take: Callable[..., list[T]],
        shares: list[int],
        sweeps: float,
        generators: list[np.random.Generator],
        index: int,
        chain: Chain,
    ) -> list[T]:
        return take(chain, shares[index], sweeps, generators[index])

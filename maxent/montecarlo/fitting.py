"""Monte Carlo maximum likelihood, with the two-phase mixture where there is one."""

from __future__ import annotations

import itertools
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from maxent.montecarlo.boundary import Hull
from maxent.montecarlo.chain import EVERYWHERE, Chain
from maxent.montecarlo.guard import refuse_outweighed
from maxent.montecarlo.law import NEGLIGIBLE, ChainLaw, Evidence, sampled
from maxent.montecarlo.moves import COUNT
from maxent.montecarlo.phase import Budget, Escaped, Phase, branched
from maxent.montecarlo.start import first_theta, independent_theta
from maxent.montecarlo.starts import (
    dense_start,
    explore,
    parted,
    visits_complete,
    warmed,
    windows,
)
from maxent.montecarlo.system import System
from maxent.phases import OTHER_MODELS
from maxent.problem import Problem
from observables.errors import TooLargeError
from solvers.errors import ConvergenceError
from solvers.sampling import Mixture, SampledSolution, solve_by_sampling
from solvers.stochastic import solve_by_averaging

_MANY = 30  # with more parameters than this, a sample's covariance is too rough for Newton's method
_PROMPT = 4  # rounds of sampling; a fit that takes more may be running off to a side of the hull


@dataclass
class _Sampler:
    """The chains of one space during a fit. They start near the target, and are cross-examined at the end."""

    system: System
    copies: float
    count: int
    """About how many simplices the target has in the lowest free dimension."""
    phases: list[Phase]
    rng: np.random.Generator
    settled: bool = False
    explored: bool = False
    coexisting: bool = False

    def draw(self, theta: np.ndarray, final: bool) -> Mixture:
        system, tilt = self.system, self.system.tilt(theta)
        if final and not self.explored:
            near = self.phases[0]
            self.phases = explore(system, tilt, near.budget, self.rng, near.chains[0])
            self.phases[0].memory = max(self.phases[0].memory, near.memory)
            self.coexisting = system.is_small and len(self.phases) > 1
        elif self.coexisting or not (self.settled or system.is_small):
            for phase in self.phases:
                phase.settle(tilt)
        mixture = sampled(self.phases, theta, self.rng, final, self.copies)
        self.settled, self.explored = True, final or len(self.phases) > 1
        if self.coexisting:
            self._move_cut()
        elif not system.is_small and (
            _is_far(system, self.phases[mixture.log_weights.argmax()].count, self.count)
            or np.sort([-np.inf, *mixture.log_weights])[-2] > -NEGLIGIBLE
        ):
            raise Escaped
        return mixture

    def advance(self, theta: np.ndarray) -> np.ndarray:
        """The statistics over the next few sweeps of the chains that are near the target."""
        phase = min(self.phases, key=lambda each: abs(each.count - self.count) if len(self.phases) > 1 else 0)
        records = phase.run(self.system.tilt(theta), 4, max(1, 2e5 / phase.chains[0].sweep / 8), tune=True)
        return self.copies * self.system.statistics(records, theta, self.rng).mean(axis=(0, 1))

    def _move_cut(self) -> None:
        """Keep the cut midway between the phases, unless one of them leans on it."""
        sparse, dense = (phase.records[..., COUNT] for phase in self.phases)
        cut = int((sparse.mean() + dense.mean()) / 2)
        if sparse.max() < min(cut, self.phases[0].window[1]) and dense.min() > max(
            cut, self.phases[1].window[0]
        ):
            for phase, window in zip(self.phases, windows(cut), strict=True):
                phase.confine(window)


def fit_by_chains(
    problem: Problem, solver: Any, rng: np.random.Generator
) -> tuple[SampledSolution, list[ChainLaw]]:
    try:
        return _fit(problem, solver, rng)
    except (ConvergenceError, TooLargeError) as error:
        others = (
            "Try layered=True, a larger τ, or gw_s_star in place of a count of triangles"
            if problem.taper
            else OTHER_MODELS
        )
        advice = "" if "layered=True" in str(error) else f". {others}"
        raise type(error)(f"the model could not be fitted by Monte Carlo: {error}{advice}") from None


class _OnSide(Exception):  # noqa: N818
    """The target has been found to lie on one more side of the hull."""


def _fit(problem: Problem, solver: Any, rng: np.random.Generator) -> tuple[SampledSolution, list[ChainLaw]]:
    groups = problem.groups
    centres = [
        np.mean([group.model.value(c) for c in group.observed], axis=0)
        if len(groups) > 1
        else problem.target / group.copies
        for group in groups
    ]
    hull = Hull(
        [System(group.space, group.model, problem.taper) for group in groups], problem.copies, centres, rng
    )
    while True:
        with suppress(_OnSide):
            return _fit_on_face(problem, hull, solver, rng)


def _fit_on_face(
    problem: Problem, hull: Hull, solver: Any, rng: np.random.Generator
) -> tuple[SampledSolution, list[ChainLaw]]:
    groups, target, names, copies = problem.groups, problem.target, list(problem.model.names), problem.copies
    systems = [System(group.space, group.model, problem.taper, hull.face) for group in groups]
    starts = [
        first_theta(system, centre, group.observed, rng)
        for system, centre, group in zip(systems, hull.centres, groups, strict=True)
    ]
    theta = starts[int(np.argmax([system.most for system in systems]))][0]
    budget = Budget.for_size(sum(len(rows) for _, layers, _ in starts for rows in layers))
    if all(each.is_small and each.compiled for each in systems):
        budget.limit *= 2  # their moves cost half as much
    elif len(target) > _MANY:
        budget.limit *= 3  # the slowest of many statistics sets the pace

    samplers = [
        _near(system, times, layers, budget, rng)
        for system, times, (_, layers, _) in zip(systems, copies, starts, strict=True)
    ]

    def states() -> list[list[np.ndarray]]:
        return [each.phases[0].chains[0].layers() for each in samplers]

    rounds = itertools.count()

    def draw(theta: np.ndarray, final: bool) -> list[Mixture]:
        mixtures = [sampler.draw(theta, final) for sampler in samplers]
        if hull.is_on_side(mixtures, theta, states, next(rounds) >= _PROMPT):
            raise _OnSide
        return mixtures

    sampler, system = samplers[0], systems[0]
    solvable = len(samplers) == 1 and visits_complete(system) and not system.is_small
    try:
        if solvable and system.model.linear and _far_phase_lasts(system, theta, sampler.count, budget, rng):
            raise Escaped
        if len(samplers) == 1 and len(target) > _MANY and not system.is_small:
            found = solve_by_averaging(
                sampler.advance,
                lambda theta: draw(theta, True)[0],
                target,
                theta,
                starts[0][2] / copies[0],
                names,
            )
        else:
            found = solve_by_sampling(draw, target, theta, names, solver)
    except Escaped:
        if not solvable:
            raise ConvergenceError(_runaway(samplers)) from None
        theta, sampler.phases = _coexistence(system, theta, target / copies[0], sampler.count, budget, rng)
        sampler.explored = sampler.coexisting = True
        found = solve_by_sampling(draw, target, theta, names, solver)
    dependent = tuple((k, relation) for k, relation in found.solution.dependent if not system.fixed[k])
    solution = replace(found.solution, sides=tuple(hull.sides), face=hull.face, dependent=dependent)
    laws = []
    for sampler, mixture in zip(samplers, found.mixtures, strict=True):
        system, evidence = sampler.system, Evidence(sampler.phases, mixture, found.step)
        laws.append(
            ChainLaw(
                system.space,
                system.model,
                solution.finite_theta,
                hull.face,
                problem.taper,
                int(rng.integers(2**63)),
                evidence,
            )
        )
        refuse_outweighed(sampler.phases, system.tilt(solution.finite_theta - found.step), rng)
    return replace(found, solution=solution), laws


def _near(
    system: System, copies: int, layers: list[np.ndarray], budget: Budget, rng: np.random.Generator
) -> _Sampler:
    """Two chains near the target, which give up if they stray far from it."""
    count, chain = system.count(layers), system.chain(layers, rng)
    phase = Phase(system, [chain, branched(chain, rng)], budget)
    if not system.is_small:
        reach = 0.35 * system.most + 10
        phase.confine(
            (int(max(count / 5 - 30, count - reach)), int(min(4 * count + 80, count + reach))), fence=True
        )
    return _Sampler(system, copies, count, [phase], rng)


def _is_far(system: System, reached: float, count: int) -> bool:
    return abs(reached - count) > 0.25 * system.most


def _runaway(samplers: list[_Sampler]) -> str:
    sampler = max(samplers, key=lambda each: each.system.most)
    system = sampler.system
    ends = " and ".join(
        f"{system.count(chain.layers()):,}" for phase in sampler.phases for chain in phase.chains
    )
    why = (
        "the complexes are pooled over several spaces"
        if len(samplers) > 1
        else "the complete complex is too large to visit"
    )
    return (
        f"chains that began with {sampler.count:,} simplices of dimension {system.lowest} ran away, to {ends} when "
        f"they were stopped. The model has two phases, and their mixture cannot be solved because {why}"
    )


def _ends(
    system: System, theta: np.ndarray, count: int, budget: Budget, rng: np.random.Generator
) -> tuple[list[Chain], list[int]]:
    """Chains from the sparse and the dense end after a short run, with their counts."""
    tilt = system.tilt(theta)
    phase = Phase(
        system,
        [system.chain(system.random_layers(0, rng), rng), dense_start(system, tilt, count, rng)],
        budget,
    )
    if (
        count < 0.2 * system.most
    ):  # only the dense end can be far, and the sparse one must not fill a large space
        phase.chains[0].window = (EVERYWHERE[0], 2 * count + 20)
    else:
        phase.chains[0] = warmed(system, system.random_layers(0, rng), tilt, rng)
    phase.chains[1].window = (
        min(count, system.count(phase.chains[1].layers())) if count < 0.2 * system.most else EVERYWHERE[0],
        EVERYWHERE[1],
    )
    return phase.chains, phase.run(tilt, 24, 1, tune=True)[:, -1, COUNT].astype(int).tolist()


def _far_phase_lasts(
    system: System, theta: np.ndarray, count: int, budget: Budget, rng: np.random.Generator
) -> bool:
    return any(_is_far(system, end, count) for end in _ends(system, theta, count, budget, rng)[1])


def _coexistence(
    system: System,
    theta: np.ndarray,
    target: np.ndarray,
    count: int,
    budget: Budget,
    rng: np.random.Generator,
) -> tuple[np.ndarray, list[Phase]]:
    """A θ at which both phases last: the couplings are weakened until the far one only just holds."""
    plain, upper = independent_theta([system], [1], target), system.upper_counts

    def weakened(strength: float) -> np.ndarray:
        return np.where(upper, theta - np.log(strength) * upper, plain + strength * (theta - plain))

    weak, strong = 1e-6, 2.0
    while strong / weak > 1.08:
        middle = np.sqrt(weak * strong)
        weak, strong = (
            (weak, middle)
            if _far_phase_lasts(system, weakened(middle), count, budget, rng)
            else (middle, strong)
        )
    theta = weakened(1.1 * strong)
    chains, (low, high) = _ends(system, theta, count, budget, rng)
    if high - low < 0.15 * system.most:  # near the critical point; a cut is valid wherever it falls
        chains = [system.chain(system.random_layers(density, rng), rng) for density in (0, 1)]
        low, high = count, system.most if count < 0.4 * system.most else count
    return theta, parted(system, chains, (low + high) // 2, system.tilt(theta), budget, rng)

"""Monte Carlo maximum likelihood: one phase if that serves, and else a flat histogram or a mixture of phases."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

import solvers
from maxent import work
from maxent.engines.interface import Solved
from maxent.engines.montecarlo.advice import advice
from maxent.engines.montecarlo.boundary import Hull
from maxent.engines.montecarlo.budget import Budget, OutOfWork
from maxent.engines.montecarlo.chains.chain_model import ChainModel
from maxent.engines.montecarlo.chains.moves import PENALTY
from maxent.engines.montecarlo.chains.parallel import branched
from maxent.engines.montecarlo.chains.sampler import new_chain, random_layers
from maxent.engines.montecarlo.chains.settings import EFFORT, FLAT, PHASES, STEERING
from maxent.engines.montecarlo.convergence import Convergence
from maxent.engines.montecarlo.flat import FlatSampler, fullest, solve_by_reweighting, walk_length
from maxent.engines.montecarlo.guard import Outweighed, refuse_outweighed
from maxent.engines.montecarlo.initial_states import (
    explore,
)
from maxent.engines.montecarlo.initial_theta import first_theta
from maxent.engines.montecarlo.landscape import Landscape, bounded_theta, solve_mixture
from maxent.engines.montecarlo.law import SampledLaw
from maxent.engines.montecarlo.phase import Escaped, Phase
from maxent.engines.montecarlo.samples import Samples, sampled
from maxent.engines.montecarlo.solved import SolvedByChains
from maxent.models.problem import Problem
from observables.errors import TooLargeError
from solvers.errors import ConvergenceError, InfeasibleError
from solvers.families.samples import Mixture, Sample
from solvers.geometry.hull import dependencies
from solvers.newton import inverse
from solvers.sampling import RULES, NewtonSteps, SampledSolution, Stalled, Steps, solve_by_sampling
from solvers.stochastic import AveragingSteps


@dataclass
class _Run:
    """The chains of one space during a fit. They start near the target, and are cross-examined at the end."""

    model: ChainModel
    copies: float
    count: int
    """About how many simplices the target has in the lowest free dimension."""
    phases: list[Phase]
    rng: np.random.Generator
    settled: bool = False
    explored: bool = False
    trail: list[np.ndarray] = field(default_factory=list)
    """The records of `advance`, where sweeps are so dear that they are only one apart."""

    def draw(self, theta: np.ndarray, final: bool) -> Mixture:
        model, hamiltonian, near = self.model, self.model.hamiltonian(theta), self.phases[0]
        if self.trail:  # the size of a sample follows from its cost, and so from the chains' pace
            seen = Convergence(np.concatenate(self.trail[len(self.trail) // 2 :], axis=1))
            near.tau_int, self.trail = max(near.tau_int, seen.total / seen.size(strict=False)), []
        if final and not self.explored:
            self.phases = explore(model, hamiltonian, near.budget, self.rng, near.chains[0])
            self.phases[0].tau_int = max(self.phases[0].tau_int, near.tau_int)
            if len(self.phases) > 1 and len(theta) <= STEERING.many:
                raise Escaped
        elif not (self.settled or model.is_small):
            near.settle(hamiltonian)
        mixture = sampled(self.phases, theta, self.rng, final, self.copies)
        self.settled, self.explored = True, final or len(self.phases) > 1
        reached = self.phases[mixture.log_weights.argmax()].count
        is_far = abs(reached - self.count) > PHASES.far * model.capacity and not model.is_small
        if is_far or np.sort([-np.inf, *mixture.log_weights])[-2] > -PHASES.negligible:
            raise Escaped
        return mixture

    def advance(self, theta: np.ndarray) -> np.ndarray:
        """The statistics over the next few sweeps of the chains that are near the target."""
        phase = min(self.phases, key=lambda each: abs(each.count - self.count) if len(self.phases) > 1 else 0)
        sweeps = max(1, 2e5 / phase.chains[0].sweep / 8)
        records = phase.run(self.model.hamiltonian(theta), 4, sweeps, tune=True)
        if sweeps == 1 and not self.settled:
            self.trail.append(records)
        return self.copies * self.model.statistics(records, theta, self.rng).mean(axis=(0, 1))


def solve_by_chains(problem: Problem, solver: Any, rng: np.random.Generator) -> Solved:
    try:
        hull = Hull.of(problem, rng)
        return hull.solved(lambda: _fit_on_face(problem, hull, solver, rng))
    except (ConvergenceError, TooLargeError) as error:
        kind = TooLargeError if isinstance(error, TooLargeError) else ConvergenceError
        if kind is TooLargeError and any(c.dim > 5 for group in problem.groups for c in group.observed):
            hint = ". To keep large facets whole, pass space=Space.configuration(c)"
        else:
            hint = advice(problem, isinstance(error, OutOfWork))
        raise kind(f"the model could not be fitted by Monte Carlo: {error}{hint}") from None


def _fit_on_face(problem: Problem, hull: Hull, solver: Any, rng: np.random.Generator) -> Solved:
    fit = _Fit(problem, hull, solver, rng)
    found, samples = fit.solved()
    found, samples = fit.with_stiff_components(found, samples)
    solution = hull.marked(found.solution)
    laws = [
        SampledLaw(each.model.source, solution.finite_theta, int(rng.integers(2**63)), each)
        for each in samples
    ]
    return SolvedByChains(solution, laws, f"Monte Carlo; solver: {solution.solver}", found, problem.copies)


class _Fit:
    """The search for θ on one face."""

    def __init__(self, problem: Problem, hull: Hull, solver: Any, rng: np.random.Generator) -> None:
        self.problem, self.hull, self.solver, self.rng = problem, hull, solver, rng
        self.models = [ChainModel(each.on(hull.face)) for each in problem.models]
        work.status("Finding a first θ")
        first = int(np.argmax([model.capacity for model in self.models]))
        self.theta, layers, self.response = first_theta(
            self.models[first],
            hull.centres[first],
            problem.groups[first].observed,
            rng,
            problem.holding,
            problem.start,
        )
        self.states = [
            layers
            if place == first
            else random_layers(model, 0, rng)
            if model.is_small
            else model.layers_of(observed[0])
            for place, (model, (_, observed)) in enumerate(zip(self.models, problem.groups, strict=True))
        ]
        self.budget = Budget.for_size(
            sum(len(rows) for layers in self.states for rows in layers), len(self.models)
        )
        if all((each.is_small and each.compiled) or fullest(each) for each in self.models):
            self.budget.limit *= EFFORT.small_factor
        elif len(problem.target) > STEERING.many:
            self.budget.limit *= EFFORT.many_factor
        self.runs: list[_Run] = []

    def examine(self, mixtures: Sequence[Mixture], theta: np.ndarray, slow: bool) -> None:
        def states() -> list[list[np.ndarray]]:
            return [each.phases[0].chains[0].layers() for each in self.runs] or self.states

        self.hull.examine(mixtures, theta, states, slow)

    def solved(self) -> tuple[SampledSolution, Sequence[Samples]]:
        problem, full = (
            self.problem,
            [layers for each in self.models if (layers := fullest(each)) is not None],
        )
        if len(full) < len(self.models):
            return self._in_phases()
        rare = any((problem.target > 0) & (problem.target < STEERING.rare * sum(problem.copies)))
        with suppress(Escaped, ConvergenceError):
            if rare:
                raise Escaped
            found, samples = self._in_one_phase(
                Budget(STEERING.plain_work * len(full)), STEERING.plain_rounds
            )
            if all(each.phases[0].draw_tau_int < PHASES.plain_tau_int for each in samples):
                return found, samples
        self.runs = []
        samplers = [
            FlatSampler(model, layers, self.budget, self.rng, rare, centre)
            for model, layers, centre in zip(self.models, full, self.hull.centres, strict=True)
        ]
        theta = self.theta
        if max(map(walk_length, self.models, full)) > FLAT.short:
            theta = bounded_theta(
                [
                    Landscape(model, [], layers, self.budget, self.rng)
                    for model, layers in zip(self.models, self.states, strict=True)
                ],
                problem,
                theta,
            )
        return solve_by_reweighting(samplers, problem, theta, self.solver, self.examine)

    def _in_phases(self) -> tuple[SampledSolution, Sequence[Samples]]:
        theta, settled, stall = self.theta, False, None
        try:
            return self._in_one_phase(self.budget, RULES.rounds)
        except Outweighed as found:
            if found.rival.layers is None or len(theta) > STEERING.many:
                raise
            theta, settled = self.last_theta, True
        except Escaped:
            if len(theta) > STEERING.many:
                raise ConvergenceError("chains that began near the targets ran away from them") from None
        except Stalled as error:  # the targets may lie between this phase and one that no chain has met
            if len(theta) > STEERING.many:
                raise
            stall = error
        landscapes = [
            Landscape(run.model, run.phases if settled else [], layers, self.budget, self.rng)
            for run, layers in zip(self.runs, self.states, strict=True)
        ]
        self.runs = []
        counts_sets = all(
            each.weights or (each.change and each.change.inner) for each in self.problem.model.stats.by_term
        )
        for each in landscapes if not (settled or counts_sets) else ():
            each.follow_typical(theta)  # bounds are loose for other terms, and would lead θ astray
        try:
            return solve_mixture(landscapes, self.problem, theta, self.solver, self.examine)
        except ConvergenceError as error:
            raise stall or error from None

    def _in_one_phase(self, budget: Budget, rounds: int) -> tuple[SampledSolution, list[Samples]]:
        problem, done = self.problem, itertools.count()
        target, names = problem.target, list(problem.model.stats.names)
        self.runs = runs = [
            _near(model, times, layers, budget, self.rng)
            for model, times, layers in zip(self.models, problem.copies, self.states, strict=True)
        ]

        def draw(theta: np.ndarray, final: bool) -> list[Mixture]:
            work.status("Sampling at the answer" if final else "Stepping θ")
            self.last_theta, mixtures = theta, [run.draw(theta, final) for run in runs]
            self.examine(mixtures, theta, next(done) >= STEERING.prompt_rounds)
            return mixtures

        steps: Steps = NewtonSteps(target, names, self.solver, problem.holding)
        steps.most_rounds = rounds
        if len(runs) == 1 and len(target) > STEERING.many and not runs[0].model.is_small:
            steps = AveragingSteps(
                target, names, runs[0].advance, self.response / problem.copies[0], problem.holding
            )
        found = solve_by_sampling(draw, self.theta, steps)
        for run in runs:
            refuse_outweighed(run.phases, run.model.hamiltonian(self.last_theta), self.rng)
        return found, [
            Samples(run.phases, mixture, found.step, run.model)
            for run, mixture in zip(runs, found.mixtures, strict=True)
        ]

    def with_stiff_components(
        self, found: SampledSolution, samples: Sequence[Samples]
    ) -> tuple[SampledSolution, Sequence[Samples]]:
        """A stiff taper can hold a statistic still in every draw. Its θ then comes from a softer taper, reweighted."""
        own, problem, theta = samples[0], self.problem, found.solution.finite_theta
        model, stiff = own.model, own.model.hamiltonian(theta)
        held = any(
            relation.direction @ problem.model.curvature
            for k, relation in found.solution.dependent
            if not model.fixed[k]
        )
        if (
            not held
            or problem.holding.mask.any()
            or stiff.softening == 1
            or len(states := own.states(self.rng)) != 1
        ):
            return found, samples
        phase = Phase(
            model, [new_chain(model, each, self.rng) for each in states[0].complexes[:4]], self.budget
        )
        # The balance between the nearest other values, which settles θ, is the same for any stiffer taper.
        felt, aim = min(1 / stiff.softening, STEERING.stiffest), problem.target / problem.copies[0]
        for _ in range(STEERING.prompt_rounds):
            soft = model.hamiltonian(
                theta, problem.model.taper and problem.model.taper.scaled(stiff.softening)
            )
            phase.settle(soft)
            records = phase.measure(soft, phase.wanted_size)
            sample = Sample(
                model.statistics(records, theta, self.rng) - aim,
                log_weights=(1 - felt) * records[..., PENALTY],
            )
            if len(dependencies(table := Mixture([sample]).table())) >= len(found.solution.dependent):
                return found, samples  # the relations are the space's own, and not the taper's
            try:
                solution = solvers.solve(table, 0 * aim, names=problem.model.stats.names)
            except InfeasibleError:
                raise ConvergenceError(
                    "the taper is so stiff that draws do not surround the targets"
                ) from None
            theta = theta + solution.finite_theta
        variances = (
            Mixture([sample._replace(log_weights=(1 - 1 / stiff.softening) * records[..., PENALTY])])
            .table()
            .moments(solution.finite_theta)
            .covariance
        )
        steered = SampledSolution(
            replace(solution, finite_theta=theta, mean=problem.target),
            [Mixture([sample])],
            solution.finite_theta,
        )
        covariance = inverse(problem.copies[0] * variances[np.ix_(solution.free, solution.free)])
        step = theta - found.solution.finite_theta + found.step
        return replace(
            steered,
            solution=replace(steered.solution, theta_covariance=covariance),
            response=solution.theta_covariance,
        ), [replace(own, step=step)]


def _near(
    model: ChainModel, copies: int, layers: list[np.ndarray], budget: Budget, rng: np.random.Generator
) -> _Run:
    """Two chains near the target, which give up if they stray far from it."""
    count, chain = model.count(layers), new_chain(model, layers, rng)
    phase = Phase(model, [chain, branched(chain, rng)], budget)
    if not model.is_small:
        reach = 0.35 * model.capacity + 10
        phase.confine(
            (int(max(count / 5 - 30, count - reach)), int(min(4 * count + 80, count + reach))), strict=True
        )
    phase.most_upper = 3 * sum(map(len, layers[model.lowest + 1 :])) + 100
    return _Run(model, copies, count, [phase], rng)

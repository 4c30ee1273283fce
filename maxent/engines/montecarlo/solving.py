"""Monte Carlo maximum likelihood, with the two-phase mixture where there is one."""

from __future__ import annotations

import itertools
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from maxent.engines.interface import Solved
from maxent.engines.montecarlo.boundary import Hull
from maxent.engines.montecarlo.budget import Budget
from maxent.engines.montecarlo.chains.chain import EVERYWHERE, Chain
from maxent.engines.montecarlo.chains.chain_model import ChainModel
from maxent.engines.montecarlo.chains.moves import COUNT
from maxent.engines.montecarlo.chains.parallel import branched
from maxent.engines.montecarlo.chains.sampler import new_chain, random_layers
from maxent.engines.montecarlo.chains.settings import EFFORT, PHASES, STEERING
from maxent.engines.montecarlo.guard import refuse_outweighed
from maxent.engines.montecarlo.initial_states import (
    dense_start,
    explore,
    parted,
    visits_complete,
    warmed,
    windows,
)
from maxent.engines.montecarlo.initial_theta import first_theta, independent_theta
from maxent.engines.montecarlo.law import SampledLaw
from maxent.engines.montecarlo.phase import Escaped, Phase
from maxent.engines.montecarlo.samples import Samples, sampled
from maxent.engines.montecarlo.solved import SolvedByChains
from maxent.engines.phases import OTHER_MODELS
from maxent.models.problem import Problem
from observables.errors import TooLargeError
from solvers.errors import ConvergenceError
from solvers.families.samples import Mixture
from solvers.sampling import NewtonSteps, Steps, solve_by_sampling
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
    coexisting: bool = False

    def draw(self, theta: np.ndarray, final: bool) -> Mixture:
        model, hamiltonian = self.model, self.model.hamiltonian(theta)
        if final and not self.explored:
            near = self.phases[0]
            self.phases = explore(model, hamiltonian, near.budget, self.rng, near.chains[0])
            self.phases[0].tau_int = max(self.phases[0].tau_int, near.tau_int)
            self.coexisting = model.is_small and len(self.phases) > 1
        elif self.coexisting or not (self.settled or model.is_small):
            for phase in self.phases:
                phase.settle(hamiltonian)
        mixture = sampled(self.phases, theta, self.rng, final, self.copies)
        self.settled, self.explored = True, final or len(self.phases) > 1
        if self.coexisting:
            self._move_cut()
        elif not model.is_small and (
            _is_far(model, self.phases[mixture.log_weights.argmax()].count, self.count)
            or np.sort([-np.inf, *mixture.log_weights])[-2] > -PHASES.negligible
        ):
            raise Escaped
        return mixture

    def advance(self, theta: np.ndarray) -> np.ndarray:
        """The statistics over the next few sweeps of the chains that are near the target."""
        phase = min(self.phases, key=lambda each: abs(each.count - self.count) if len(self.phases) > 1 else 0)
        records = phase.run(
            self.model.hamiltonian(theta), 4, max(1, 2e5 / phase.chains[0].sweep / 8), tune=True
        )
        return self.copies * self.model.statistics(records, theta, self.rng).mean(axis=(0, 1))

    def _move_cut(self) -> None:
        """Keep the cut midway between the phases, unless one of them leans on it."""
        sparse, dense = (phase.records[..., COUNT] for phase in self.phases)
        cut = int((sparse.mean() + dense.mean()) / 2)
        if sparse.max() < min(cut, self.phases[0].window[1]) and dense.min() > max(
            cut, self.phases[1].window[0]
        ):
            for phase, window in zip(self.phases, windows(cut), strict=True):
                phase.confine(window)


def solve_by_chains(problem: Problem, solver: Any, rng: np.random.Generator) -> Solved:
    try:
        return _fit(problem, solver, rng)
    except (ConvergenceError, TooLargeError) as error:
        others = (
            "Try layered=True, a larger τ, or gw_s_star in place of a count of triangles"
            if not problem.model.is_linear
            else OTHER_MODELS
        )
        advice = "" if "layered=True" in str(error) else f". {others}"
        raise type(error)(f"the model could not be fitted by Monte Carlo: {error}{advice}") from None


class _OnSide(Exception):  # noqa: N818
    """The target has been found to lie on one more side of the hull."""


def _fit(problem: Problem, solver: Any, rng: np.random.Generator) -> Solved:
    groups = problem.groups
    centres = [
        np.mean([group.model.stats.value(c) for c in group.observed], axis=0)
        if len(groups) > 1
        else problem.target / group.copies
        for group in groups
    ]
    hull = Hull([*map(ChainModel, problem.models)], problem.copies, centres, rng)
    while True:
        with suppress(_OnSide):
            return _fit_on_face(problem, hull, solver, rng)


def _fit_on_face(problem: Problem, hull: Hull, solver: Any, rng: np.random.Generator) -> Solved:
    groups, target, names, copies = (
        problem.groups,
        problem.target,
        list(problem.model.stats.names),
        problem.copies,
    )
    models = [ChainModel(group.model.on(hull.face)) for group in groups]
    starts = [
        first_theta(model, centre, group.observed, rng)
        for model, centre, group in zip(models, hull.centres, groups, strict=True)
    ]
    theta = starts[int(np.argmax([model.capacity for model in models]))][0]
    budget = Budget.for_size(sum(len(rows) for _, layers, _ in starts for rows in layers))
    if all(each.is_small and each.compiled for each in models):
        budget.limit *= EFFORT.small_factor
    elif len(target) > STEERING.many:
        budget.limit *= EFFORT.many_factor

    runs = [
        _near(model, times, layers, budget, rng)
        for model, times, (_, layers, _) in zip(models, copies, starts, strict=True)
    ]

    def states() -> list[list[np.ndarray]]:
        return [each.phases[0].chains[0].layers() for each in runs]

    rounds = itertools.count()

    def draw(theta: np.ndarray, final: bool) -> list[Mixture]:
        mixtures = [run.draw(theta, final) for run in runs]
        if hull.is_on_side(mixtures, theta, states, next(rounds) >= STEERING.prompt_rounds):
            raise _OnSide
        return mixtures

    run, model = runs[0], models[0]
    solvable = len(runs) == 1 and visits_complete(model) and not model.is_small
    try:
        if solvable and model.stats.linear and _far_phase_lasts(model, theta, run.count, budget, rng):
            raise Escaped
        steps: Steps = NewtonSteps(target, names, solver)
        if len(runs) == 1 and len(target) > STEERING.many and not model.is_small:
            steps = AveragingSteps(target, names, run.advance, starts[0][2] / copies[0])
        found = solve_by_sampling(draw, theta, steps)
    except Escaped:
        if not solvable:
            raise ConvergenceError(_runaway(runs)) from None
        theta, run.phases = _coexistence(model, theta, target / copies[0], run.count, budget, rng)
        run.explored = run.coexisting = True
        found = solve_by_sampling(draw, theta, NewtonSteps(target, names, solver))
    dependent = tuple((k, relation) for k, relation in found.solution.dependent if not model.fixed[k])
    solution = replace(found.solution, sides=tuple(hull.sides), face=hull.face, dependent=dependent)
    laws = []
    for run, mixture in zip(runs, found.mixtures, strict=True):
        samples = Samples(run.phases, mixture, found.step)
        laws.append(SampledLaw(run.model.source, solution.finite_theta, int(rng.integers(2**63)), samples))
        refuse_outweighed(run.phases, run.model.hamiltonian(solution.finite_theta - found.step), rng)
    return SolvedByChains(solution, laws, f"Monte Carlo; solver: {solution.solver}", found)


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
    return _Run(model, copies, count, [phase], rng)


def _is_far(model: ChainModel, reached: float, count: int) -> bool:
    return abs(reached - count) > PHASES.far * model.capacity


def _runaway(runs: list[_Run]) -> str:
    run = max(runs, key=lambda each: each.model.capacity)
    model = run.model
    ends = " and ".join(f"{model.count(chain.layers()):,}" for phase in run.phases for chain in phase.chains)
    why = (
        "the complexes are pooled over several spaces"
        if len(runs) > 1
        else "the complete complex is too large to visit"
    )
    return (
        f"chains that began with {run.count:,} simplices of dimension {model.lowest} ran away, to {ends} when "
        f"they were stopped. The model has two phases, and their mixture cannot be solved because {why}"
    )


def _ends(
    model: ChainModel, theta: np.ndarray, count: int, budget: Budget, rng: np.random.Generator
) -> tuple[list[Chain], list[int]]:
    """Chains from the sparse and the dense end after a short run, with their counts."""
    hamiltonian = model.hamiltonian(theta)
    phase = Phase(
        model,
        [new_chain(model, random_layers(model, 0, rng), rng), dense_start(model, hamiltonian, count, rng)],
        budget,
    )
    if (
        count < 0.2 * model.capacity
    ):  # only the dense end can be far, and the sparse one must not fill a large space
        phase.chains[0].window = (EVERYWHERE[0], 2 * count + 20)
    else:
        phase.chains[0] = warmed(model, random_layers(model, 0, rng), hamiltonian, rng)
    phase.chains[1].window = (
        min(count, model.count(phase.chains[1].layers())) if count < 0.2 * model.capacity else EVERYWHERE[0],
        EVERYWHERE[1],
    )
    return phase.chains, phase.run(hamiltonian, 24, 1, tune=True)[:, -1, COUNT].astype(int).tolist()


def _far_phase_lasts(
    model: ChainModel, theta: np.ndarray, count: int, budget: Budget, rng: np.random.Generator
) -> bool:
    return any(_is_far(model, end, count) for end in _ends(model, theta, count, budget, rng)[1])


def _coexistence(
    model: ChainModel,
    theta: np.ndarray,
    target: np.ndarray,
    count: int,
    budget: Budget,
    rng: np.random.Generator,
) -> tuple[np.ndarray, list[Phase]]:
    """A θ at which both phases last: the couplings are weakened until the far one only just holds."""
    plain, upper = independent_theta([model], [1], target), model.upper_counts

    def weakened(strength: float) -> np.ndarray:
        return np.where(upper, theta - np.log(strength) * upper, plain + strength * (theta - plain))

    weak, strong = 1e-6, 2.0
    while strong / weak > 1.08:
        middle = np.sqrt(weak * strong)
        weak, strong = (
            (weak, middle)
            if _far_phase_lasts(model, weakened(middle), count, budget, rng)
            else (middle, strong)
        )
    theta = weakened(1.1 * strong)
    chains, (low, high) = _ends(model, theta, count, budget, rng)
    if high - low < 0.15 * model.capacity:  # near the critical point; a cut is valid wherever it falls
        chains = [new_chain(model, random_layers(model, density, rng), rng) for density in (0, 1)]
        low, high = count, model.capacity if count < 0.4 * model.capacity else count
    return theta, parted(model, chains, (low + high) // 2, model.hamiltonian(theta), budget, rng)

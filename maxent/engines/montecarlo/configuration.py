"""Laws and fits on a configuration space. Its phases are not solved as a mixture: chains that part are refused."""

# mypy takes a cached property, which stands in for a declared attribute, to be read-only.
# mypy: disable-error-code="override"

from __future__ import annotations

from functools import cached_property, partial
from itertools import count
from typing import Any

import numpy as np

from maxent import work
from maxent.engines.interface import Solved
from maxent.engines.montecarlo.boundary import Hull
from maxent.engines.montecarlo.budget import Budget, OutOfWork
from maxent.engines.montecarlo.chains.chain import Chain
from maxent.engines.montecarlo.chains.chain_model import INFINITE
from maxent.engines.montecarlo.chains.facet_chain import FacetChain, FacetModel
from maxent.engines.montecarlo.chains.hamiltonian import Hamiltonian
from maxent.engines.montecarlo.chains.moves import COUNT, SHAPE
from maxent.engines.montecarlo.chains.parallel import branched, each_chain
from maxent.engines.montecarlo.chains.settings import EXCHANGES, STEERING, STOPPING
from maxent.engines.montecarlo.law import SampledLaw
from maxent.engines.montecarlo.phase import Phase
from maxent.engines.montecarlo.samples import Samples, sampled
from maxent.engines.montecarlo.solved import SolvedByChains
from maxent.models.problem import Problem
from maxent.models.taper import Taper
from observables.errors import InputError
from solvers.errors import ConvergenceError
from solvers.families.samples import Mixture, Sample
from solvers.sampling import NewtonSteps, Stalled, solve_by_sampling
from solvers.stochastic import approximate


class ConfigurationLaw(SampledLaw):
    chained: FacetModel

    @cached_property
    def samples(self) -> Samples:
        with self._resumed():
            model, rng = self.chained, self._rng(0)
            chain, hamiltonian = FacetChain(model, model.margins.layers, rng), model.hamiltonian(self.theta)
            phase = Phase(model, [chain, branched(chain, rng)], _budget(model))
            if self._is_uniform:  # only the spacing of draws has to be learnt
                phase.settle(hamiltonian)
                size = np.clip(
                    STOPPING.cheap_work / phase.sweep_work, EXCHANGES.least_size, STOPPING.sizes[1]
                )
                phase.measure(hamiltonian, size, rough=not model.top)
                mixture = Mixture([Sample(model.statistics(phase.records, self.theta, rng))])
            else:
                _join_rivals(phase, hamiltonian, rng)
                mixture = sampled([phase], self.theta, rng, final=True)
            if not np.ptp(phase.records[..., SHAPE]):
                _require_choice(model, rng)
            return Samples([phase], mixture, 0 * self.theta, model)

    @property
    def _is_uniform(self) -> bool:
        return not (self.theta.any() or self.model.face or self.model.taper)

    def _integrated(self) -> tuple[float, float]:
        if self._is_uniform:
            return float(np.log(self.chained.margins.known_size or 1)), 0.0
        return super()._integrated()


def _budget(model: FacetModel) -> Budget:
    return Budget(EXCHANGES.effort * Budget.for_size(model.margins.degrees.sum()).limit)


def _require_choice(model: FacetModel, rng: np.random.Generator) -> None:
    """For chains that have not moved."""
    chain = FacetChain(model, model.margins.layers, rng)
    start = model.seen(chain.layers())
    for _ in range(32):
        chain.run(Hamiltonian(np.zeros(model.stats.size)), 1, 4)
        if model.seen(chain.layers()) != start:
            return
    if model.margins.known_size != 1:
        raise InputError(
            "no exchange of vertices between these facets gives another complex, so the space seems to have one member"
        )


def _join_rivals(phase: Phase, hamiltonian: Hamiltonian, rng: np.random.Generator) -> None:
    """Add a chain that comes from the uniform law, and one from a colder law than this. They must all agree."""

    normal = phase.model.normal

    def arrive(index: int, chain: Chain) -> None:
        for factor in EXCHANGES.ways[index]:
            taper = hamiltonian.taper and hamiltonian.taper.scaled(min(factor, 1))
            push = INFINITE if factor >= 1 else EXCHANGES.face_cost * factor**2
            way = Hamiltonian(factor * (hamiltonian.theta - INFINITE * normal) + push * normal, taper)
            chain.run(way, 1, EXCHANGES.stage_sweeps, chain.work + phase.budget.limit / 200)
            chain.tune(way)

    work.status("Starting chains from other complexes")
    rivals = [branched(phase.chains[0], rng) for _ in EXCHANGES.ways]
    each_chain(arrive, rivals, EXCHANGES.stage_sweeps * 4 * phase.sweep_work)
    phase.chains += rivals
    _settle(phase, hamiltonian)


def _settle(phase: Phase, hamiltonian: Hamiltonian) -> None:
    whole, phase.budget = phase.budget, Budget(phase.budget.limit * EXCHANGES.settling_share)
    try:
        phase.settle(hamiltonian)
    except OutOfWork:
        x = phase.records[:, phase.records.shape[1] // 2 :, :COUNT]
        k = np.argmax(np.ptp(x.mean(axis=1), axis=0) / (x.std(axis=1).mean(axis=0) + 1e-9))
        ends = ", ".join(f"{each:,.6g}" for each in x[..., k].mean(axis=1).round(1))
        raise ConvergenceError(
            f"chains on these facets stay apart, with {phase.model.stats.names[k]} near {ends}: the model has several "
            "phases, or mixes too slowly"
        ) from None
    finally:
        whole.spent, phase.budget = whole.spent + phase.budget.spent, whole


def solve_on_facets(problem: Problem, solver: Any, rng: np.random.Generator) -> Solved:
    try:
        hull = Hull.of(problem, rng)
        return hull.solved(lambda: _solved(problem, hull, solver, rng))
    except ConvergenceError as error:
        edge = ". The targets may lie on the edge of what these facets allow" * isinstance(error, Stalled)
        taper = (
            "a larger τ, as taper={term: τ}"
            if problem.model.taper
            else "taper=True (which constrains the spread too)"
        )
        raise ConvergenceError(
            f"the model could not be fitted by Monte Carlo: {error}{edge}. Try {taper}, or effort={4 * work.effort():g}"
        ) from None


def _solved(problem: Problem, hull: Hull, solver: Any, rng: np.random.Generator) -> Solved:
    names, copies, rounds = list(problem.model.stats.names), problem.copies, count()
    chains = [
        FacetChain(model, group.observed[0].facet_layers() if group.observed else model.margins.layers, rng)
        for group in problem.groups
        if (model := FacetModel(group.model.on(hull.face)))
    ]
    uniform = [_uniform_values(chain, rng) for chain in chains]
    work.status("Finding a first θ")
    theta = _first_theta(chains, problem, np.dot(copies, [each.var(axis=0) for each in uniform]))
    phases = [Phase(chain.form, [chain, branched(chain, rng)], _budget(chain.form)) for chain in chains]

    def draw(theta: np.ndarray, final: bool) -> list[Mixture]:
        for phase in phases:
            # In a large space the first θ is near, and the rivals' burn-in doubles as the first sample.
            if len(phase.chains) == 2 and (final or not phase.model.is_small):
                _join_rivals(phase, phase.model.hamiltonian(theta), rng)
            elif not phase.records.size:
                _settle(phase, phase.model.hamiltonian(theta))
        work.status("Sampling at the answer" if final else "Stepping θ")
        mixtures = [
            sampled([phase], theta, rng, final, times) for phase, times in zip(phases, copies, strict=True)
        ]
        is_slow = next(rounds) >= STEERING.prompt_rounds
        hull.examine(mixtures, theta, lambda: [each.chains[0].layers() for each in phases], is_slow)
        return mixtures

    steps = NewtonSteps(problem.target, names, solver, problem.holding)
    steps.most_rounds = EXCHANGES.rounds
    found = solve_by_sampling(draw, theta, steps)
    solution = hull.marked(found.solution)
    laws = []
    for phase, mixture in zip(phases, found.mixtures, strict=True):
        laws.append(
            law := ConfigurationLaw(phase.model.source, solution.finite_theta, int(rng.integers(2**63)))
        )
        law.samples = Samples([phase], mixture, found.step, phase.model)
    return SolvedByChains(solution, laws, f"Monte Carlo; solver: {solution.solver}", found, copies)


def _uniform_values(start: FacetChain, rng: np.random.Generator) -> np.ndarray:
    chain, nothing = branched(start, rng), Hamiltonian(np.zeros(len(start.x)))
    chain.stride = int(chain.sweep)  # type: ignore[attr-defined]
    records = chain.run(nothing, 2000 if start.form.is_small and start.form.compiled else 48, 1)[8:]
    if not np.ptp(records[:, SHAPE]):
        _require_choice(start.form, rng)
    return records[:, :COUNT]


def _first_theta(chains: list[FacetChain], problem: Problem, variances: np.ndarray) -> np.ndarray:
    """Tapers hold the chains near the target meanwhile, and their pull moves θ."""
    free = ~(chains[0].form.fixed | problem.holding.mask) & (variances > 1e-12 * problem.target**2)
    if all(chain.form.is_small for chain in chains):
        return problem.holding.applied(np.zeros(len(free)))
    own = problem.model.curvature / sum(problem.copies)
    stiffness = np.maximum(
        own, free * EXCHANGES.escort / np.maximum(variances, EXCHANGES.escort / EXCHANGES.stiffest)
    )
    centres = (
        [chain.x.copy() for chain in chains] if len(chains) > 1 else [problem.target / problem.copies[0]]
    )

    def advance(length: int, theta: np.ndarray) -> np.ndarray:
        work.status()
        means = []
        for chain, centre in zip(chains, centres, strict=True):
            hamiltonian = chain.form.hamiltonian(theta, Taper(stiffness * sum(problem.copies), centre))
            chain.tune(hamiltonian)
            means.append(
                chain.run(hamiltonian, 4, length * max(0.5, 500 / chain.sweep))[:, :COUNT].mean(axis=0)
            )
        return np.dot(problem.copies, means)

    theta = problem.holding.applied(np.zeros(len(free)) if problem.start is None else problem.start)
    for doubling in range(EXCHANGES.doublings):
        response = np.diag(2 * stiffness * free)
        before, theta = (
            theta,
            approximate(
                partial(advance, 2**doubling), problem.target, theta, response, EXCHANGES.first_rounds, 0.6
            ),
        )
        if doubling and (theta - before) ** 2 @ variances < EXCHANGES.first_distance**2:
            break
    return theta

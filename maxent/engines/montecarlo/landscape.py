"""Any number of phases in one space. Rivals stand in for those that no chain has sampled yet."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import combinations, pairwise
from typing import Any

import numpy as np

from maxent import work
from maxent.engines.montecarlo.budget import Budget
from maxent.engines.montecarlo.chains.chain import EVERYWHERE
from maxent.engines.montecarlo.chains.chain_model import INFINITE, ChainModel
from maxent.engines.montecarlo.chains.moves import COUNT
from maxent.engines.montecarlo.chains.parallel import branched
from maxent.engines.montecarlo.chains.sampler import chain_at_count, new_chain
from maxent.engines.montecarlo.chains.settings import PHASES, RIVALS, STEERING
from maxent.engines.montecarlo.guard import Outweighed, is_beside, refuse_outweighed
from maxent.engines.montecarlo.initial_states import visits_complete
from maxent.engines.montecarlo.phase import Apart, Phase
from maxent.engines.montecarlo.rivals import Rival, Rivals
from maxent.engines.montecarlo.samples import Samples, sampled
from maxent.models.problem import Problem
from solvers.blend import Blend, Bound, blended_step
from solvers.errors import ConvergenceError
from solvers.families.samples import Mixture
from solvers.sampling import RULES, SampledSolution, last_step


class Landscape:
    def __init__(
        self,
        model: ChainModel,
        phases: Sequence[Phase],
        typical: list[np.ndarray],
        budget: Budget,
        rng: np.random.Generator,
    ) -> None:
        self.model, self.phases, self.typical, self.budget, self.rng = (
            model,
            list(phases),
            typical,
            budget,
            rng,
        )
        self.bounds: list[tuple[Bound, Rival]] = []
        """Lower bounds on ln Z that hold at every θ, each with a complex that attains it."""
        self.uncut: list[Phase] = []
        """Those that share the window below them, since it is not their count that sets them apart."""

    def follow_typical(self, theta: np.ndarray) -> None:
        """Begin with the phase that a complex near the targets falls into, unless it empties."""
        self.add(
            Rival("a complex near the targets", self.model.value(self.typical), 0, 0, 0, self.typical), theta
        )
        self.phases = [each for each in self.phases if each.records[:, -1, COUNT].any()]

    def add(self, rival: Rival, theta: np.ndarray) -> bool:
        """Give the rival chains of its own, unless they join a phase that is known."""
        if (rival := rival.build() if rival.build else rival).layers is None:
            raise ConvergenceError(
                f"the chains are only metastable: {rival.description} has weight, and is too large to visit"
            )
        if len(self.phases) >= PHASES.most:
            raise ConvergenceError(
                f"the model has over {PHASES.most} phases, the last of them {rival.description}"
            )
        model, hamiltonian = self.model, self.model.hamiltonian(theta)
        work.status(f"Following {rival.description}")
        chain, count = new_chain(model, rival.layers, self.rng), model.count(rival.layers)
        phase = Phase(model, [chain, branched(chain, self.rng)], self.budget, rival=rival)
        below = max((each.count for each in self.phases if each.count <= count), default=-np.inf)
        above = min((each.count for each in self.phases if each.count >= count), default=np.inf)
        if (
            min(count - below, above - count) > PHASES.cut * model.capacity
        ):  # a cut is valid wherever it falls
            phase.confine(
                (int(max((count + below) / 2, -2)) + 1, int(min((count + above) / 2, EVERYWHERE[1])))
            )
        else:
            phase.confine(next((each.window for each in self.phases if count <= each.window[1]), EVERYWHERE))
        try:
            phase.settle(hamiltonian, may_part=True)
        except Apart:  # it lay on a ridge; what is on the other side has rivals of its own
            phase.chains[1] = branched(phase.chains[0], self.rng)
            phase.settle(hamiltonian)
        if any(_is_same(each, phase) for each in self.phases):
            return False
        self.phases.append(phase)
        self._cut(theta)
        return True

    def _cut(self, theta: np.ndarray) -> None:
        """Part the lowest dimension's counts among the phases. Those whose counts overlap share a window."""
        self.phases.sort(key=lambda each: each.count)
        cuts = []
        for low, high in pairwise(self.phases):
            if high in self.uncut or (
                high.count - low.count < PHASES.cut * self.model.capacity
                and high.count < PHASES.cut_ratio * low.count + 20
            ):
                continue
            top, bottom = (low.model.count(each.layers()) for each in (low.chains[0], high.chains[0]))
            top, bottom = max(low.records[..., COUNT].max(), top), min(high.records[..., COUNT].min(), bottom)
            middle = (low.count + high.count) // 2
            if top < bottom and not top < middle < bottom and top <= low.window[1] < bottom:
                middle = low.window[1]  # one of them leans on the cut, which must not run from it
            elif top >= bottom and high.window[0] > low.window[0]:
                middle, top, bottom = high.window[0] - 1, high.window[0] - 1, high.window[0]
            cuts += [int(np.clip(middle, top, bottom - 1))] * bool(top < bottom)
        last = (
            EVERYWHERE[1]
            if visits_complete(self.model)
            else int(PHASES.denser * self.phases[-1].count + 1000)
        )
        for phase in self.phases:
            window = (
                max((cut + 1 for cut in cuts if cut < phase.count), default=-1),
                min((cut for cut in cuts if cut >= phase.count), default=last),
            )
            phase.confine(window)
            for i, chain in enumerate(phase.chains):
                if not window[0] <= self.model.count(chain.layers()) <= window[1]:
                    phase.chains[i] = chain_at_count(self.model, int(np.clip(phase.count, *window)), self.rng)
            phase.confine(window)

    def sample(self, theta: np.ndarray, final: bool, copies: float = 1) -> Mixture:
        hamiltonian = self.model.hamiltonian(theta)
        work.status(f"Sampling {len(self.phases)} phases" if len(self.phases) > 1 else "Sampling")
        for phase in self.phases:
            phase.settle(hamiltonian)
        self._merged()
        self._cut(theta)
        mixture = sampled(self.phases, theta, self.rng, final, copies, weigh=True)
        return (
            self.sample(theta, final, copies) if self._merged() or self._reopened(mixture, theta) else mixture
        )

    def _merged(self) -> bool:
        """Phases whose chains have met are one, and must not be counted twice."""
        for first, second in combinations(self.phases, 2):
            if _is_same(first, second):
                first.chains[-1] = second.chains[0]
                self.phases.remove(second)
                return self._merged() or True
        return False

    def _reopened(self, mixture: Mixture, theta: np.ndarray) -> bool:
        """Lift a cut across which the probability jumps: the phase beyond it keeps to only a part of its window."""
        for cut in sorted({each.window[1] for each in self.phases})[:-1]:
            below, above = _at_edge(self.phases, mixture, cut), _at_edge(self.phases, mixture, cut + 1)
            if max(below[0] - above[1], above[0] - below[1]) > PHASES.jump:
                self.uncut += [each for each in self.phases if each.window[0] == cut + 1]
                self._cut(theta)
                return True
        return False

    def drop(self, weights: np.ndarray, mixture: Mixture, theta: np.ndarray) -> None:
        """Keep only a bound for each phase of no weight."""
        for phase, weight, sample in zip([*self.phases], weights, mixture.samples, strict=True):
            if weight < np.exp(-2 * PHASES.negligible) and len(self.phases) > 1:
                self.phases.remove(phase)
                mean, layers = sample.rows.mean(axis=0), phase.chains[0].layers()
                rival = Rival(
                    f"a phase with about {phase.count:,.0f} simplices",
                    phase.records[0, -1, :COUNT],
                    0,
                    0,
                    0,
                    layers,
                )
                rival = replace(phase.rival, layers=layers) if phase.rival else rival
                self.bounds.append((Bound(sample.log_z + theta @ mean - 3 * sample.log_z_error, mean), rival))

    def look(self, theta: np.ndarray, level: float, known: float) -> float:
        """Add the bounds of the rivals at θ on a face, and return the best. `known` is ln Z so far."""
        model, hamiltonian, best = self.model, self.model.hamiltonian(theta), -np.inf
        typical = self.phases[0].chains[0].layers() if self.phases else self.typical
        for rival in Rivals(
            model, hamiltonian, typical, 0, RIVALS.sizes[0], self.rng, known - INFINITE * level
        ).peaks():
            if abs(rival.x @ model.normal - level) < 1e-6 and not rival.planted:
                mean, log_weight = model.mean_of(rival.x, theta), rival.log_weight + INFINITE * level
                self.bounds.append((Bound(log_weight + theta @ mean, mean), rival))
                best = max(best, log_weight * 1.0 if not self._covers(rival) else -np.inf)
        return best

    def _covers(self, rival: Rival) -> bool:
        return any(is_beside(phase, rival) for phase in self.phases)

    def open_bounds(self) -> list[tuple[Bound, Rival]]:
        """Those that do not just repeat a phase."""
        return [each for each in self.bounds if not self._covers(each[1])]

    def guarded(self, theta: np.ndarray) -> bool:
        """Whether the phases are all that matter at θ; if not, one has been added."""
        try:
            refuse_outweighed(self.phases, self.model.hamiltonian(theta), self.rng)
        except Outweighed as found:
            if found.rival.layers is None or not self.add(found.rival, theta):
                raise
            return False
        return True

    def explored(self, theta: np.ndarray) -> Samples:
        """Every phase that matters at a given θ."""
        while True:
            mixture = sampled(self.phases, theta, self.rng, final=True)
            if self._merged() or self._reopened(mixture, theta):
                self.sample(theta, final=False)
            elif self.guarded(theta):
                return Samples(self.phases, mixture, 0 * theta, self.model)


def _at_edge(phases: Sequence[Phase], mixture: Mixture, count: int) -> np.ndarray:
    """The least and the greatest log-weight that the samples allow one count to have."""
    found = []
    for phase, sample in zip(phases, mixture.samples, strict=True):
        if phase.window[0] <= count <= phase.window[1]:
            share, doubt = (phase.records[..., COUNT] == count).mean(), 3 * sample.log_z_error
            least = np.log(share) - doubt if share else -np.inf
            found.append(sample.log_z + np.array([least, np.log(share + PHASES.unseen) + doubt]))
    return np.logaddexp.reduce(found)


def _is_same(first: Phase, second: Phase) -> bool:
    return first.window == second.window and bool(
        first.spans(second.records.reshape(-1, second.records.shape[-1])).all(axis=1).any()
    )


def solve_mixture(
    landscapes: Sequence[Landscape],
    problem: Problem,
    theta: np.ndarray,
    solver: Any,
    examine: Callable[..., None],
) -> tuple[SampledSolution, list[Samples]]:
    """Step θ by the phases, each taken as normal, and by the bounds; give chains to any bound that then has weight."""
    target, names, final = problem.target, list(problem.model.stats.names), False
    share = STEERING.share
    for done in range(STEERING.mixture_rounds):
        mixtures = [
            each.sample(theta, final, copies) if each.phases else Mixture([], copies)
            for each, copies in zip(landscapes, problem.copies, strict=True)
        ]
        step, reach, wanted, weights = _step(landscapes, mixtures, theta, problem, share)
        if is_sampled := all(each.samples for each in mixtures):
            examine(mixtures, theta, False)
        if (
            final
            and not wanted
            and reach < 1
            and (found := last_step(theta, mixtures, target, names, solver, problem.holding))
        ):
            if all([each.guarded(theta) for each in landscapes]):  # noqa: C419 (every space is checked)
                return found, [
                    Samples(each.phases, mixture, found.step, each.model)
                    for each, mixture in zip(landscapes, mixtures, strict=True)
                ]
            final = False
            continue
        if final and not wanted and reach < 1:
            share /= 4  # the phases alone cannot meet the targets, so a light rival matters
        for landscape, mixture, own in zip(landscapes, mixtures, weights, strict=True):
            landscape.drop(own[: len(mixture.samples)], mixture, theta)
        noise = (
            max(done / STEERING.rough_rounds, 1) ** 2
        )  # after many rough samples, it is they that keep θ moving
        theta, final = theta + step, is_sampled and reach < RULES.final_distance * noise
        for landscape, rival in wanted:
            if not landscape._covers(rival):
                if landscape.add(rival, theta):
                    final = False
                else:
                    landscape.bounds = [each for each in landscape.bounds if each[1] is not rival]
    raise ConvergenceError(
        f"the weights of the phases did not settle in {STEERING.mixture_rounds} rounds of sampling"
    )


def bounded_theta(landscapes: Sequence[Landscape], problem: Problem, theta: np.ndarray) -> np.ndarray:
    """θ from the rivals alone, which is a mean-field answer."""
    return theta + _step(landscapes, [Mixture([], copies) for copies in problem.copies], theta, problem)[0]


def _step(
    landscapes: Sequence[Landscape],
    mixtures: Sequence[Mixture],
    theta: np.ndarray,
    problem: Problem,
    share: float = STEERING.share,
) -> tuple[np.ndarray, float, list[tuple[Landscape, Rival]], list[np.ndarray]]:
    """The step; its length in standard deviations; the rivals that have weight at its end; and all weights."""
    sampled = all(each.samples for each in mixtures)
    step, target, free = np.zeros(len(theta)), problem.target, ~problem.holding.mask
    for look in range(STEERING.looks[sampled] + 1):
        opened = [each.open_bounds() for each in landscapes]
        blends = [
            Blend(mixture, [bound for bound, _ in own], theta)
            for mixture, own in zip(mixtures, opened, strict=True)
        ]
        if all(len(each.means) for each in blends):
            step = blended_step(blends, target, step if not sampled else 0 * step, free)
        reach = max(each.reach(step) for each in blends)
        if look == STEERING.looks[sampled] or (
            sampled and reach < RULES.final_distance and all(each.bounds for each in landscapes)
        ):
            break
        gains = [
            each.look(theta + step, each.model.level(target / blend.copies), known := blend.log_z(step))
            - known
            for each, blend in zip(landscapes, blends, strict=True)
        ]
        if max(gains) < STEERING.gain and (sampled or look > 3):
            break
    wanted = []
    for landscape, mixture, blend, own in zip(landscapes, mixtures, blends, opened, strict=True):
        weights = blend.weights(step)
        shares = (
            blend.copies
            * weights[:, None]
            * abs(blend.means)
            / np.maximum(abs(target), np.where(free, 1e-300, np.inf))
        ).max(axis=1)
        shares = np.maximum(shares, weights)[len(mixture.samples) :]
        wanted += [(landscape, own[i][1]) for i in np.argsort(-shares)[: PHASES.most] if shares[i] > share]
    if not sampled:  # a bound says little about a rare target, whose θ it would send far away
        near = np.clip(theta + step, -STEERING.rare_theta, STEERING.rare_theta)
        step = np.where(free & (target > 0) & (target < 1), near - theta, step)
    return (
        step * min(each.limit(step) for each in blends),
        reach,
        wanted,
        [each.weights(step) for each in blends],
    )

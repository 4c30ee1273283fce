"""Flat-histogram sampling: one weighted sample that spans a small space, with all its phases and rare dimensions.

Chains walk between the emptiest complex, whose weight is known, and the fullest. So ln Z needs no integration.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy.special import logsumexp, softmax
from scipy.stats import binom

from maxent import work
from maxent.engines.montecarlo.budget import Budget, OutOfWork
from maxent.engines.montecarlo.chains.chain import EVERYWHERE
from maxent.engines.montecarlo.chains.chain_model import INFINITE, ChainModel
from maxent.engines.montecarlo.chains.hamiltonian import Hamiltonian
from maxent.engines.montecarlo.chains.moves import COUNT
from maxent.engines.montecarlo.chains.parallel import branched, each_chain
from maxent.engines.montecarlo.chains.sampler import random_layers
from maxent.engines.montecarlo.chains.settings import FLAT, STOPPING
from maxent.engines.montecarlo.chains.umbrella import BANDS, Bias, LinkUmbrellaChain, UmbrellaChain
from maxent.engines.montecarlo.convergence import Convergence
from maxent.engines.montecarlo.draws import PhaseState
from maxent.engines.montecarlo.samples import Samples
from maxent.models.problem import Problem
from solvers.diagnostics import mean_variance
from solvers.errors import ConvergenceError, InfeasibleError
from solvers.families.samples import Mixture, Sample, pooled_table, total_mean
from solvers.sampling import SampledSolution, folded, snapped


def fullest(model: ChainModel) -> list[np.ndarray] | None:
    """The layers that chains hold of the fullest complex; None if a walk to it would take too long."""
    if not model.compiled or not 0 < model.capacity <= FLAT.most_lowest:
        return None
    layers = random_layers(model, 1, np.random.default_rng(0))
    while len(layers) < model.dims.stop and walk_length(model, layers) <= FLAT.most_simplices:
        layers.append(model.bounds.filled(layers[-1]))
    return layers if walk_length(model, layers) <= FLAT.most_simplices else None


def walk_length(model: ChainModel, layers: list[np.ndarray]) -> int:
    return sum(len(model.bounds.free(rows)) for rows in layers[model.lowest :])


@dataclass(frozen=True, eq=False)
class WeightedSamples(Samples):
    """One sample with weights. `anchor` is each record's share in the emptiest complex, whose log-weight is `base`."""

    records: np.ndarray
    anchor: np.ndarray
    base: float
    snapshots: Sequence[tuple[int, list[np.ndarray]]]
    """Some records' positions, with their complexes."""

    def column(self, index: int) -> np.ndarray:
        return self.records[..., index].ravel()

    @property
    def size(self) -> float:
        return 1 / (self.chances @ self.chances)

    def log_z(self, theta: np.ndarray, rng: np.random.Generator) -> tuple[float, float]:
        sample = self.mixture.samples[0]
        total = logsumexp(sample.log_weights.ravel() - sample.rows @ self.step) - logsumexp(self.anchor)
        shares = self.chances.reshape(self.anchor.shape) - softmax(self.anchor)
        return self.base + total, float(np.sqrt(mean_variance(shares[..., None] * shares.size)[0]))

    def states(self, rng: np.random.Generator) -> list[PhaseState]:
        """The snapshots, resampled by weight within each phase. Plain chains go on from them."""
        places, labels, found = np.array([place for place, _ in self.snapshots]), self.labels, []
        for label, weight in enumerate(np.bincount(labels, self.chances)):
            if (own := self.chances[places] * (labels[places] == label)).any():
                count = int(np.clip(FLAT.kept * weight**0.5, 4, None))
                picks = np.searchsorted(np.cumsum(own) / own.sum(), (np.arange(count) + rng.random()) / count)
                found.append(
                    PhaseState(weight, EVERYWHERE, FLAT.tau_int, [self.snapshots[i][1] for i in picks])
                )
        return [each._replace(weight=float(each.weight / sum(one.weight for one in found))) for each in found]


class FlatSampler:
    def __init__(
        self,
        model: ChainModel,
        layers: list[np.ndarray],
        budget: Budget,
        rng: np.random.Generator,
        rare: bool = False,
        mean: np.ndarray | None = None,
    ) -> None:
        """With `rare` targets, cells also tell the highest dimension; else that would only add dead ends.

        A `mean` that is known tells how low the face lies, which a walk may otherwise never find.
        """
        self.model, self.budget, self.rng = model, budget, rng
        self.coolness = np.array(FLAT.coolness if walk_length(model, layers) <= FLAT.tempered else [1.0])
        kind = LinkUmbrellaChain if model.counts_form and len(self.coolness) == 1 else UmbrellaChain
        self.chains: list[Any] = [kind(model, layers, rng)]
        total, self.dims = walk_length(model, layers), max(len(layers), 2)
        self.fixed = sum(map(len, layers)) - total
        tops = self.dims + model.summed if rare else 1
        self.shape = (total + 1, tops, BANDS, len(self.coolness))
        self.log_weights, self.aim = np.full(self.shape, np.nan).ravel(), np.ones(self.shape).ravel()
        """`aim` is how often each cell should be visited, beside an ordinary one."""
        self.aim.reshape(self.shape)[-1] += rare * FLAT.anchored * total  # it alone has the rarest simplices
        self.level = (
            np.inf if mean is None and model.normal.any() else 0.0 if mean is None else model.level(mean)
        )
        self.trip, self.gain = 0, 1.0
        self.empty = self.chains[0].layers()

    def _softened(self, theta: np.ndarray) -> Hamiltonian:
        """With a face that chains can leave."""
        own = self.model.hamiltonian(theta)
        return Hamiltonian(own.theta - (INFINITE - FLAT.face_cost) * self.model.normal, own.taper)

    def _bias(self, gain: float) -> Bias:
        normal, visits = (
            self.model.normal[: None if self.model.normal.any() else 0],
            np.zeros(len(self.aim), int),
        )
        weights = self.log_weights if gain else self.log_weights.copy()
        return Bias(
            weights,
            gain / self.aim,
            visits,
            normal,
            float(self.level),
            self.dims,
            self.fixed,
            self.shape[1],
            self.model.summed,
            self.coolness,
        )

    def _spend(self, moves: float) -> None:
        self.budget.spent += moves
        if self.budget.left < 0:
            raise OutOfWork(
                f"chains seldom crossed between the emptiest and the fullest complex in {self.budget.spent:.0e} moves"
            )

    def learn(self, theta: np.ndarray) -> None:
        """Raise the weight of each cell visited, by less on each round trip, until the walk is even."""
        chain, hamiltonian, size = self.chains[0], self._softened(theta), self.shape[0] + 9
        work.status("Flattening the histogram")
        while True:
            moves, turns, goal, waited = 0, 0, 1, 0
            while turns < 4 or moves < FLAT.visits * np.isfinite(self.log_weights).sum():
                bias, before, spacing = (
                    self._bias(self.gain),
                    chain.work,
                    max(self.trip // 100, size**2 // 20, 50),
                )
                records, _ = chain.walk(hamiltonian, bias, 20, spacing)
                self._spend(chain.work - before)
                if (lowest := (records[:, :COUNT] @ self.model.normal).min()) < self.level - 1e-6:
                    # The bands now hold other complexes, which the old weights could shut out.
                    self.level, self.gain, self.log_weights[:] = lowest, 1.0, np.nan
                    moves, turns = 0, 0
                moves, waited = moves + 20 * spacing, waited + 20 * spacing
                if bias.visits.reshape(self.shape)[-goal, ..., 0].any():
                    turns, goal, waited = turns + 1, 1 - goal, 0
                elif waited > FLAT.stuck * max(self.trip, size**2):
                    self.gain, waited = min(2 * self.gain, 1), 0
            self.trip = 2 * moves // turns
            if self.gain * moves < FLAT.settled * np.isfinite(self.log_weights).sum():
                return
            self.gain /= 4

    def sample(self, theta: np.ndarray, copies: float, trips: float, final: bool) -> WeightedSamples:
        """About so many round trips; if `final`, as many more as it takes to be believed."""
        self.learn(theta)
        self.chains[1:] = [branched(self.chains[0], self.rng) for _ in range(3)]
        hamiltonian, parts, begun = self._softened(theta), [], self.budget.spent
        moves, stretches = (
            max(trips * self.trip, FLAT.least_moves * final) / 4,
            FLAT.snapshots // 4 if final else 4,
        )
        work.status("Sampling the whole range")
        while True:
            before, draws = sum(each.work for each in self.chains), FLAT.records // 4 // stretches
            task = partial(
                _stretches,
                hamiltonian,
                [self._bias(0) for _ in self.chains],
                stretches,
                draws,
                int(moves / stretches / draws) + 1,
            )
            parts.append(each_chain(task, self.chains, moves))
            self._spend(sum(each.work for each in self.chains) - before)
            found = self._weighted(theta, hamiltonian, parts, copies)
            if not (
                np.isfinite(found.mixture.samples[0].log_weights).any() and np.isfinite(found.anchor).any()
            ):
                self.gain, parts = (
                    16 * self.gain,
                    [],
                )  # the weights keep chains from the face or the emptiest complex
                self.learn(theta)
                continue
            patient = self.budget.spent - begun < work.effort() * FLAT.patience
            if not final or _is_believed(found, FLAT.wanted_size if patient else STOPPING.least_size):
                return found
            if len(parts) == FLAT.most_parts:  # begin again with longer strides, and the weights just learnt
                self.retarget(found, 0 * theta)
                self.learn(theta)
                parts, moves = [], 2 * FLAT.most_parts * moves

    def _weighted(
        self, theta: np.ndarray, hamiltonian: Hamiltonian, parts: list[Any], copies: float
    ) -> WeightedSamples:
        model, by_chain = (
            self.model,
            [[each for part in parts for each in part[i]] for i in range(len(self.chains))],
        )
        records, self.cells, weights = (
            np.array([np.concatenate([each[k] for each in own]) for own in by_chain]) for k in range(3)
        )
        heights, (total, _, _, heat) = (
            records[..., :COUNT] @ model.normal,
            np.unravel_index(self.cells, self.shape),
        )
        self.level, weights = min(self.level, heights.min()), np.where(heat == 0, weights, -np.inf)
        x, filling = _statistics(model, records, theta, self.rng)
        on_face = np.where(heights < self.level + 1e-6, FLAT.face_cost * heights, -np.inf)
        sample, anchor = (
            Sample(x, log_weights=weights + filling + on_face),
            np.where(total == 0, weights, -np.inf),
        )
        base = -hamiltonian.energy(model.value(self.empty)) - hamiltonian.vertex_penalty(self.empty)
        draws = len(by_chain[0][0][0])
        snapshots = [
            ((i + 1) * draws - 1, each[3]) for i, each in enumerate(each for own in by_chain for each in own)
        ]
        return WeightedSamples(
            (), Mixture([sample], copies), 0 * theta, model, records, anchor, base, snapshots
        )

    def retarget(self, found: WeightedSamples, step: np.ndarray) -> None:
        """Carry the weights over to θ + step, and aim for the cells that then decide the means."""
        cells, rows, count = self.cells.ravel(), found.rows, len(self.aim)
        seen, rise = np.bincount(cells, minlength=count), rows @ step
        total, top, band, heat = np.unravel_index(np.arange(count), self.shape)
        design = np.column_stack(
            [total, band, total**2 / self.shape[0], top[:, None] == np.arange(self.shape[1])]
        )
        design, rise = design * self.coolness[heat, None], rise * self.coolness[heat[cells]]
        rises = design @ np.linalg.lstsq(design[cells], rise)[0]
        rises[seen > 0] = (np.bincount(cells, rise, count) / np.maximum(seen, 1))[seen > 0]
        chances = replace(found, step=step).chances
        spread = chances[:, None] * abs(rows - chances @ rows)
        shares = chances + (spread / np.maximum(spread.sum(axis=0), 1e-300)).mean(axis=1)
        known = np.isfinite(self.log_weights)
        aim = 1 + known.sum() * (np.bincount(cells, shares, count) / 2 + FLAT.anchored * (total + heat == 0))
        self.log_weights += np.log(self.aim / aim) - rises
        self.aim, self.gain = aim, min(self.gain * 3 ** min(0.5 + abs(rise - rises[cells]).mean(), 4), 1)


def _stretches(
    hamiltonian: Hamiltonian, biases: list[Bias], count: int, draws: int, spacing: int, index: int, chain: Any
) -> list[Any]:
    """Each stretch's records, cells and log-weights, and the complex at its end."""
    found = []
    chain.walk(hamiltonian, biases[index], 1, count * draws * spacing // 10)
    chain.refresh(lambda layers: chain.programme.stats.value(chain.programme.complex(layers)))
    for _ in range(count):
        records, cells = chain.walk(hamiltonian, biases[index], draws, spacing)
        found.append((records, cells, biases[index].log_weights[cells], chain.layers()))
    return found


def _statistics(
    model: ChainModel, records: np.ndarray, theta: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, Any]:
    """The model's own, and a log-weight: a summed-out dimension that is rare is filled more often than it should be."""
    x = records[..., : model.stats.size]
    if model.per_top is None:
        return x, 0.0
    room, chance = records[..., COUNT - 1].round().astype(int), model.top_chance(theta)
    raised = np.maximum(chance, 0.5 / np.maximum(room, 1) * (chance > 0))
    filled = rng.binomial(room, np.where(rng.random(room.shape) < 0.5, chance, raised))
    true = binom.logpmf(filled, room, chance)
    return x + filled[..., None] * model.per_top, true - np.logaddexp(
        true, binom.logpmf(filled, room, raised)
    ) + np.log(2)


def _is_believed(found: WeightedSamples, size: float) -> bool:
    """The usual rule, on what each record adds to each mean and to ln Z."""
    if not (
        np.isfinite(found.anchor).any(axis=1) & np.isfinite(found.mixture.samples[0].log_weights).any(axis=1)
    ).all():
        return False
    anchor = softmax(found.anchor) - found.chances.reshape(found.anchor.shape)
    seen = Convergence(
        np.dstack([found.mixture.influences(found.step)[0], anchor, found.records[..., COUNT]])
    )
    return seen.all_agree and seen.size(True) >= size and found.size >= min(size, 3 * STOPPING.least_size)


def _resolves(mixture: Mixture, step: np.ndarray) -> bool:
    """Whether, after a step, the spread of each statistic still comes from many draws."""
    parts = abs(mixture.influences(step)[0]).reshape(-1, len(step))
    parts = (parts / np.maximum(parts.max(axis=0), 1e-300))[:, parts.any(axis=0)]
    return mixture.can_reach(step) and bool(
        (parts.sum(axis=0) ** 2 >= FLAT.resolved * (parts**2).sum(axis=0)).all()
    )


def _tamed(theta: np.ndarray, found: SampledSolution) -> np.ndarray:
    """θ drawn towards 0 along the directions that the sample hardly fixes. Its noise there would raise barriers."""
    free, tamed = found.solution.free, theta.copy()
    batches = np.concatenate(
        [
            each.copies * batch.mean(axis=1)[:, free] @ found.solution.theta_covariance
            for each in found.mixtures
            for batch in np.array_split(each.influences(found.step)[0], FLAT.batches, axis=1)
        ]
    )
    _, spreads, directions = np.linalg.svd(np.nan_to_num(batches) / len(batches), full_matrices=False)
    kept = 1 / (1 + (spreads.clip(max=1e100) / FLAT.usual_theta) ** 2)
    tamed[free] -= directions.T @ ((1 - kept) * (directions @ theta[free]))
    return tamed


def solve_by_reweighting(
    samplers: Sequence[FlatSampler],
    problem: Problem,
    theta: np.ndarray,
    solver: Any,
    examine: Callable[..., None],
) -> tuple[SampledSolution, list[WeightedSamples]]:
    """Solve on weighted samples, and sample again at the answer until it lies within their reach."""
    target, names, final = problem.target, list(problem.model.stats.names), False
    held = problem.holding
    theta = held.applied(theta / max(abs(theta).max() / FLAT.longest_step, 1))
    for _ in range(FLAT.rounds):
        found = [
            each.sample(theta, copies, FLAT.trips[final], final)
            for each, copies in zip(samplers, problem.copies, strict=True)
        ]
        mixtures = [each.mixture for each in found]
        pooled, aim, solution = pooled_table(mixtures), target, None
        relations = held.dependencies(pooled)
        for attempt in range(FLAT.retreats):
            with suppress(InfeasibleError, ConvergenceError):
                solution = held.in_steps.solve(pooled, snapped(aim, relations), names, solver)
            if solution and not solution.sides:
                break
            aim, solution = aim + (total_mean(mixtures) - aim) * 0.03 * 2**attempt, None
        examine(mixtures, theta, aim is not target)
        if solution is None or (
            broken := [each for each in relations.values() if each.slack(target, 1e-9) != 0]
        ):
            if solution and final:
                raise ConvergenceError(f"every draw has {broken[0].text(names)}, but the targets do not")
            theta, final = held.applied(theta / 2), solution is not None
            for sampler in samplers:
                sampler.gain = 1.0
            continue
        step, shift = solution.finite_theta, folded(theta, relations) - theta
        reached = all(_resolves(each, step) for each in mixtures) and aim is target
        if final and reached and not shift.any():
            sampled = SampledSolution(replace(solution, finite_theta=theta + step), mixtures, step)
            return sampled, [replace(each, step=step) for each in found]
        final = all(_resolves(each, step * 0.8) for each in mixtures) and aim is target
        step = _tamed(theta + step, SampledSolution(solution, mixtures, step)) - theta
        step = step if reached else step / max(abs(step).max() / FLAT.longest_step, 1)
        for sampler, each in zip(samplers, found, strict=True):
            sampler.retarget(each, step + shift)
        theta = theta + step + shift
    raise ConvergenceError(
        f"θ did not settle in {FLAT.rounds} rounds of flat-histogram sampling; the targets may be infeasible"
    )

"""A model on a space, as chains see it."""

from __future__ import annotations

from functools import cached_property, partial

import numpy as np
from scipy.special import expit

from maxent.engines.independent.engine import Independent
from maxent.engines.independent.logistic import Logistic
from maxent.engines.montecarlo.chains.hamiltonian import Hamiltonian
from maxent.engines.montecarlo.chains.links import Counts
from maxent.engines.montecarlo.chains.moves import COUNT
from maxent.engines.montecarlo.chains.programme import Programme
from maxent.engines.montecarlo.chains.proposals import Proposals
from maxent.engines.montecarlo.chains.settings import PHASES
from maxent.engines.montecarlo.chains.symmetry import Symmetry
from maxent.models.model import Face, Model
from maxent.models.taper import Taper
from maxent.spaces.space import Space
from observables.chain.change import Change
from observables.chain.mutable import MAX_DIM
from observables.complexes.complex import Complex
from observables.complexes.filling import candidates
from observables.terms.counts import phi
from observables.terms.statistics import Statistics
from observables.terms.term import Statistic, Weights
from solvers.diagnostics import varies

INFINITE = 1e4
"""The θ that stands for infinity, along the direction of a face."""


class ChainModel:
    """Where the top dimension has one weight for all its simplices, it is summed out.

    Chains then hold one dimension less and carry φ_top as a last statistic, with θ = −ln(1 + e^−θ_top).
    Λ on 2-complexes becomes the edge–triangle model of graphs.
    """

    def __init__(self, model: Model, sum_out: bool = True) -> None:
        self.source, self.space, self.stats, self.taper = model, model.space, model.stats, model.taper
        space, stats, face = model.space, model.stats, model.face
        dims = space.free_dims[:MAX_DIM] or range(space.max_dim + 1, space.max_dim + 2)
        self.per_top = self._top_weights(dims) if sum_out else None
        self.summed = self.per_top is not None
        self.inner = stats + Statistics.of(phi(dims[-1]), stats.frame) if self.summed else stats
        self.dims = dims[:-1] if self.summed else dims
        self.bounds = space.bounds.numbered(
            partial(stats.frame.numbered, space.base), len(stats.frame.labels)
        )
        self.programme = Programme(self.inner, self.dims, space.max_dim if space.flag else None, self.bounds)
        self.lowest = self.dims[0]
        self.base = [stats.frame.numbered(space.base, space.base.rows(dim)) for dim in range(self.lowest)]
        self.capacity = space.capacity
        self._top_lean = 0.0 if self.per_top is None else sum(float(each @ self.per_top) for each in face)
        self.normal = self._as_normal(face)
        """The face as one direction, for the statistics that chains carry."""
        self.coupled_normal = self._as_normal([each for each in face if each[~self.lowest_only].any()])
        """The part of that which independent simplices cannot keep to."""
        self.fixed = determined(face, stats.size)
        """The components that the face and the other components determine."""

    def _as_normal(self, face: Face) -> np.ndarray:
        total = np.sum([np.zeros(self.stats.size), *face], axis=0)
        return total if self.per_top is None else np.append(total, min(total @ self.per_top, 0))

    @cached_property
    def lowest_only(self) -> np.ndarray:
        """Which components weigh simplices of the lowest free dimension, and nothing else."""
        return self.stats.by_component(
            lambda each: {(part.dim, part.boundary) for part in each.weights or ()} == {(self.lowest, False)}
        )

    def _top_weights(self, dims: range) -> np.ndarray | None:
        """What one top simplex adds to x, if the top dimension can be summed out."""
        top, stats = dims[-1], self.stats
        if len(dims) < 2 or self.space.flag or top < self.space.max_dim or self.space.bounds.limits(top):
            return None
        if any(each.weights is None and (term.reads is None or term.reads >= top) for term, each, _ in stats):
            return None
        if any(
            part.dim - part.boundary == top and (part.boundary or part.constant is None)
            for part, _ in stats.weights
        ):
            return None
        weights = stats.count_matrix(top)[top]
        return None if self.taper and self.taper.tau[weights != 0].any() else weights

    @cached_property
    def reference(self) -> Logistic:
        """The lowest free dimension alone, with its simplices independent."""
        family = Independent(self.lowest_layer, self.inner).family
        return Logistic(family.weights, family.trials, self.value(self.base)) if self.bounds else family

    @property
    def lowest_layer(self) -> Space:
        return self.space.above(self.space.base, self.lowest - 1, self.lowest)

    @cached_property
    def upper_counts(self) -> np.ndarray:
        """The θ that costs 1 for each simplex above the lowest free dimension, through terms that count just those."""

        def cost(statistic: Statistic) -> float:
            part = statistic.count
            return (
                1 / part.constant
                if part and part.constant and part.dim > self.lowest and not self.space.flag
                else 0.0
            )

        return self.stats.by_component(cost)

    @property
    def compiled(self) -> bool:
        """Whether no term has to be recomputed in Python."""
        return all(isinstance(change, Change) for change, _ in self.programme.changes)

    def top_chance(self, theta: np.ndarray) -> float:
        return float(self._top_lean < 0 if self._top_lean else expit(-theta @ self.per_top))

    def hamiltonian(self, theta: np.ndarray, taper: Taper | None = None) -> Hamiltonian:
        taper, exchanges = taper or self.taper, bool(self.coupled_normal.min(initial=0) < 0)
        if self.per_top is not None:
            energy = theta @ self.per_top
            per_boundary = energy * (self._top_lean < 0) if self._top_lean else -np.logaddexp(0, -energy)
            theta, taper = np.append(theta, per_boundary), taper and taper.padded(0, 1)
        return Hamiltonian(theta + INFINITE * self.normal, taper, exchanges=exchanges)

    def statistics(self, records: np.ndarray, theta: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The model's own statistics from chains' records, with the top dimension drawn."""
        x = records[..., : self.stats.size]
        x = np.where(varies(x), x, x[0, 0]) if x.ndim == 3 else x
        if self.per_top is None:
            return x
        filled = rng.binomial(records[..., COUNT - 1].round().astype(int), self.top_chance(theta))
        return x + filled[..., None] * self.per_top

    def mean_of(self, x: np.ndarray, theta: np.ndarray) -> np.ndarray:
        """The model's own statistics from those that chains carry, averaged over the top dimension."""
        return x if self.per_top is None else x[:-1] + x[-1] * self.top_chance(theta) * self.per_top

    def level(self, target: np.ndarray) -> float:
        """normal·x on the face that holds this target."""
        return float(self.normal[: len(target)] @ target)

    def complex(self, layers: list[np.ndarray], theta: np.ndarray, rng: np.random.Generator) -> Complex:
        if self.summed and len(layers) == self.dims.stop:
            layers = [
                *layers,
                candidates(layers[-1], len(self.stats.frame.labels), self.top_chance(theta), rng),
            ]
        return self.programme.complex(layers)

    @cached_property
    def proposals(self) -> Proposals:
        return Proposals(self.programme, self.space)

    @cached_property
    def counts_form(self) -> Counts | None:
        """If H is a sum of counts, on all the complexes with a few vertices."""
        whole = self.space.symmetric and self.space.n == len(self.stats.frame.labels)
        return (
            Counts.of(self.programme) if whole and self.source.is_linear and not self.normal.any() else None
        )

    @cached_property
    def symmetry(self) -> Symmetry:
        return Symmetry(self.space, self.stats)

    def layers_of(self, c: Complex) -> list[np.ndarray]:
        return [
            self.stats.frame.numbered(c, c.rows(dim)) for dim in range(self.dims.stop) if dim <= max(c.dim, 0)
        ]

    @property
    def is_small(self) -> bool:
        """In a small space, chains cross between phases soon enough by themselves."""
        return self.capacity <= PHASES.small_capacity

    def count(self, layers: list[np.ndarray]) -> int:
        """How many free simplices these layers have in the lowest dimension that has any."""
        return len(self.bounds.free(layers[self.lowest])) if self.lowest < len(layers) else 0

    def value(self, layers: list[np.ndarray]) -> np.ndarray:
        return self.inner.value(self.seen(layers))

    def seen(self, layers: list[np.ndarray]) -> Complex:
        """The complex that these layers stand for, as far as the terms read it."""
        return self.programme.complex(self.bounds.raised(layers), self._reads)

    @cached_property
    def _reads(self) -> int | None:
        reads = [term.reads for term in self.inner.terms if term.reads is not None]
        return max(reads) if len(reads) == len(self.inner.terms) else None

    @cached_property
    def independent(self) -> np.ndarray:
        return self.independent_at(self.lowest)

    def independent_at(self, dim: int) -> np.ndarray:
        """Which components leave one dimension's simplices independent, with all below them and nothing above."""

        def couples(part: Weights) -> bool:
            return part.dim > 1 if self.space.flag else part.boundary and part.dim == dim + 1

        return self.inner.by_component(
            lambda each: each.weights is not None and not any(map(couples, each.weights))
        )


def determined(face: Face, size: int) -> np.ndarray:
    """The last component of each direction, by elimination."""
    found, left = np.zeros(size, bool), np.reshape(np.array(face, float), (-1, size))
    for direction in left:
        if len(used := np.flatnonzero(abs(direction) > 1e-9)):
            found[used[-1]] = True
            left -= np.outer(left[:, used[-1]] / direction[used[-1]], direction)
    return found

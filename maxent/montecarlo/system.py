"""A model on a space, as chains see it."""

from __future__ import annotations

from functools import cached_property
from math import comb

import numpy as np
from scipy.special import expit

from maxent.engine import Face
from maxent.independent.layer import Independent
from maxent.independent.logistic import Logistic
from maxent.montecarlo.chain import Chain, SparseChain, Tilt
from maxent.montecarlo.dense import MAX_DENSE_VERTICES, DenseChain, EdgesAndTriangles
from maxent.montecarlo.moves import COUNT
from maxent.montecarlo.pairs import Pairs
from maxent.montecarlo.swaps import Swaps
from maxent.montecarlo.symmetry import Symmetry
from maxent.space import Space
from maxent.taper import Taper
from observables.chain.change import Change
from observables.chain.mutable import MAX_DIM
from observables.chain.programme import Programme
from observables.complex import Complex
from observables.counts import phi
from observables.custom import check_symmetry
from observables.errors import InputError
from observables.filling import candidates
from observables.model import Model
from observables.term import Weights
from solvers.diagnostics import varies

WALL = 1e4
"""The θ that stands for infinity, along the direction of a face."""


class System:
    """Where the top dimension has one weight for all its simplices, it is summed out.

    Chains then hold one dimension less and carry φ_top as a last statistic, with θ = −ln(1 + e^−θ_top).
    Λ on 2-complexes becomes the edge–triangle model of graphs.
    """

    def __init__(
        self, space: Space, model: Model, taper: Taper | None = None, face: Face = (), sum_out: bool = True
    ) -> None:
        if space.where:
            raise InputError(
                "a space with where= has no chain, since single moves need not connect it; it is exact only"
            )
        self.space, self.model, self.taper, self.face = space, model, taper, face
        dims = space.free_dims[:MAX_DIM] or range(space.max_dim + 1, space.max_dim + 2)
        self.per_top = self._top_weights(dims) if sum_out else None
        self.summed = self.per_top is not None
        self.inner = model + Model.of(phi(dims[-1]), model.frame) if self.summed else model
        self.dims = dims[:-1] if self.summed else dims
        self.programme = Programme(self.inner, self.dims, space.max_dim if space.flag else None)
        self.lowest = self.dims[0]
        self.base = [model.frame.numbered(space.base, space.base.rows(dim)) for dim in range(self.lowest)]
        self.most = space.base.phi(self.lowest) if space.free_dims else 0
        """How many simplices the lowest free dimension can hold."""
        self._top_lean = 0.0 if self.per_top is None else sum(float(each @ self.per_top) for each in face)
        self.walls = self._walls(face)
        """The face as one direction, for the statistics that chains carry."""
        self.coupled_walls = self._walls([each for each in face if each[~self.lowest_only].any()])
        """The part of that which independent simplices cannot keep to."""
        self.fixed = _determined(face, model.size)
        """The components that the face and the other components determine."""

    def _walls(self, face: Face) -> np.ndarray:
        total = np.sum([np.zeros(self.model.size), *face], axis=0)
        return total if self.per_top is None else np.append(total, min(total @ self.per_top, 0))

    @cached_property
    def lowest_only(self) -> np.ndarray:
        """Which components weigh simplices of the lowest free dimension, and nothing else."""
        found = np.zeros(self.model.size, bool)
        for _, statistic, place in self.model:
            found[place] = bool(statistic.weights) and all(
                part.dim == self.lowest and not part.boundary for part in statistic.weights or ()
            )
        return found

    def _top_weights(self, dims: range) -> np.ndarray | None:
        """What one top simplex adds to x, if the top dimension can be summed out."""
        top, model = dims[-1], self.model
        if len(dims) < 2 or self.space.flag or top < self.space.max_dim:
            return None
        if any(each.weights is None and (term.reads is None or term.reads >= top) for term, each, _ in model):
            return None
        if any(
            part.dim - part.boundary == top and (part.boundary or part.constant is None)
            for part, _ in model.weights
        ):
            return None
        weights = model.count_matrix(top)[top]
        return None if self.taper and self.taper.tau[weights != 0].any() else weights

    @cached_property
    def reference(self) -> Logistic:
        """The lowest free dimension alone, with its simplices independent."""
        return Independent(Space.around(self.space.base, self.lowest - 1, self.lowest), self.inner).family

    @cached_property
    def upper_counts(self) -> np.ndarray:
        """The θ that costs 1 for each simplex above the lowest free dimension, through terms that count just those."""
        found = np.zeros(self.model.size)
        for _, statistic, place in self.model:
            part, *others = statistic.weights or [None]
            if (
                part
                and not others
                and part.constant
                and not part.boundary
                and part.dim > self.lowest
                and not self.space.flag
            ):
                found[place] = 1 / part.constant
        return found

    @property
    def compiled(self) -> bool:
        """Whether no term has to be recomputed in Python."""
        return all(isinstance(change, Change) for change, _ in self.programme.changes)

    def upper_gain(self, tilt: Tilt) -> float:
        """About the most by which the weights on one simplex above the lowest dimension lower H."""
        n, rng, gain = len(self.model.frame.labels), np.random.default_rng(0), 0.0
        theta = (tilt.theta - WALL * self.walls) * self.independent
        for dim in {part.dim for part, _ in self.inner.weights} & set(self.dims[1:]):
            rows = np.sort(
                [rng.choice(n, dim + 1, replace=False) for _ in range(1 if self.inner.counts_only else 50)]
            )
            gain = max(gain, -(self.inner.weight_matrix(rows) @ theta).min())
        return gain

    def top_chance(self, theta: np.ndarray) -> float:
        return float(self._top_lean < 0 if self._top_lean else expit(-theta @ self.per_top))

    def tilt(self, theta: np.ndarray, taper: Taper | None = None) -> Tilt:
        taper, exchanges = taper or self.taper, bool(self.coupled_walls.min(initial=0) < 0)
        if self.per_top is not None:
            energy = theta @ self.per_top
            per_boundary = energy * (self._top_lean < 0) if self._top_lean else -np.logaddexp(0, -energy)
            theta, taper = np.append(theta, per_boundary), taper and taper.padded(0, 1)
        return Tilt(theta + WALL * self.walls, taper, exchanges=exchanges)

    def statistics(self, records: np.ndarray, theta: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The model's own statistics from chains' records, with the top dimension drawn."""
        x = records[..., : self.model.size]
        x = np.where(varies(x), x, x[0, 0]) if x.ndim == 3 else x
        if self.per_top is None:
            return x
        filled = rng.binomial(records[..., COUNT - 1].round().astype(int), self.top_chance(theta))
        return x + filled[..., None] * self.per_top

    def complex(self, layers: list[np.ndarray], theta: np.ndarray, rng: np.random.Generator) -> Complex:
        if self.summed and len(layers) == self.dims.stop:
            layers = [
                *layers,
                candidates(layers[-1], len(self.model.frame.labels), self.top_chance(theta), rng),
            ]
        return self.programme.complex(layers)

    @cached_property
    def symmetry(self) -> Symmetry:
        return Symmetry(self.space, self.model)

    def layers_of(self, c: Complex) -> list[np.ndarray]:
        return [
            self.model.frame.numbered(c, c.rows(dim)) for dim in range(self.dims.stop) if dim <= max(c.dim, 0)
        ]

    def random_layers(self, density: float, rng: np.random.Generator) -> list[np.ndarray]:
        """The base, with this share of the lowest free dimension's candidates."""
        n = len(self.model.frame.labels)
        if not self.lowest:
            return [np.flatnonzero(rng.random(n) < density).astype(np.int32)[:, None]]
        return [*self.base, candidates(self.base[-1], n, density, rng)]

    @cached_property
    def dense_form(self) -> EdgesAndTriangles | None:
        return EdgesAndTriangles.of(self.programme) if self.space.n == len(self.model.frame.labels) else None

    def chain(self, layers: list[np.ndarray], rng: np.random.Generator, local: bool = False) -> Chain:
        """Sweeps over every pair where that pays and the model allows; else, or if `local`, local moves."""
        if not local and self.dense_form and self.prefers_sweeps(self.count(layers)):
            return DenseChain(self.programme, self.dense_form, self.symmetry.marks, layers, rng)
        return SparseChain(
            self.programme, self.pairs, self.swaps, self.symmetry.marks, layers, self.value(layers), rng
        )

    def prefers_sweeps(self, count: float) -> bool:
        n = self.space.n
        return (
            bool(self.dense_form and not self.taper)
            and n <= MAX_DENSE_VERTICES
            and (n <= 150 or 150 * count > comb(n, 2))
        )

    def suited(self, chain: Chain, count: float) -> Chain:
        """The chain, or its twin of the kind that suits the density it has reached."""
        if self.prefers_sweeps(count) == isinstance(chain, DenseChain):
            return chain
        twin = self.chain(chain.layers(), np.random.default_rng(chain.stream))
        twin.window = chain.window
        return twin

    def survey(
        self, layers: list[np.ndarray], tries: int, rng: np.random.Generator, tilt: Tilt | None = None
    ) -> tuple[np.ndarray, ...]:
        """See `SparseChain.survey`."""
        x = np.zeros(self.inner.size)
        chain = SparseChain(self.programme, self.pairs, None, self.symmetry.marks, layers, x, rng)
        if tilt:
            chain.tune(tilt)
        return chain.survey(tries)

    @cached_property
    def pairs(self) -> Pairs:
        return Pairs(self.inner)

    @cached_property
    def swaps(self) -> Swaps | None:
        return Swaps.of(self.inner) if self.space.symmetric and self.lowest == 1 else None

    @property
    def is_small(self) -> bool:
        """In a small space, chains cross between phases soon enough by themselves."""
        return self.most <= 60

    def count(self, layers: list[np.ndarray]) -> int:
        """How many simplices these layers have in the lowest free dimension."""
        return len(layers[self.lowest]) if self.lowest < len(layers) else 0

    def value(self, layers: list[np.ndarray]) -> np.ndarray:
        return self.inner.value(self.seen(layers))

    def seen(self, layers: list[np.ndarray]) -> Complex:
        """The complex that these layers stand for, as far as the terms read it."""
        return self.programme.complex(layers, self._reads)

    @cached_property
    def _reads(self) -> int | None:
        reads = [term.reads for term in self.inner.terms if term.reads is not None]
        return max(reads) if len(reads) == len(self.inner.terms) else None

    def check_changes(self, chain: Chain) -> None:
        """A user's change statistic must add up to the term's value."""
        suspects = [
            (term, each, place) for term, each, place in self.inner if term.source and not each.weights
        ]
        if not suspects or not isinstance(chain, SparseChain):
            return
        c = self.programme.complex(chain.layers())
        for term, statistic, place in suspects:
            if not np.allclose(chain.x[place], value := statistic.value(c), rtol=1e-6, atol=1e-6):
                raise InputError(
                    f"the change statistic of {term.name} does not match its value: the changes add up to "
                    f"{chain.x[place].tolist()} on a complex where the value is {value.tolist()}"
                )
            if statistic.symmetric:  # draws are relabelled on the strength of it
                check_symmetry(term, statistic, [c], np.random.default_rng(0))

    @cached_property
    def independent(self) -> np.ndarray:
        """Which components leave the lowest dimension's simplices independent, while nothing lies above them."""

        def couples(part: Weights) -> bool:
            return part.dim > 1 if self.space.flag else part.boundary and part.dim == self.lowest + 1

        found = np.zeros(self.inner.size, bool)
        for _, statistic, place in self.inner:
            found[place] = statistic.weights is not None and not any(map(couples, statistic.weights))
        return found


def _determined(face: Face, size: int) -> np.ndarray:
    """The last component of each direction, by elimination."""
    found, left = np.zeros(size, bool), np.reshape(np.array(face, float), (-1, size))
    for direction in left:
        if len(used := np.flatnonzero(abs(direction) > 1e-9)):
            found[used[-1]] = True
            left -= np.outer(left[:, used[-1]] / direction[used[-1]], direction)
    return found

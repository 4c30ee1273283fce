"""Weighted counts on a space with one free dimension: each candidate is filled independently."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit

from maxent.engines.independent.bias import bias_and_contrast
from maxent.engines.independent.kinds import kinds_of
from maxent.engines.independent.logistic import Choices, Logistic, leaning
from maxent.engines.independent.pieces import MOST_HELD, Piece, pieces_of
from maxent.engines.independent.streamed import Streamed
from maxent.engines.independent.thinning import Thinning
from maxent.engines.independent.weighing import Weigher
from maxent.engines.interface import Solved
from maxent.engines.summed import Draws, SummedEngine, Sums
from maxent.models.model import Face, Model
from maxent.spaces.space import Space
from observables.terms.statistics import Statistics
from solvers.families.family import Family


def is_independent(space: Space, stats: Statistics) -> bool:
    if space.where or space.margins or len(space.free_dims) > 1 or not stats.linear:
        return False
    dim = space.fixed_dim + 1
    return all(part.dim <= dim or part.dim > space.max_dim + part.boundary for part, _ in stats.weights)


class IndependentEngine(SummedEngine):
    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.sums = Independent(model.space, model.stats)

    @classmethod
    def suits(cls, model: Model, asked: bool = False) -> bool:
        return model.is_linear and is_independent(model.space, model.stats)

    @classmethod
    def solved(cls, family: Family, *found: Any) -> Solved:
        return _SolvedLogistic(*found, family=family) if isinstance(family, Choices) else Solved(*found)  # type: ignore[misc]


@dataclass(frozen=True, eq=False)
class _SolvedLogistic(Solved):
    family: Choices
    may_have_phases = False

    def bias_and_contrast(self, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return bias_and_contrast(self.family, self.solution, sizes)


class Independent(Sums):
    """A small layer is held, and a large one is streamed in pieces."""

    description = "exact, with independent simplices"

    def __init__(self, space: Space, stats: Statistics) -> None:
        self.space, self.stats, self.offset = space, stats, stats.value(space.least)
        self._layer = (
            _Held(space, stats) if (pieces := pieces_of(space, stats)) is None else _Cut(space, stats, pieces)
        )

    @cached_property
    def family(self) -> Choices:  # type: ignore[override]
        return self._layer.merged().shifted(self.offset)

    def totals(self, theta: np.ndarray, face: Face) -> tuple[float, np.ndarray]:
        return self._layer.choices.shifted(self.offset).on(face).log_z_and_mean(theta)

    def sampler(self, theta: np.ndarray, face: Face) -> Draws:
        draw, space = self._layer.drawer(theta, face), self.space
        return lambda count, rng: [
            space.completed(space.base.with_layer(space.bounds.with_kept(draw(rng)))) for _ in range(count)
        ]


class _Held:
    def __init__(self, space: Space, stats: Statistics) -> None:
        self.kinds = kinds_of(space, stats)
        weights = stats.weight_matrix(stats.frame.numbered(space.base, self.kinds.examples))
        self.choices = Logistic(weights, self.kinds.sizes, np.zeros(stats.size))

    def merged(self) -> Choices:
        return Logistic.merged(self.choices.weights, self.choices.trials, self.choices.offset)

    def drawer(self, theta: np.ndarray, face: Face) -> Callable[[np.random.Generator], np.ndarray]:
        return partial(self.kinds.draw, fill_chances(self.choices.weights, theta, face))


class _Cut:
    def __init__(self, space: Space, stats: Statistics, pieces: Sequence[Piece]) -> None:
        self.space, self.pieces, self.weigh = space, pieces, Weigher(space, stats)
        self.choices = Streamed([partial(_block, self.weigh, piece) for piece in pieces], stats.size)

    def merged(self) -> Choices:
        """Many candidates may have few weights among them, as triangles have under `match`."""
        return self.choices.merged(MOST_HELD) or self.choices

    def drawer(self, theta: np.ndarray, face: Face) -> Callable[[np.random.Generator], np.ndarray]:
        return Thinning(
            self.space, self.pieces, lambda rows: fill_chances(self.weigh(rows), theta, face)
        ).draw


def _block(weigh: Weigher, piece: Piece) -> Logistic:
    kinds = piece()
    weights = weigh(kinds.examples)
    return Logistic(weights, kinds.sizes, np.zeros(weights.shape[1]))


def fill_chances(weights: sparse.csr_array, theta: np.ndarray, face: Face) -> np.ndarray:
    """The probability of each candidate. The first direction of the face that it leans on settles it."""
    chances = expit(-(weights @ theta))
    for direction in reversed(face):
        lean = leaning(weights, direction)
        chances = np.where(lean == 0, chances, lean < 0)
    return chances

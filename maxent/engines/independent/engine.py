"""Weighted counts on a space with one free dimension: each candidate is filled independently."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit

from maxent.engines.independent.bias import bias_and_contrast
from maxent.engines.independent.kinds import kinds_of
from maxent.engines.independent.logistic import Logistic, leaning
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
        return _SolvedLogistic(*found, family=family) if isinstance(family, Logistic) else Solved(*found)  # type: ignore[misc]


@dataclass(frozen=True, eq=False)
class _SolvedLogistic(Solved):
    family: Logistic
    may_have_phases = False

    def bias_and_contrast(self, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return bias_and_contrast(self.family, self.solution, sizes)


class Independent(Sums):
    description = "exact, with independent simplices"

    def __init__(self, space: Space, stats: Statistics) -> None:
        self.space, self.kinds = space, kinds_of(space, stats)
        self.weights = stats.weight_matrix(stats.frame.numbered(space.base, self.kinds.examples))
        self.offset = stats.value(space.least)

    @cached_property
    def family(self) -> Logistic:  # type: ignore[override]
        return Logistic.merged(self.weights, self.kinds.sizes, self.offset)

    def totals(self, theta: np.ndarray, face: Face) -> tuple[float, np.ndarray]:
        return Logistic(self.weights, self.kinds.sizes, self.offset).on(face).log_z_and_mean(theta)

    def sampler(self, theta: np.ndarray, face: Face) -> Draws:
        chances, space = fill_chances(self.weights, theta, face), self.space
        return lambda count, rng: [
            space.completed(space.base.with_layer(space.bounds.with_kept(self.kinds.draw(chances, rng))))
            for _ in range(count)
        ]


def fill_chances(weights: sparse.csr_array, theta: np.ndarray, face: Face) -> np.ndarray:
    """The probability of each candidate. The first direction of the face that it leans on settles it."""
    chances = expit(-(weights @ theta))
    for direction in reversed(face):
        lean = leaning(weights, direction)
        chances = np.where(lean == 0, chances, lean < 0)
    return chances

"""Weighted counts on a space with one free dimension: each candidate is filled independently."""

from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import expit

from maxent.engine import Engine, Face, Sampler
from maxent.independent.kinds import kinds_of
from maxent.independent.logistic import Logistic, leaning
from maxent.space import Space
from observables.complex import Complex
from observables.model import Model


def is_independent(space: Space, model: Model) -> bool:
    if space.where or len(space.free_dims) > 1 or not model.linear:
        return False
    dim = space.fixed_dim + 1
    return all(part.dim <= dim or part.dim > space.max_dim + part.boundary for part, _ in model.weights)


class Independent(Engine):
    method = "exact, with independent simplices"

    def __init__(self, space: Space, model: Model) -> None:
        self.space, self.kinds = space, kinds_of(space, model)
        self.weights = model.weight_matrix(model.frame.numbered(space.base, self.kinds.examples))
        self.offset = model.value(space.base if space.all_vertices else Complex())

    @cached_property
    def family(self) -> Logistic:  # type: ignore[override]
        return Logistic.merged(self.weights, self.kinds.sizes, self.offset)

    def totals(self, theta: np.ndarray, face: Face) -> tuple[float, np.ndarray]:
        return Logistic(self.weights, self.kinds.sizes, self.offset).on(face).log_z_and_mean(theta)

    def sampler(self, theta: np.ndarray, face: Face) -> Sampler:
        chances, space = fill_chances(self.weights, theta, face), self.space
        return lambda count, rng: [
            space.completed(space.base.with_layer(self.kinds.draw(chances, rng))) for _ in range(count)
        ]


def fill_chances(weights: sparse.csr_array, theta: np.ndarray, face: Face) -> np.ndarray:
    """The probability of each candidate. The first direction of the face that it leans on settles it."""
    chances = expit(-(weights @ theta))
    for direction in reversed(face):
        lean = leaning(weights, direction)
        chances = np.where(lean == 0, chances, lean < 0)
    return chances

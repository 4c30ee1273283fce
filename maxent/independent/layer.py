"""Weighted counts on a space with one free dimension: each candidate is filled independently."""

import numpy as np
from scipy import sparse
from scipy.special import expit

from maxent.engine import Engine, Face, Sampler
from maxent.independent.logistic import Logistic, leaning
from maxent.space import Space
from observables.complex import Complex
from observables.filling import candidates
from observables.model import Model


def is_independent(space: Space, model: Model) -> bool:
    if space.where or len(space.free_dims) > 1 or not model.linear:
        return False
    dim = space.fixed_dim + 1
    return all(part.dim <= dim or part.dim > space.max_dim + part.boundary for part, _ in model.weights)


class Independent(Engine):
    method = "exact, with independent simplices"
    family: Logistic

    def __init__(self, space: Space, model: Model) -> None:
        self.space, self.dim = space, space.fixed_dim + 1
        varying = [part for part, _ in model.weights if part.dim == self.dim and not part.boundary]
        self.rows = None
        if self.dim > space.max_dim or (self.dim and all(part.constant is not None for part in varying)):
            total = space.base.phi(self.dim) if self.dim <= space.max_dim else 0
            any_one = np.arange(self.dim + 1)[None][: min(total, 1)]
            weights, trials = model.weight_matrix(any_one), np.full(len(any_one), float(total))
        else:
            self.rows = space.base.candidates(self.dim)
            weights = model.weight_matrix(model.frame.numbered(space.base, self.rows))
            trials = np.ones(len(self.rows))
        self.family = Logistic(weights, trials, model.value(space.base if self.dim else Complex()))

    def sampler(self, theta: np.ndarray, face: Face) -> Sampler:
        chances, base = fill_chances(self.family.weights, theta, face), self.space.base

        def draw(rng: np.random.Generator) -> Complex:
            if self.rows is None:
                rows = candidates(base.rows(self.dim - 1), self.space.n, chances.sum(), rng)
            else:
                rows = self.rows[rng.random(len(chances)) < chances]
            return self.space.completed(base.with_layer(rows))

        return lambda count, rng: [draw(rng) for _ in range(count)]


def fill_chances(weights: sparse.csr_array, theta: np.ndarray, face: Face) -> np.ndarray:
    """The probability of each candidate. The first direction of the face that it leans on settles it."""
    chances = expit(-(weights @ theta))
    for direction in reversed(face):
        lean = leaning(weights, direction)
        chances = np.where(lean == 0, chances, lean < 0)
    return chances

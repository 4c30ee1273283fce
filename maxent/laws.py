"""From θ to the law that computes with it."""

from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd

from maxent.basis import Basis
from maxent.choice import choose_engine
from maxent.engine import Face
from maxent.law import ExactLaw, Law
from maxent.problem import Problem
from maxent.space import Space
from maxent.taper import Taper
from maxent.ties import Ties
from observables.complex import Complex
from observables.model import Model

_SUMMING = 4e-15  # the relative rounding error of a long sum


def law_for(
    space: Space,
    model: Model,
    theta: np.ndarray,
    face: Face = (),
    taper: Taper | None = None,
    method: str | None = None,
    seed: int = 0,
    tie: bool = True,
) -> Law:
    if tie and (ties := Ties.of(space, model, theta, *face, *([taper.tau, taper.centre] if taper else []))):
        reduced = (
            ties.common(theta),
            [ties.common(direction) for direction in face],
            taper and taper.tied(ties),
        )
        return TiedLaw(law_for(space, ties.reduced, *reduced, method, seed), ties, taper)
    if basis := Basis.of([(space, model)], taper):
        own = basis.back @ theta, [*map(basis.inner_direction, face)], basis.taper(taper)
        law = plain_law(space, basis.model(model), *own, method, seed)
        law.face = [*_sharpened(law, basis, face)]
        return RebasedLaw(law, basis, model, taper, theta)
    return plain_law(space, model, theta, face, taper, method, seed)


def _sharpened(law: Law, basis: Basis, face: Face) -> Iterator[np.ndarray]:
    """The law's face, without the tilt that a large origin has left in the user's units."""
    for inner, outer in zip(law.face, face, strict=True):
        if isinstance(law, ExactLaw):
            scale = abs(inner).max() / abs(basis.back @ outer).max()
            blur = _SUMMING * scale * (abs(basis.back) @ abs(outer))
            inner = law.engine.family.sharpened(inner, blur)
        yield inner


def plain_law(
    space: Space,
    model: Model,
    theta: np.ndarray,
    face: Face,
    taper: Taper | None,
    method: str | None,
    seed: int = 0,
) -> Law:
    """The engine's own law for the model as it stands."""
    if engine := choose_engine(space, model, method, taper):
        return ExactLaw(space, model, theta, face, engine, taper)
    from maxent.montecarlo.law import ChainLaw

    return ChainLaw(space, model, theta, face, taper, seed)


def recast(law: Law, tied: Model, problem: Problem, ties: Ties | None, basis: Basis | None) -> Law:
    """The law that a fit solved for, in the terms of its problem."""
    if basis:
        law = RebasedLaw(law, basis, tied, problem.tied(ties).taper)
    return TiedLaw(law, ties, problem.taper) if ties else law


class _Recast(Law):
    """The distribution of an `inner` law, with other statistics."""

    inner: Law

    @abstractmethod
    def _outer(self, means: np.ndarray) -> np.ndarray: ...

    def _outer_errors(self, errors: np.ndarray) -> np.ndarray:
        return self._outer(errors)

    @property
    def innermost(self) -> Law:
        return self.inner.innermost

    @property
    def log_z(self) -> float:
        return self.inner.log_z

    @cached_property
    def own_mean(self) -> np.ndarray:
        return self._outer(self.inner.own_mean)

    @property
    def mean_penalty(self) -> float:
        return self.inner.mean_penalty

    @property
    def entropy(self) -> float:
        return self.inner.entropy

    @property
    def error(self) -> dict[str, float]:
        return self.inner.error

    @property
    def phases(self) -> tuple[np.ndarray, np.ndarray]:
        weights, means = self.inner.phases
        return weights, self._outer(means)

    def exact_mean(self, query: Model) -> np.ndarray:
        return self.inner.exact_mean(query)

    def estimated_mean(self, query: Model) -> tuple[np.ndarray, np.ndarray]:
        if (columns := self.own_columns(query)) is None:
            return self.inner.estimated_mean(query)
        mean, error = self.inner.estimated_mean(self.inner.model)
        return self._outer(mean)[columns], self._outer_errors(error)[columns]

    def draws(self, count: int, rng: np.random.Generator, method: str | None) -> list[Complex]:
        return self.inner.draws(count, rng, method)

    def _own_draws(self, count: int, rng: np.random.Generator) -> list[Complex]:
        return self.draws(count, rng, None)


class TiedLaw(_Recast):
    """A law with a parameter per vertex, computed through its `inner` one with a parameter per class."""

    def __init__(self, inner: Law, ties: Ties, taper: Taper | None) -> None:
        face = [direction[ties.index] for direction in inner.face]
        super().__init__(inner.space, ties.full, inner.theta[ties.index], face, taper)
        self.inner, self.ties = inner, ties

    def _outer(self, means: np.ndarray) -> np.ndarray:
        return self.ties.shared(means)

    def is_on_face(self, x: np.ndarray, blur: np.ndarray | float = 0) -> bool:
        return self.inner.is_on_face(self.ties.summed(x))

    def energy(self, x: np.ndarray) -> float:
        return self.inner.energy(self.ties.summed(x))


class RebasedLaw(_Recast):
    """A law in the user's units, computed through its `inner` one in those of a basis."""

    def __init__(
        self, inner: Law, basis: Basis, model: Model, taper: Taper | None, theta: np.ndarray | None = None
    ) -> None:
        theta = basis.forward @ inner.theta if theta is None else theta
        super().__init__(inner.space, model, theta, [*map(basis.outer_direction, inner.face)], taper)
        self.inner, self.basis = inner, basis

    def _outer(self, means: np.ndarray) -> np.ndarray:
        return self.basis.outer(means)

    def _outer_errors(self, errors: np.ndarray) -> np.ndarray:
        """A bound, and a close one: where a component has several parts, one outweighs the rest."""
        return errors @ abs(self.basis.back)

    @property
    def log_z(self) -> float:
        return self.inner.log_z - self.basis.shift @ self.inner.theta

    def is_on_face(self, x: np.ndarray, blur: np.ndarray | float = 0) -> bool:
        return self.inner.is_on_face(self.basis.inner(x), _SUMMING * abs(x) @ abs(self.basis.forward))

    def energy(self, x: np.ndarray) -> float:
        return self.inner.energy(self.basis.inner(x)) + self.basis.shift @ self.inner.theta

    def distribution(self, query: Model) -> pd.Series:
        return self.inner.distribution(query)

    def drawing_by(self, method: str | None) -> Law:
        return RebasedLaw(self.inner.drawing_by(method), self.basis, self.model, self.taper, self.theta)

    def quick_values(self, query: Model, count: int, rng: np.random.Generator) -> np.ndarray | None:
        if (columns := self.own_columns(query)) is None:
            return None
        values = self.inner.quick_values(self.inner.model, count, rng)
        return None if values is None else self._outer(values)[:, columns]

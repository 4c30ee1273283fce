"""From θ to the law that computes with it."""

from functools import cached_property

import numpy as np

from maxent.choice import choose_engine
from maxent.engine import Face
from maxent.law import ExactLaw, Law
from maxent.space import Space
from maxent.taper import Taper
from maxent.ties import Ties
from observables.complex import Complex
from observables.model import Model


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
    if engine := choose_engine(space, model, method, taper):
        return ExactLaw(space, model, theta, face, engine, taper)
    from maxent.montecarlo.law import ChainLaw

    return ChainLaw(space, model, theta, face, taper, seed)


class TiedLaw(Law):
    """A law with a parameter per vertex, computed through its `inner` one with a parameter per class."""

    def __init__(self, inner: Law, ties: Ties, taper: Taper | None) -> None:
        face = [direction[ties.index] for direction in inner.face]
        super().__init__(inner.space, ties.full, inner.theta[ties.index], face, taper)
        self.inner, self.ties = inner, ties

    @property
    def log_z(self) -> float:
        return self.inner.log_z

    @cached_property
    def own_mean(self) -> np.ndarray:
        return self.ties.shared(self.inner.own_mean)

    @property
    def mean_penalty(self) -> float:
        return self.inner.mean_penalty

    @property
    def error(self) -> dict[str, float]:
        return self.inner.error

    @property
    def phases(self) -> tuple[np.ndarray, np.ndarray]:
        weights, means = self.inner.phases
        return weights, self.ties.shared(means)

    def exact_mean(self, query: Model) -> np.ndarray:
        return self.inner.exact_mean(query)

    def estimated_mean(self, query: Model) -> tuple[np.ndarray, np.ndarray]:
        if (columns := self.own_columns(query)) is None:
            return self.inner.estimated_mean(query)
        mean, error = (
            self.ties.shared(each)[columns] for each in self.inner.estimated_mean(self.inner.model)
        )
        return mean, error

    def draws(self, count: int, rng: np.random.Generator, method: str | None) -> list[Complex]:
        return self.inner.draws(count, rng, method)

    def _own_draws(self, count: int, rng: np.random.Generator) -> list[Complex]:
        return self.draws(count, rng, None)

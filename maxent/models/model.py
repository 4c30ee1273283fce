"""Everything that defines an ensemble except θ, as one immutable value."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from maxent.models.basis import Basis
from maxent.models.taper import Taper
from maxent.models.ties import Ties
from maxent.spaces.space import Space
from observables.terms.statistics import Statistics

Face = Sequence[np.ndarray]
"""Directions u: the law lives where each u·x in turn is least. Empty off the boundary."""

_SUMMING = 4e-15  # the relative rounding error of a long sum


@dataclass(frozen=True, eq=False)
class Model:
    """P(C) ∝ exp(−θ·x(C) − taper), on a face of a space.

    Engines see only `reduced`: the same law with tied vertices summed, and then in the coordinates of the basis.
    """

    space: Space
    stats: Statistics
    taper: Taper | None = None
    face: Face = ()
    ties: Ties | None = None
    basis: Basis | None = None

    def on(self, face: Iterable[np.ndarray]) -> Model:
        return replace(self, face=tuple(face))

    def penalty(self, x: np.ndarray) -> Any:
        """What H has besides θ·x."""
        return self.taper.penalty(x) if self.taper else 0.0

    @property
    def curvature(self) -> np.ndarray:
        """Half the second derivative of H in each component."""
        return self.taper.tau if self.taper else np.zeros(self.stats.size)

    @property
    def is_linear(self) -> bool:
        """Whether H is just θ·x."""
        return self.taper is None

    @property
    def is_by_statistics(self) -> bool:
        """Whether H depends on a complex only through x; a taper on tied degrees looks at each vertex."""
        return self.taper is None or not len(self.taper.degrees)

    def padded(self, stats: Statistics, before: int) -> Model:
        """The same law on `stats`, which hold this model's from position `before` on."""
        ends = before, stats.size - before - self.stats.size
        face = [np.pad(direction, ends) for direction in self.face]
        return Model(self.space, stats, self.taper and self.taper.padded(*ends), face)

    def tied(self, *values: np.ndarray) -> Model:
        """With those vertices tied on which the model and each of `values` agree."""
        own = [*self.face, *([self.taper.tau, self.taper.centre] if self.taper else [])]
        return replace(self, ties=Ties.of(self.space, self.stats, *values, *own))

    @cached_property
    def by_class(self) -> Model:
        if (ties := self.ties) is None:
            return self
        return Model(
            self.space, ties.reduced, self.taper and self.taper.tied(ties), [*map(ties.common, self.face)]
        )

    @cached_property
    def reduced(self) -> Model:
        model, basis = self.by_class, self.basis
        if basis is None:
            return model
        taper = model.taper
        if taper:  # no step of a basis mixes other statistics into a tapered one
            taper = Taper(taper.tau * basis.back.diagonal() ** 2, basis.inner(taper.centre), taper.degrees)
        return Model(self.space, basis.stats(model.stats), taper, [*map(basis.inner_direction, model.face)])

    def reduced_theta(self, theta: np.ndarray) -> np.ndarray:
        theta = self.ties.common(theta) if self.ties else theta
        return self.basis.back @ theta if self.basis else theta

    def reduced_values(self, x: np.ndarray) -> tuple[np.ndarray, Any]:
        """x as engines see it, and how far rounding may have moved that."""
        x = self.ties.summed(x) if self.ties else x
        return (self.basis.inner(x), _SUMMING * abs(x) @ abs(self.basis.forward)) if self.basis else (x, 0)

    def full_theta(self, theta: np.ndarray) -> np.ndarray:
        return self.by_vertex(self.basis.forward @ theta if self.basis else theta)

    def full_direction(self, direction: np.ndarray) -> np.ndarray:
        return self.by_vertex(self.basis.outer_direction(direction) if self.basis else direction)

    def full_means(self, means: np.ndarray) -> np.ndarray:
        return self.shared(self.basis.outer(means) if self.basis else means)

    def full_errors(self, errors: np.ndarray) -> np.ndarray:
        """A bound, and a close one: where a component has several parts, one outweighs the rest."""
        return self.shared(errors @ abs(self.basis.back) if self.basis else errors)

    def by_vertex(self, values: np.ndarray) -> np.ndarray:
        """Each class's value, for each of its vertices."""
        return values[self.ties.index] if self.ties else values

    def shared(self, totals: np.ndarray) -> np.ndarray:
        """Each class's total, split evenly among its vertices."""
        return (totals / self.ties.sizes)[..., self.ties.index] if self.ties else totals

    def energy_shift(self, reduced_theta: np.ndarray) -> float:
        """θ·x less the same for the reduced model."""
        return float(self.basis.shift @ reduced_theta) if self.basis else 0.0


def standardised(models: Sequence[Model], held: Any = False) -> list[Model]:
    """Models that share θ, with one basis if their covariates need it. It only scales what is `held`."""
    tied = [each.by_class for each in models]
    basis = Basis.of([(each.space, each.stats) for each in tied], tied[0].curvature > 0, held)
    return [replace(each, basis=basis) for each in models] if basis else list(models)

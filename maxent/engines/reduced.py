"""From θ to the law that computes with it, by way of the reduced model."""

from functools import cached_property

import numpy as np

from maxent.engines.choice import choose_engine
from maxent.engines.interface import Law
from maxent.engines.summed import ExactLaw
from maxent.models.model import Model, standardised
from observables.complexes.complex import Complex

_SUMMING = 4e-15  # the relative rounding error of a long sum


def law_for(
    model: Model, theta: np.ndarray, method: str | None = None, seed: int = 0, tie: bool = True
) -> Law:
    (model,) = standardised([model.tied(theta) if tie else model])
    law = choose_engine(model.reduced, method).law(model.reduced_theta(theta), seed)
    if model.basis and isinstance(
        law, ExactLaw
    ):  # a large origin leaves the user's directions slightly askew
        back, face = model.basis.back, []
        for inner, outer in zip(law.model.face, model.by_class.face, strict=True):
            blur = _SUMMING * abs(inner).max() / abs(back @ outer).max() * (abs(back) @ abs(outer))
            face.append(law.sums.family.sharpened(inner, blur))
        law = ExactLaw(law.model.on(face), law.theta, law.sums)
    return in_full(model, law, theta)


def in_full(model: Model, law: Law, theta: np.ndarray | None = None) -> Law:
    """A law of `model.reduced`, as one of the model itself."""
    return FullLaw(model, law, theta) if model.ties or model.basis else law


class FullLaw(Law):
    """A law with a parameter per vertex and in the user's units, computed through that of the reduced model."""

    def __init__(self, model: Model, law: Law, theta: np.ndarray | None) -> None:
        super().__init__(
            model.on(map(model.full_direction, law.model.face)),
            model.full_theta(law.theta) if theta is None else theta,
        )
        self._law, self.method = law, law.method

    @property
    def reduced(self) -> Law:
        return self._law

    @property
    def log_z(self) -> float:
        return self._law.log_z - self.model.energy_shift(self._law.theta)

    @cached_property
    def mean(self) -> np.ndarray:
        return self.model.full_means(self._law.mean)

    @property
    def mean_error(self) -> np.ndarray:
        return self.model.full_errors(self._law.mean_error)

    @property
    def mean_penalty(self) -> float:
        return self._law.mean_penalty

    @property
    def entropy(self) -> float:
        return self._law.entropy

    @property
    def error(self) -> dict[str, float]:
        return self._law.error

    @property
    def phases(self) -> tuple[np.ndarray, np.ndarray]:
        weights, means = self._law.phases
        return weights, self.model.full_means(means)

    @property
    def phase_descriptions(self) -> list[str]:
        return self._law.phase_descriptions

    def draws(self, count: int, rng: np.random.Generator) -> list[Complex]:
        return self._law.draws(count, rng)

    def values(self, count: int, rng: np.random.Generator) -> np.ndarray | None:
        found = None if self.model.ties else self._law.values(count, rng)
        return None if found is None else self.model.full_means(found)

    def is_on_face(self, x: np.ndarray, blur: np.ndarray | float = 0) -> bool:
        return self._law.is_on_face(*self.model.reduced_values(x))

    def energy(self, x: np.ndarray) -> float:
        return self._law.energy(self.model.reduced_values(x)[0]) + self.model.energy_shift(self._law.theta)

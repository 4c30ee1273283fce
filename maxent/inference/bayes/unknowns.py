"""What a posterior is over: the free components of some layers, in the coordinates that engines see."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import block_diag

from maxent.estimation.estimate import Estimate
from maxent.models.model import standardised
from maxent.models.problem import Group, Problem
from maxent.spaces.completions import completions
from observables.errors import InputError
from solvers.holding import Held


class Affine(NamedTuple):
    """A map from the unknowns, for numpy or JAX, and for one point or a row each."""

    matrix: Any
    offset: Any

    def __call__(self, u: Any) -> Any:
        return u @ self.matrix.T + self.offset


class Part(NamedTuple):
    """One factor of the likelihood."""

    group: Group
    theta: Affine
    """To the θ of the group's model."""
    is_sampled: bool
    sign: int = 1
    """−1 for the completions of a complex with missing simplices, whose Z is in the numerator."""


@dataclass(frozen=True, eq=False)
class Unknowns:
    """ln P(data | u) = −target·u − Σ copies ln Z(θ of the part), and a constant."""

    parts: list[Part]
    target: np.ndarray
    start: np.ndarray
    theta: Affine
    """To the user's θ."""
    names: list[str]
    """Of the user's θ."""

    @classmethod
    def of(cls, estimates: Sequence[Estimate], order: np.ndarray | slice = slice(None)) -> Unknowns:
        """`order` arranges the layers' components, end to end, as the user's θ."""
        layers = [*map(_layer, estimates)]
        ends = np.cumsum([0, *(len(each.start) for each in layers)])
        parts = [
            part._replace(theta=Affine(np.pad(matrix, [(0, 0), (first, ends[-1] - last)]), offset))
            for each, first, last in zip(layers, ends, ends[1:], strict=False)
            for part in each.parts
            for matrix, offset in [part.theta]
        ]
        matrices, offsets = zip(*(each.theta for each in layers), strict=True)
        return cls(
            parts,
            np.concatenate([each.target for each in layers]),
            np.concatenate([each.start for each in layers]),
            Affine(block_diag(*matrices)[order], np.concatenate(offsets)[order]),
            np.concatenate([each.names for each in layers])[order].tolist(),
        )


def held(estimate: Estimate) -> Held:
    """What the fit was given, if a posterior can take it."""
    if estimate.problem.decays:
        raise InputError("a posterior takes each decay as given: fit again without estimate=True")
    holding = estimate.problem.holding
    for name in estimate.stats.names[np.isinf(holding.values)]:
        raise InputError(
            f"a posterior needs a finite θ, but {name} is fixed at infinity; give it a large value"
        )
    return holding


def _layer(estimate: Estimate) -> Unknowns:
    """Without the fit's face, since the prior keeps θ finite; and without its ties, since each vertex has its own θ."""
    holding, problem = held(estimate), estimate.problem
    free = ~holding.mask
    models = [replace(each, face=(), ties=None, basis=None) for each in problem.models]
    if free.all():  # a basis would mix held components with free ones
        models = standardised(models)
    reduced = Problem.of_data(problem.with_models(models).groups).reduced
    inner, basis = Affine(np.eye(len(free))[:, free], holding.applied(np.zeros(len(free)))), models[0].basis
    parts, target = [Part(group, inner, estimate.is_sampled) for group in reduced.groups], reduced.target
    for model, c in ((model, c) for model, observed in reduced.groups for c in observed if c.missing):
        parts.append(Part(Group(replace(model, space=completions(c, model.space))), inner, False, -1))
        target = target - model.stats.value(c)
    return Unknowns(
        parts,
        target[free],
        models[0].reduced_theta(estimate.laws[0].theta)[free],
        Affine(basis.forward.toarray(), inner.offset) if basis else inner,
        list(estimate.stats.names),
    )

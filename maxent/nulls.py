"""The ensembles of a fit. A layered fit has several, by how much of the observed skeleton they keep."""

from __future__ import annotations

from collections.abc import Hashable
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from maxent.delta import Delta
from maxent.distribution import Distribution
from maxent.ensemble import Ensemble
from maxent.estimate import Estimate
from maxent.law import Law
from maxent.layered import FittedLayer, Layer, Layered, UniformLayer
from maxent.space import Space
from observables.complex import Complex
from observables.errors import InputError

if TYPE_CHECKING:
    from maxent.result import Fit


def null_names(fit: Fit, given: int | None = None) -> dict[int | None, str]:
    """The nulls to show, by the dimension that each keeps: the one asked for, or both ends."""
    if fit.layers is None:
        if given is not None:
            raise InputError("given= picks a null of a layered fit; this fit has only one")
        return {None: "fitted"}
    choices = range(fit.layers[0] - 1, fit.layers[-1])
    if given is not None and given not in choices:
        raise InputError(
            f"given must be one of {list(choices)}, the dimension up to which the data are kept; got {given!r}"
        )
    kept = dict.fromkeys([choices[-1], choices[0]] if given is None else [given])
    return {
        dim: "all redrawn" if dim < 1 else "given the graph" if dim == 1 else f"given the {dim}-skeleton"
        for dim in kept
    }


def ensembles(fit: Fit, given: int | None) -> list[Distribution]:
    """One for each observed complex; those that can be are the same object."""
    if fit.layers is None or fit.observed is None:
        by_space = {
            id(group.space): Ensemble.of(law)
            for group, law in zip(fit.estimates[0].problem.groups, fit.estimates[0].laws, strict=True)
        }
        return [by_space[id(space)] for space in fit.spaces]
    kept = fit.layers[0] - 1 if given is None else given
    built: dict[Hashable, Distribution] = {}
    found = []
    for space, c in zip(fit.observed.spaces, fit.observed.complexes, strict=True):
        base = c.skeleton(kept) if kept >= 0 else space.base
        if (id(space), base) not in built:
            built[id(space), base] = _layered(fit, space, c, Space.around(base, kept, fit.layers[-1]))
        found.append(built[id(space), base])
    return found


def _layered(fit: Fit, whole: Space, c: Complex, space: Space) -> Distribution:
    layers = [
        (dim, each)
        for dim, each in zip(fit.layers or (), fit.estimates, strict=True)
        if dim > space.fixed_dim
    ]
    # A layer that had no candidate tells nothing about filling, so it stays empty.
    p = [np.nan_to_num(fit.p[f"f({dim})"]) for dim, each in layers if fit.is_kahle(each)]
    if space.fixed_dim == 0 and len(p) == len(layers):
        return Delta(space.base.labels, p, attributes=space.base.attributes)
    if fit.is_per_simplex and len(layers) == len(fit.estimates):
        return _per_simplex(fit, whole)
    first = _own_law(layers[0][1], c.skeleton(layers[0][0]))
    if len(layers) == 1:
        return Ensemble.of(first)
    built: list[Layer] = []
    for dim, each in layers:
        if fit.is_kahle(each):
            built.append(UniformLayer(dim, space.n, np.nan_to_num(fit.p[f"f({dim})"])))
        else:
            face = [1.0 * each.idle] * bool(each.idle.any()) + each.face
            model = _own_law(each, c.skeleton(dim)).model
            built.append(
                FittedLayer(dim, model, each.finite_theta, face, each.problem.taper, None if built else first)
            )
    return Layered(space, built)


def _own_law(estimate: Estimate, c: Complex) -> Law:
    """The law of the group in which this complex was observed."""
    pairs = zip(estimate.problem.groups, estimate.laws, strict=True)
    found = (
        law for group, law in pairs if any(c == each and _same_attributes(c, each) for each in group.observed)
    )
    return next(found, estimate.laws[0])


def _same_attributes(first: Complex, second: Complex) -> bool:
    table = first.attributes
    return table is None or table.equals(second.attributes)


def _per_simplex(fit: Fit, space: Space) -> Delta:
    simplices = [each for d in range(space.max_dim + 1) for each in combinations(space.vertices, d + 1)]
    p = fit.p.fillna(0.0).to_numpy(copy=True)
    p[: space.n] = np.where(space.all_vertices, 1.0, p[: space.n])
    return Delta(
        space.base.labels,
        dict(zip(simplices, p, strict=True)),
        max_dim=space.max_dim,
        attributes=space.base.attributes,
    )

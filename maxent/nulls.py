"""The ensembles of a fit. A layered fit has several, by how much of the observed skeleton they keep."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from math import comb
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import expit

from maxent.delta import Delta
from maxent.distribution import Distribution
from maxent.ensemble import Ensemble
from maxent.estimate import Estimate
from maxent.independent.layer import is_independent
from maxent.law import Law
from maxent.layered import FittedLayer, Layered, UniformLayer
from maxent.observed import model_on
from maxent.space import Space
from observables.complex import Complex
from observables.errors import InputError, whole_number
from observables.rows import subsets

if TYPE_CHECKING:
    from maxent.result import Fit


@dataclass(frozen=True, eq=False)
class Coins:
    """A layer whose candidates are filled independently: all with one probability, or each with its own."""

    is_uniform: bool
    rows: np.ndarray
    """Every simplex of the dimension, or one that stands for them all."""
    p: np.ndarray
    """For each row; NaN where the data had no candidate."""
    by_component: np.ndarray

    @classmethod
    def of(cls, estimate: Estimate, layer: int | None) -> Coins | None:
        """Judged by the weights that the terms offer, however they are written."""
        model, groups = estimate.model, estimate.problem.groups
        if estimate.problem.taper or not all(is_independent(each.space, each.model) for each in groups):
            return None
        n, dim = (
            len(model.frame.labels),
            max(each.space.fixed_dim for each in groups) + 1 if layer is None else layer,
        )
        if model.counts_only and dim > 0:
            rows = np.arange(dim + 1)[None]
        elif (
            layer is not None
            and model.size >= comb(n, dim + 1)
            and all(part.support is not None for part, _ in model.weights)
        ):
            rows = subsets(n, dim + 1)
        else:
            return None
        weights = model.weight_matrix(rows)
        simplex, component = weights.nonzero()
        if len(set(simplex)) < len(rows) or len(set(component)) < len(component):
            return None
        known, by_component = ~np.isnan(estimate.theta), np.full(model.size, np.nan)
        p = np.where(abs(weights) @ known > 0, expit(-(weights @ np.where(known, estimate.theta, 0))), np.nan)
        by_component[component] = p[simplex]
        return cls(model.counts_only, rows, p, by_component)


def null_names(fit: Fit, given: int | None = None) -> dict[int | None, str]:
    """The nulls to show, by the dimension that each keeps: the one asked for, or both ends."""
    if fit.layers is None:
        if given is not None:
            raise InputError("given= picks a null of a layered fit; this fit has only one")
        return {None: "fitted"}
    choices = range(fit.layers[0] - 1, fit.layers[-1])
    if given is not None and whole_number(given, "given", -1) not in choices:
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
    if fit.is_per_simplex and len(layers) == len(fit.estimates):
        return _per_simplex(fit, whole)
    is_delta = space.fixed_dim == 0 and all(fit.is_kahle(each) for _, each in layers)
    first = None if is_delta else _own_law(layers[0][1], c.skeleton(layers[0][0]))
    if first and len(layers) == 1:
        return Ensemble.of(first)
    built: list[Any] = []
    for dim, each in layers:
        if fit.is_kahle(each):
            # A layer that had no candidate tells nothing about filling, so it stays empty.
            built.append(UniformLayer(dim, space.n, np.nan_to_num(fit.coins[each].p[0]), each.model))
        else:
            face = [1.0 * each.idle] * bool(each.idle.any()) + each.face
            model = model_on(whole, c, each.model.terms, dim)
            built.append(
                FittedLayer(dim, model, each.finite_theta, face, each.problem.taper, None if built else first)
            )
    if not is_delta:
        return Layered(space, built)
    delta = Delta(space.base.labels, [each.p for each in built], attributes=space.base.attributes)
    delta.layers = built[: len(delta.layers)]  # the same coins, which also know the fitted terms
    return delta


def _own_law(estimate: Estimate, c: Complex) -> Law:
    """The law of the group in which this complex was observed."""
    pairs = zip(estimate.problem.groups, estimate.laws, strict=True)
    found = (
        law for group, law in pairs if any(c == each and _same_attributes(c, each) for each in group.observed)
    )
    return next(found, estimate.laws[0])


def _same_attributes(first: Complex, second: Complex) -> bool:
    table = first.attributes
    return second.attributes is None if table is None else table.equals(second.attributes)


def _per_simplex(fit: Fit, space: Space) -> Delta:
    p = dict.fromkeys(space.base.simplices(0), 1.0)
    for coins in fit.coins.values():
        p.update(zip(space.base.named(coins.rows), np.nan_to_num(coins.p), strict=True))
    return Delta(space.base.labels, p, max_dim=space.max_dim, attributes=space.base.attributes)

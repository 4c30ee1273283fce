"""The ensembles of a fit. A layered fit has several, by how much of the observed skeleton they keep."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from math import comb
from typing import Any

import numpy as np
from scipy.special import expit

from maxent.engines.independent.engine import IndependentEngine
from maxent.engines.interface import Law
from maxent.ensembles.delta import DeltaEnsemble
from maxent.ensembles.distribution import Distribution
from maxent.ensembles.layered import FittedLayer, Layered, UniformLayer
from maxent.estimation.estimate import Estimate
from maxent.estimation.observed import Observed, stats_on
from maxent.spaces.space import Space
from observables.complexes.complex import Complex
from observables.complexes.rows import subsets
from observables.errors import InputError, whole_number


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
        stats, models = estimate.stats, estimate.problem.models
        if not all(map(IndependentEngine.suits, models)) or any(each.by_complex for each in stats.by_term):
            return None
        n, dim = (
            len(stats.frame.labels),
            max(each.space.fixed_dim for each in models) + 1 if layer is None else layer,
        )
        if stats.counts_only and dim > 0:
            rows = np.arange(dim + 1)[None]
        elif (
            layer is not None
            and stats.size >= comb(n, dim + 1)
            and all(part.support is not None for part, _ in stats.weights)
        ):
            rows = subsets(n, dim + 1)
        else:
            return None
        weights = stats.weight_matrix(rows)
        simplex, component = weights.nonzero()
        if len(set(simplex)) < len(rows) or len(set(component)) < len(component):
            return None
        known, by_component = ~np.isnan(estimate.theta), np.full(stats.size, np.nan)
        p = np.where(abs(weights) @ known > 0, expit(-(weights @ np.where(known, estimate.theta, 0))), np.nan)
        by_component[component] = p[simplex]
        return cls(stats.counts_only, rows, p, by_component)


@dataclass(frozen=True, eq=False)
class Nulls:
    estimates: Sequence[Estimate]
    layers: Sequence[int] | None
    observed: Observed | None
    delta: type[DeltaEnsemble]
    layered: type[Layered]

    @cached_property
    def coins(self) -> dict[Estimate, Coins]:
        """The layers that fill their candidates as Δ does."""
        layers = zip_longest(self.estimates, self.layers or ())
        return {each: coins for each, layer in layers if (coins := Coins.of(each, layer))}

    @property
    def is_per_simplex(self) -> bool:
        """Whether every simplex, from the vertices up, has a probability of its own."""
        if self.layers is None or self.layers[0] > 1:
            return False
        own = all(each in self.coins and not self.coins[each].is_uniform for each in self.estimates)
        return own and any(part.dim == 0 for each in self.estimates for part, _ in each.stats.weights)

    def is_kahle(self, estimate: Estimate) -> bool:
        """Whether this layer fixes its number of simplices and nothing else, in closed form."""
        return estimate in self.coins and self.coins[estimate].is_uniform and not estimate.is_sampled

    def names(self, given: int | None = None) -> dict[int | None, str]:
        """The nulls to show, by the dimension that each keeps: the one asked for, or both ends."""
        if self.layers is None:
            if given is not None:
                raise InputError("given= picks a null of a layered fit; this fit has only one")
            return {None: "fitted"}
        choices = range(self.layers[0] - 1, self.layers[-1])
        if given is not None and whole_number(given, "given", -1) not in choices:
            raise InputError(
                f"given must be one of {list(choices)}, the dimension up to which the data are kept; got {given!r}"
            )
        kept = dict.fromkeys([choices[-1], choices[0]] if given is None else [given])
        return {
            dim: "all redrawn" if dim < 1 else "given the graph" if dim == 1 else f"given the {dim}-skeleton"
            for dim in kept
        }

    def ensembles(self, given: int | None) -> list[Distribution]:
        """One for each observed complex; those that can be are the same object."""
        if self.layers is None or self.observed is None:
            by_space = {
                id(group.model.space): self.delta.exponential.of(law)
                for group, law in zip(self.estimates[0].problem.groups, self.estimates[0].laws, strict=True)
            }
            return (
                [by_space[id(space)] for space in self.observed.spaces]
                if self.observed
                else [*by_space.values()]
            )
        kept = self.layers[0] - 1 if given is None else given
        built: dict[Hashable, Distribution] = {}
        found = []
        for space, c in zip(self.observed.spaces, self.observed.complexes, strict=True):
            own = space.above(c, kept, self.layers[-1])
            if (id(space), own) not in built:
                built[id(space), own] = self._layered(space, c, own)
            found.append(built[id(space), own])
        return found

    def _layered(self, whole: Space, c: Complex, space: Space) -> Distribution:
        layers = [
            (dim, each)
            for dim, each in zip(self.layers or (), self.estimates, strict=True)
            if dim > space.fixed_dim
        ]
        if self.is_per_simplex and len(layers) == len(self.estimates) and not space.bounds:
            return self._per_simplex(whole)
        is_delta = (
            space.fixed_dim == 0 and not space.bounds and all(self.is_kahle(each) for _, each in layers)
        )
        first = None if is_delta else _own_law(layers[0][1], space.above(c, space.fixed_dim, layers[0][0]), c)
        if first and len(layers) == 1:
            return self.delta.exponential.of(first)
        built: list[Any] = []
        for dim, each in layers:
            if self.is_kahle(each) and not space.bounds.limits(dim):
                # A layer that had no candidate tells nothing about filling, so it stays empty.
                built.append(UniformLayer(dim, space.n, np.nan_to_num(self.coins[each].p[0]), each.stats))
            else:
                face = [1.0 * each.idle] * bool(each.idle.any()) + [*each.laws[0].model.face]
                model = replace(
                    each.problem.model,
                    space=space,
                    stats=stats_on(whole, c, each.stats.terms, dim),
                    face=face,
                    ties=None,
                    basis=None,
                )
                built.append(FittedLayer(dim, model, each.laws[0].theta, None if built else first))
        if not is_delta:
            return self.layered(space, built)
        delta = self.delta(space.base.labels, [each.p for each in built], attributes=space.base.attributes)
        delta.layers = built[: len(delta.layers)]  # the same coins, which also know the fitted terms
        return delta

    def _per_simplex(self, space: Space) -> DeltaEnsemble:
        p = dict.fromkeys(space.base.simplices(0), 1.0)
        for coins in self.coins.values():
            p.update(zip(space.base.named(coins.rows), np.nan_to_num(coins.p), strict=True))
        return self.delta(space.base.labels, p, max_dim=space.max_dim, attributes=space.base.attributes)


def _own_law(estimate: Estimate, space: Space, c: Complex) -> Law:
    """The law of the group in which this complex was observed, on this layer's space."""
    c, pairs = c.skeleton(space.max_dim), zip(estimate.problem.groups, estimate.laws, strict=True)
    found = (
        law
        for group, law in pairs
        if group.model.space == space
        and any(c == each and _same_attributes(c, each) for each in group.observed)
    )
    return next(found, estimate.laws[0])


def _same_attributes(first: Complex, second: Complex) -> bool:
    table = first.attributes
    return second.attributes is None if table is None else table.equals(second.attributes)

"""Fitted probabilities of given simplices."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import cast

import numpy as np
import pandas as pd

from maxent import work
from maxent.engines.independent.engine import IndependentEngine, fill_chances
from maxent.ensembles.distribution import AVERAGED_DRAWS, Distribution
from maxent.ensembles.ensemble import Ensemble
from maxent.ensembles.layered import FittedLayer, Layered
from maxent.estimation.result import Result
from maxent.spaces.space import Space
from observables.complexes.filling import face_positions
from observables.complexes.labels import label_array
from observables.complexes.rows import VERTEX, faces, locate, no_rows, unique_rows
from observables.complexes.sets import joined, supported
from observables.errors import InputError, is_collection, require
from observables.terms.indicators import presence
from observables.terms.statistics import Statistics
from observables.terms.term import Frame

_RULE = "predict takes a list of simplices, such as [(1, 2), (1, 2, 3)]"


def predict(fit: Result, simplices: Iterable[Iterable[Hashable]] | None, seed: work.Seed) -> pd.Series:
    if simplices is None:
        return _missing(fit, seed)
    require(is_collection(simplices), _RULE, simplices)
    listed, by_dim = [_checked(simplex) for simplex in simplices], defaultdict(list)
    known = {}
    if fit.observed and fit.observed.has_gaps and len(fit.spaces) == 1:
        known = {frozenset(simplex): chance for simplex, chance in _missing(fit, seed).items()}
    chances = np.array([known.get(frozenset(simplex), np.nan) for simplex in listed])
    for position, simplex in enumerate(listed):
        if frozenset(simplex) not in known:
            by_dim[len(simplex) - 1].append(position)
    for dim, positions in by_dim.items():
        layers = list(fit.layers or [dim])
        estimate = fit.estimates[layers.index(dim) if dim in layers else 0 if dim < layers[0] else -1]
        if len(estimate.laws) > 1:
            raise InputError(
                "the pooled complexes differ; ask one of them, as in fit.ensembles[i].mean('a(1, 2)')"
            )
        ensemble = Ensemble.of(estimate.laws[0])
        chances[positions] = _chances(ensemble, _rows(ensemble.space, [listed[i] for i in positions]), seed)
    return _series(chances, listed)


def _series(chances: np.ndarray, simplices: list[tuple[Hashable, ...]]) -> pd.Series:
    return pd.Series(chances, pd.Index(simplices, tupleize_cols=False, dtype=object), name="probability")


def _missing(fit: Result, seed: work.Seed) -> pd.Series:
    """The simplices that were named as missing, and those that they could complete; by complex, if pooled."""
    if not (fit.observed and fit.observed.has_gaps):
        raise InputError(f"no simplex is missing, so {_RULE}")
    found = []
    for c, whole, ensemble in zip(fit.observed.complexes, fit.spaces, fit.completions, strict=True):
        space = ensemble.space
        layers = [
            joined(c.missing_rows(dim), space.bounds.listed.get(dim, no_rows(dim)), space.n)
            for dim in range(
                1, max([1, *space.bounds.listed, *(len(each) - 1 for each in c.missing[-1:])]) + 1
            )
        ]
        chances = np.concatenate([_chances(ensemble, rows, seed) for rows in layers])
        chances[np.concatenate(_undetermined(fit, space, whole.frame, layers))] = np.nan
        found.append(_series(chances, [simplex for rows in layers for simplex in c.named(rows)]))
    return (
        found[0]
        if len(found) == 1
        else pd.concat(found, keys=range(len(found)), names=["complex", "simplex"])
    )


def _undetermined(fit: Result, space: Space, frame: Frame, layers: list[np.ndarray]) -> list[np.ndarray]:
    """Which of these rows, from the edges up, are unknown and have a chance that rests on an undetermined θ."""
    found = [np.zeros(len(rows), bool) for rows in layers]
    for estimate in fit.estimates:
        idle = np.arange(estimate.stats.size) == np.flatnonzero(estimate.idle)[:, None]
        if len(directions := np.array([*estimate.blind, *idle], float)):
            stats = Statistics.of(estimate.stats.terms, frame)
            is_weighed = stats.by_component(
                lambda each: any(not part.boundary for part in each.weights or ())
            )
            for own, rows in zip(found, layers, strict=True):
                weights = stats.weight_matrix(frame.numbered(space.base, rows))
                own |= (abs(weights @ directions.T) > 1e-6).any(axis=1) | directions[:, ~is_weighed].any()
    for place, rows in enumerate(layers):
        if place:
            doubtful = layers[place - 1][found[place - 1]]
            found[place] |= (face_positions(doubtful, rows, space.n) >= 0).any(axis=1)
        found[place] &= locate(space.bounds.listed.get(place + 1, rows[:0]), rows, space.n) >= 0
    return found


def _checked(simplex: Iterable[Hashable]) -> tuple[Hashable, ...]:
    if not is_collection(simplex) or not (own := tuple(label_array(simplex).tolist())):
        raise InputError(f"{_RULE}; it holds {simplex!r}")
    if len(set(own)) < len(own):
        raise InputError(f"the simplex {own} repeats a vertex")
    return own


def _rows(space: Space, simplices: list[tuple[Hashable, ...]]) -> np.ndarray:
    members = label_array(vertex for simplex in simplices for vertex in simplex)
    rows = space.frame.index.get_indexer(members)
    if (rows < 0).any():
        raise InputError(f"there is no vertex {members.tolist()[rows.argmin()]!r}")
    if len(simplices[0]) - 1 > space.max_dim:
        raise InputError(
            f"the model stops at dimension {space.max_dim}, so it says nothing of {simplices[0]}"
        )
    return np.sort(rows.reshape(len(simplices), -1), axis=1).astype(VERTEX)


def _chances(ensemble: Distribution, rows: np.ndarray, seed: work.Seed) -> np.ndarray:
    space, dim = ensemble.space, rows.shape[1] - 1
    if not len(rows) or dim <= space.fixed_dim:
        return 1.0 * (locate(space.base.rows(dim), rows, space.n) >= 0)
    if isinstance(ensemble, Layered) and (product := _by_faces(ensemble, rows)) is not None:
        return product
    is_lowest = dim == space.fixed_dim + 1
    if is_lowest and isinstance(ensemble, Layered) and isinstance(layer := ensemble.layers[0], FittedLayer):
        ensemble = Ensemble.of(layer.given(space.base))
    if dim and is_lowest and isinstance(ensemble, Ensemble) and IndependentEngine.suits(ensemble.law.model):
        own, free = (
            ensemble.law.reduced,
            space.bounds.free(supported(rows, space.base.rows(dim - 1), space.n)),
        )
        weights = own.model.stats.weight_matrix(own.model.stats.frame.numbered(space.base, rows))
        is_free, is_kept = (
            locate(unique_rows(each, space.n), rows, space.n) >= 0 for each in (free, space.bounds.kept(dim))
        )
        return is_kept + is_free * fill_chances(weights, own.theta, own.model.face)
    distinct = unique_rows(rows, space.n)
    count = AVERAGED_DRAWS * (4 if isinstance(ensemble, Ensemble) else 1)
    return ensemble.mean(presence(distinct), count, seed).to_numpy()[locate(distinct, rows, space.n)]


def _by_faces(ensemble: Layered, rows: np.ndarray) -> np.ndarray | None:
    """If the layers are independent, a simplex's chance is the product of its own coin and those of its faces."""
    space, chances = ensemble.space, np.ones(len(rows))
    for layer in cast(list[FittedLayer], ensemble.layers)[: rows.shape[1] - 1 - space.fixed_dim]:
        model, own = layer.model, faces(rows, layer.dim + 1)
        if not IndependentEngine.suits(
            replace(model, space=space.above(space.least, layer.dim - 1, layer.dim))
        ):
            return None
        coins = fill_chances(
            model.stats.weight_matrix(model.stats.frame.numbered(space.base, own)), layer.theta, model.face
        )
        is_free = locate(space.bounds.listed.get(layer.dim, own[:0]), own, space.n) >= 0
        is_kept = locate(space.bounds.kept(layer.dim), own, space.n) >= 0
        chances *= (is_kept + is_free * coins).reshape(len(rows), -1).prod(axis=1)
    return chances * (rows.shape[1] - 1 <= space.fixed_dim + len(ensemble.layers))

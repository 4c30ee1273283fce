"""Fitted probabilities of given simplices."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd

from maxent import work
from maxent.engines.independent.engine import IndependentEngine, fill_chances
from maxent.engines.interface import Law
from maxent.ensembles.ensemble import Ensemble
from maxent.estimation.result import Result
from observables.complexes.filling import face_positions
from observables.complexes.labels import label_array
from observables.errors import InputError, is_collection, require
from observables.terms.indicators import a

_RULE = "predict takes a list of simplices, such as [(1, 2), (1, 2, 3)]"


def predict(fit: Result, simplices: Iterable[Iterable[Hashable]], seed: work.Seed) -> pd.Series:
    require(is_collection(simplices), _RULE, simplices)
    listed, by_dim = [_checked(simplex) for simplex in simplices], defaultdict(list)
    for position, simplex in enumerate(listed):
        by_dim[len(simplex) - 1].append(position)
    chances = np.zeros(len(listed))
    for dim, positions in by_dim.items():
        layers = list(fit.layers or [dim])
        estimate = fit.estimates[layers.index(dim) if dim in layers else 0 if dim < layers[0] else -1]
        if len(estimate.laws) > 1:
            raise InputError(
                "the pooled complexes differ; ask one of them, as in fit.ensembles[i].mean('a(1, 2)')"
            )
        chances[positions] = _chances(estimate.laws[0], [listed[i] for i in positions], seed)
    return pd.Series(chances, pd.Index(listed, tupleize_cols=False, dtype=object), name="probability")


def _checked(simplex: Iterable[Hashable]) -> tuple[Hashable, ...]:
    if not is_collection(simplex) or not (own := tuple(label_array(simplex).tolist())):
        raise InputError(f"{_RULE}; it holds {simplex!r}")
    if len(set(own)) < len(own):
        raise InputError(f"the simplex {own} repeats a vertex")
    return own


def _chances(law: Law, simplices: list[tuple[Hashable, ...]], seed: work.Seed) -> np.ndarray:
    space, dim = law.model.space, len(simplices[0]) - 1
    members = label_array(vertex for simplex in simplices for vertex in simplex)
    rows = space.frame.index.get_indexer(members)
    if (rows < 0).any():
        raise InputError(f"there is no vertex {members.tolist()[rows.argmin()]!r}")
    if dim > space.max_dim:
        raise InputError(
            f"the model stops at dimension {space.max_dim}, so it says nothing of {simplices[0]}"
        )
    if dim == 0 or dim != space.fixed_dim + 1 or not IndependentEngine.suits(law.model):
        return Ensemble.of(law).mean([a(*simplex) for simplex in simplices], seed=seed).to_numpy()
    rows = np.sort(rows.reshape(-1, dim + 1), axis=1)
    closed = (face_positions(space.base.rows(dim - 1), rows, space.n) >= 0).all(axis=1)
    own = law.reduced
    return closed * fill_chances(own.model.stats.weight_matrix(rows), own.theta, own.model.face)

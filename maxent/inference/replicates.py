"""The data and draws from a null, measured alike."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from typing import TYPE_CHECKING

import numpy as np

from maxent import nulls
from maxent.distribution import Distribution
from maxent.space import Space
from observables.complex import Complex
from observables.errors import InputError, whole_number

if TYPE_CHECKING:
    from maxent.result import Fit

Measure = Callable[[Complex], list[np.ndarray]]


def replicated(
    fit: Fit,
    given: int | None,
    measure_for: Callable[[Space, Distribution, Complex], Measure],
    count: int,
    rng: np.random.Generator,
) -> list[np.ndarray]:
    """For each vector that is measured, a matrix: the data in row 0, then `count` replicates.

    Pooled complexes are summed. Vectors of unequal length, such as histograms, are padded with zeros.
    """
    if fit.observed is None:
        raise InputError(
            "this fit was made from targets, so there are no data to hold against it; use maxent.fit"
        )
    whole_number(count, "count", 2)
    ensembles, totals = nulls.ensembles(fit, given) if given is not None else fit.ensembles, []
    for ensemble in dict.fromkeys(ensembles):
        own = [i for i, each in enumerate(ensembles) if each is ensemble]
        measure = measure_for(fit.spaces[own[0]], ensemble, fit.observed.complexes[own[0]])
        rows = [measure(fit.observed.complexes[i]) for i in own] + ensemble.each_draw(
            measure, count * len(own), rng
        )
        totals.append(
            [_stacked(each).reshape(count + 1, len(own), -1).sum(axis=1) for each in zip(*rows, strict=True)]
        )
    return [reduce(_added, each) for each in zip(*totals, strict=True)]


def _stacked(vectors: tuple[np.ndarray, ...]) -> np.ndarray:
    matrix = np.zeros((len(vectors), max(1, *map(len, vectors))))
    for row, vector in zip(matrix, vectors, strict=True):
        row[: len(vector)] = vector
    return matrix


def _added(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    wide, narrow = (first, second) if first.shape[1] >= second.shape[1] else (second, first)
    return wide + np.pad(narrow, [(0, 0), (0, wide.shape[1] - narrow.shape[1])])


def two_sided(values: np.ndarray) -> np.ndarray:
    """The Monte Carlo p-value of row 0 among all the rows, so it is never below 2 / rows."""
    slack = 1e-9 * abs(values).max(axis=0)
    tails = np.minimum((values >= values[0] - slack).mean(axis=0), (values <= values[0] + slack).mean(axis=0))
    return np.minimum(2 * tails, 1)

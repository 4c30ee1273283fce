"""The data and draws from a null, measured alike."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from itertools import chain

import numpy as np

from maxent import work
from maxent.ensembles.distribution import Distribution
from maxent.ensembles.layered import Layer
from maxent.inference.fibres import Fibre
from maxent.inference.trials import Trial
from maxent.spaces.space import Space
from observables.complexes.complex import Complex
from observables.errors import whole_number

Measure = Callable[[Complex], list[np.ndarray]]

ROUNDING = 2e-14
"""Of a long sum. A covariate with a far origin differs between draws only in its last digits."""
BLOCKS = 8
"""Conditional draws come in this many blocks with their own seeds, so that workers do not matter."""


def replicated(
    trial: Trial,
    measure_for: Callable[[Space, Distribution, Complex], Measure],
    count: int,
    rng: np.random.Generator,
) -> list[np.ndarray]:
    """For each vector that is measured, a matrix: the data in row 0, then `count` replicates.

    Pooled complexes are summed. Vectors of unequal length, such as histograms, are padded with zeros.
    """
    whole_number(count, "count", 2)
    (complexes, spaces, ensembles), totals = trial[:3], []
    for ensemble in dict.fromkeys(ensembles):
        own = [i for i, each in enumerate(ensembles) if each is ensemble]
        measure = measure_for(spaces[own[0]], ensemble, complexes[own[0]])
        rows = [measure(complexes[i]) for i in own] + ensemble.each_draw(measure, count * len(own), rng)
        totals.append(
            [_stacked(each).reshape(count + 1, len(own), -1).sum(axis=1) for each in zip(*rows, strict=True)]
        )
    return [reduce(_added, each) for each in zip(*totals, strict=True)]


def conditioned(
    fibre: Fibre,
    uppers: Sequence[Sequence[Layer]],
    measures: Sequence[Measure],
    count: int,
    rng: np.random.Generator,
) -> list[np.ndarray]:
    """The same matrices for draws from a fibre. Each of its cases has layers to draw on top, and a measure."""

    def summed(complexes: Iterable[Complex]) -> list[np.ndarray]:
        found = (measure(c) for measure, c in zip(measures, complexes, strict=True))
        return [_stacked(each).sum(axis=0) for each in zip(*found, strict=True)]

    def draw(own: np.random.Generator) -> list[np.ndarray]:
        parts = zip(fibre.cases, fibre.draw(own), uppers, strict=True)
        return summed(case.grown(rows, upper, own) for case, rows, upper in parts)

    shares = [(range(i, count, BLOCKS), own) for i, own in enumerate(rng.spawn(BLOCKS))]
    blocks = work.parallel(
        lambda share: [draw(share[1]) for _ in share[0]],
        shares,
        "Drawing given the fitted statistics",
        light=max(case.space.n for case in fibre.cases) < 30,
    )
    rows = chain([summed(case.data for case in fibre.cases)], *blocks)
    return [_stacked(each) for each in zip(*rows, strict=True)]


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
    slack = 1e-9 * np.ptp(values, axis=0) + ROUNDING * abs(values).max(axis=0)
    tails = np.minimum((values >= values[0] - slack).mean(axis=0), (values <= values[0] + slack).mean(axis=0))
    return np.minimum(2 * tails, 1)

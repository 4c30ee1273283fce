"""Goodness of fit: the data against draws, on statistics that the model may not have been told."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from maxent.inference.replicates import Measure, replicated, two_sided
from maxent.inference.trials import Trial
from maxent.spaces.space import Space
from observables.complexes.complex import Complex
from observables.complexes.factors import s_star_factors, t_star_factors
from observables.terms.adjacency import coface_counts
from observables.terms.statistics import Statistics

MOST_TRIANGLES = 500_000
"""With more closed triangles than this in the data, T* is left out."""
MOST_FACES = 100_000
"""The same for the triangles of a configuration space, whose draws are otherwise never expanded."""
GAPS_NOTE = '"observed" is for the data with their missing simplices drawn once from the fit, which hides some misfit.'
DEGREES_NOTE = (
    "The draws' degrees scatter about the data's, which can make a statistic miss even if the model is "
    "true. A test allows for that; a check does not."
)


def check(
    trials: Sequence[Trial], terms: Any, count: int, rng: np.random.Generator, remarks: Sequence[str] = ()
) -> tuple[pd.DataFrame, pd.DataFrame, int, tuple[str, ...]]:
    """The table, the overview, the count and the notes of a `Check`."""
    spaces = trials[0].spaces
    top = max(space.max_dim for space in spaces)
    counts, histograms = _usual(trials[0], top) if terms is None else ({}, {})
    query = None if terms is None else Statistics.of(terms, spaces[0].frame)

    def measure_for(space: Space, *_: Any) -> Measure:
        if terms is None:
            return lambda c: (
                [np.array(each(c)) for each in counts.values()]
                + [np.bincount(each(c)) for each in histograms.values()]
            )
        own = Statistics.of(terms, space.frame)
        return lambda c: [each.value(c) for each in own.by_term]

    tables, overview = [], []
    for trial in trials:
        null = trial.name
        titles = [*counts, *histograms] if query is None else [term.name for term in query.terms]
        for index, (title, values) in enumerate(
            zip(titles, replicated(trial, measure_for, count, rng), strict=True)
        ):
            names = (
                [f"{title}({d})" for d in range(values.shape[1])]
                if query is None
                else list(query.by_term[index].names)
            )
            labels = range(values.shape[1]) if query is None else names
            tables.append(
                _rows(values).assign(null=null, statistic=title, value=labels, histogram=title in histograms)
            )
            if title in histograms:
                gaps = _gaps(values)
                shape = _rows(_average(values)).assign(
                    null=null,
                    statistic=f"{title} (mean)",
                    p_value=(gaps >= gaps[0] - 1e-12).mean(),
                    z=_z(gaps[:, None]),
                )
                overview.append(shape[: int(np.ptp(values, axis=0).any())])
            else:
                overview.append(
                    _rows(values).assign(null=null, statistic=names, z=_z(values))[
                        np.ptp(values, axis=0) > 0 if query is None else slice(None)
                    ]
                )
    first = ["null", "statistic"]
    table, brief = (pd.concat(each, ignore_index=True) for each in (tables, overview))
    notes = ["For a distribution the table shows its mean, and the p-value is for its whole shape."] * bool(
        histograms
    )
    notes += filter(None, [cut_note(spaces, top) if query is None else ""])
    return (
        table.set_index([*first, "value"]).reset_index(),
        brief.set_index(first).reset_index(),
        count,
        (*notes, *remarks),
    )


def _usual(
    trial: Trial, top: int
) -> tuple[dict[str, Callable[[Complex], Any]], dict[str, Callable[[Complex], np.ndarray]]]:
    observed, margins = trial.complexes, trial.spaces[0].margins
    if margins:
        top = min(top, 1 + (margins.most_faces(2) <= MOST_FACES))
    dims = range(min(top, max([1, *(c.dim + 1 for c in observed)])) + 1)
    counts: dict[str, Callable[[Complex], Any]] = {
        "f": lambda c: [c.f(d) for d in dims],
        "phi": lambda c: [c.phi(d) for d in range(3 if margins else max(dims.stop, 3))],
        "betti": lambda c: [c.betti(0), c.betti(1)] if margins else c.betti()[: dims.stop],
    }
    histograms: dict[str, Callable[[Complex], np.ndarray]] = {
        "degree" if d == 1 else f"{d}-simplices per {'edge' if d == 2 else f'{d - 1}-simplex'}": partial(
            coface_counts, dim=d
        )
        for d in dims[1:]
    }
    if not margins:
        histograms["facet size"] = _facet_sizes
    histograms["S*"] = s_star_factors
    if sum(c.phi(2) for c in observed) <= MOST_TRIANGLES:
        histograms["T*"] = t_star_factors
    return counts, histograms


def _facet_sizes(c: Complex) -> np.ndarray:
    return np.repeat(np.arange(1, c.dim + 2), [len(c.facet_rows(d)) for d in range(c.dim + 1)]).astype(int)


def cut_note(spaces: Sequence[Space], k: int) -> str:
    space = max(spaces, key=lambda each: each.n)
    if k < space.max_dim or space.margins or space.max_dim == space.n - 1:
        return ""
    if k > space.max_dim:
        return f"Data and draws are cut to dimension {space.max_dim}, so betti({k}) is always 0."
    return (
        f"betti({k}) is the top Betti number of complexes cut to dimension {k}: it counts cycles that higher "
        "simplices might fill."
    )


def _rows(values: np.ndarray) -> pd.DataFrame:
    low, high = np.quantile(values[1:], [0.025, 0.975], axis=0)
    return pd.DataFrame(
        {
            "observed": values[0],
            "mean": values[1:].mean(axis=0),
            "low": low,
            "high": high,
            "p_value": two_sided(values),
        }
    )


def _average(histograms: np.ndarray) -> np.ndarray:
    return (histograms @ np.arange(histograms.shape[1]) / np.maximum(histograms.sum(axis=1), 1))[:, None]


def _z(values: np.ndarray) -> np.ndarray:
    return (values[0] - values[1:].mean(axis=0)) / np.maximum(values[1:].std(axis=0, ddof=1), 1e-100)


def _gaps(histograms: np.ndarray) -> np.ndarray:
    cumulative = np.cumsum(histograms, axis=1) / np.maximum(histograms.sum(axis=1, keepdims=True), 1)
    return abs(cumulative - cumulative.mean(axis=0)).max(axis=1)

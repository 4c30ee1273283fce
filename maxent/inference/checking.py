"""Goodness of fit: the data against draws, on statistics that the model may not have been told."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from maxent.ensembles.distribution import Distribution
from maxent.inference.candidates import Gauge, incomplete, stock
from maxent.inference.replicates import Measure, replicated, two_sided
from maxent.inference.scoring import (
    DRAWS_PER_COMPONENT,
    GRAIN,
    Score,
    deviates,
    joint_p_values,
    scores,
    table_of,
)
from maxent.inference.trials import Trial
from maxent.spaces.space import Space
from observables.complexes.anatomy import Anatomy
from observables.complexes.complex import Complex
from observables.errors import whole_number
from observables.terms.statistics import Statistics
from observables.terms.term import as_terms

USUAL_DRAWS, FEWEST_DRAWS, SIMPLICES_DRAWN = 200, 39, 5_000_000
"""By default, large data get as many draws as hold this many simplices."""
MOST_COMPONENTS = 60
"""Of a candidate term."""
MOST_TRIANGLES = 500_000
"""With more closed triangles than this in the data, T* is left out."""
MOST_FACES = 100_000
"""The same for the triangles of a configuration space, whose draws are otherwise never expanded."""
SHAPE_NOTE = "For a distribution the table shows its mean, and the p-value is for its whole shape."
FEWER_NOTE = "Large data get {} draws in place of {}, unless count= is given. The verdict keeps its level."
GAPS_NOTE = '"observed" is for the data with their missing simplices drawn once from the fit, which hides some misfit.'
DEGREES_NOTE = (
    "The draws' degrees scatter about the data's, which can make a statistic miss even if the model is "
    "true. A test and the suggested terms allow for that; these tables do not."
)


class Reading(NamedTuple):
    """A vector that is read from the data and from every draw. Without `names`, its entries go by dimension."""

    title: str
    value: Callable[[Anatomy], Any]
    is_histogram: bool = False
    names: Sequence[str] | None = None


def check(
    trials: Sequence[Trial],
    terms: Any,
    count: int | None,
    rng: np.random.Generator,
    remarks: Sequence[str] = (),
    unseen: Sequence[Trial] = (),
) -> tuple[pd.DataFrame, pd.DataFrame, int, tuple[str, ...], pd.DataFrame]:
    """The fields of a `Check`. The `unseen` trials serve only to test candidate terms."""
    spaces = trials[0].spaces
    top = max(space.max_dim for space in spaces)
    notes = [SHAPE_NOTE, cut_note(spaces, top)] if terms is None else _beyond(terms, spaces[0], top)
    if skipped := incomplete(trials[0]):
        notes.append(f"No term was tried for {', '.join(map(repr, skipped))}, which some vertices lack.")
    if count is None:
        count = _affordable(trials[0])
        notes += [FEWER_NOTE.format(count, USUAL_DRAWS)] * (count < USUAL_DRAWS)
    whole_number(count, "count", 2)
    usual = list(_usual(trials[0])) if terms is None else []

    def readings_for(space: Space) -> list[Reading]:
        return usual or _asked(Statistics.of(terms, space.frame))

    tables, briefs, gaps, tested, readings = [], [], [], [], readings_for(spaces[0])
    for trial in trials:
        matrices, found = _drawn(trial, readings_for, count, rng)
        tested += found
        for reading, values in zip(readings, matrices, strict=True):
            tables.append(_table(reading, values).assign(null=trial.name))
            brief, far = _brief(reading, values)
            briefs.append(brief.assign(null=trial.name))
            gaps += list(far.T)
    for trial in unseen:
        tested += _drawn(trial, lambda _: [], count, rng)[1]
    table, overview = (pd.concat(each, ignore_index=True) for each in (tables, briefs))
    return (
        table.set_index(["null", "statistic", "value"]).reset_index(),
        overview.assign(p_joint=joint_p_values(gaps)).set_index(["null", "statistic"]).reset_index(),
        count,
        tuple(filter(None, (*notes, *remarks))),
        table_of(tested, rng),
    )


def _beyond(terms: Any, space: Space, top: int) -> list[str]:
    """A term that the model's dimension leaves at 0 would seem to pass."""
    names = [term.name for term in as_terms(terms) if (term.reads or 0) > top and not space.margins]
    return [
        f"Data and draws are cut to dimension {top}, so {', '.join(names)} cannot see above that."
    ] * bool(names)


def _drawn(
    trial: Trial, readings_for: Callable[[Space], list[Reading]], count: int, rng: np.random.Generator
) -> tuple[list[np.ndarray], list[Score]]:
    """From one set of draws: a matrix for each reading, and the candidates' scores."""
    candidates = stock(trial, _open_dims(trial), min((count + 1) // DRAWS_PER_COMPONENT, MOST_COMPONENTS))

    def measure_for(space: Space, ensemble: Distribution, _: Complex) -> Measure:
        readings, base = readings_for(space), Anatomy(ensemble.space.base)
        gauges = [Gauge(candidates, space.frame)] if candidates else []
        fitted = trial.fitted_on(space.frame).by_term

        def measure(c: Complex) -> list[np.ndarray]:
            anatomy = Anatomy(c, base, ensemble.space.fixed_dim)
            own = c if trial.layer is None else c.skeleton(trial.layer)
            return [
                *(each.value(own) for each in fitted),
                *(gauge(anatomy) for gauge in gauges),
                *(each.value(anatomy) for each in readings),
            ]

        return measure

    matrices, size = replicated(trial, measure_for, count, rng), len(trial.fitted)
    if not candidates:
        return matrices[size:], []
    stats = Gauge(candidates, trial.spaces[0].frame).stats
    regressors = matrices[:size]
    if trial.held is not None:  # the data need not be near the draws in those
        places = trial.fitted_on(trial.spaces[0].frame).slices
        regressors = [values[:, ~trial.held[own]] for values, own in zip(regressors, places, strict=True)]
    return matrices[size + 1 :], list(scores(trial, candidates, stats, matrices[size], regressors))


def _affordable(trial: Trial) -> int:
    size = sum(
        space.margins.degrees.sum() if space.margins else sum(c.f_vector)
        for c, space in zip(trial.complexes, trial.spaces, strict=True)
    )
    return int(np.clip(SIMPLICES_DRAWN // max(size, 1), FEWEST_DRAWS, USUAL_DRAWS))


def _dims(trial: Trial) -> range:
    """Those that are worth measuring."""
    top = max(space.max_dim for space in trial.spaces)
    if margins := trial.spaces[0].margins:
        top = min(top, 1 + (margins.most_faces(2) <= MOST_FACES))
    return range(min(top, max([1, *(c.dim + 1 for c in trial.complexes)])) + 1)


def _open_dims(trial: Trial) -> list[int]:
    """Those in which the trial can test a new term."""
    if trial.layer is not None:
        return [trial.layer]
    return [dim for dim in _dims(trial) if any(dim in space.free_dims for space in trial.spaces)]


def _asked(query: Statistics) -> list[Reading]:
    def of(value: Callable[[Complex], np.ndarray]) -> Callable[[Anatomy], np.ndarray]:
        return lambda a: value(a.c)

    return [Reading(term.name, of(each.value), names=list(each.names)) for term, each, _ in query]


def _usual(trial: Trial) -> Iterator[Reading]:
    dims, margins = _dims(trial), trial.spaces[0].margins
    yield Reading("f", lambda a: [a.c.f(d) for d in dims])
    yield Reading("phi", lambda a: [a.phi(d) for d in range(3 if margins else max(dims.stop, 3))])
    yield Reading("betti", lambda a: [a.c.betti(0), a.c.betti(1)] if margins else a.betti()[: dims.stop])
    for d in dims[1:]:
        title = "degree" if d == 1 else f"{d}-simplices per {'edge' if d == 2 else f'{d - 1}-simplex'}"
        yield Reading(title, partial(Anatomy.cofaces, dim=d), True)
    if not margins:
        yield Reading("facet size", Anatomy.facet_size, True)
    yield Reading("S*", Anatomy.s_star, True)
    if sum(c.phi(2) for c in trial.complexes) <= MOST_TRIANGLES:
        yield Reading("T*", Anatomy.t_star, True)


def _table(reading: Reading, values: np.ndarray) -> pd.DataFrame:
    labels = reading.names or range(values.shape[1])
    return _rows(values).assign(statistic=reading.title, value=labels, histogram=reading.is_histogram)


def _brief(reading: Reading, values: np.ndarray) -> tuple[pd.DataFrame, np.ndarray]:
    """Rows of the overview; and for each, how far the data and each draw lie from the others."""
    varying = np.ptp(values, axis=0) > 0
    if reading.is_histogram:
        gaps = _gaps(values)[:, None]
        p_value, kept = (gaps >= gaps[0] - 1e-12).mean(), varying.any(keepdims=True)
        rows = _rows(_average(values)).assign(
            statistic=f"{reading.title} (mean)", p_value=p_value, z=_z(gaps)
        )
        return rows[kept], _far(gaps, GRAIN / max(values.sum(axis=1).mean(), 1))[:, kept]
    names = reading.names or [f"{reading.title}({d})" for d in range(values.shape[1])]
    kept, grain = varying | bool(reading.names), GRAIN * (reading.names is None)
    return _rows(values).assign(statistic=names, z=_z(values))[kept], abs(_far(values, grain) * varying)[
        :, kept
    ]


def _far(values: np.ndarray, grain: Any) -> np.ndarray:
    return deviates(values - values.mean(axis=0), 1 - 1 / len(values), len(values) - 1, grain)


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

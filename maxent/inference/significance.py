"""Is a feature of the data more than the fitted null explains?

The data match the fitted statistics exactly, while draws scatter about them. Much of a draw's variance
comes from that scatter, which makes a plain test far too conservative. So each statistic is regressed on the
draws' scores, and the data are judged by their residual at a score of zero.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from maxent.distribution import Distribution
from maxent.ensemble import Ensemble
from maxent.inference.checking import cut_note
from maxent.inference.replicates import Measure, replicated, two_sided
from maxent.nulls import null_names
from maxent.space import Space
from observables.complex import Complex
from observables.model import Model
from observables.term import Term

if TYPE_CHECKING:
    from maxent.result import Fit

_POWERS = 4


def significance(
    fit: Fit, terms: Any, count: int, rng: np.random.Generator, given: int | None, adjust: bool
) -> pd.DataFrame:
    query, tables = Model.of(terms, fit.spaces[0].frame), []
    for kept, null in null_names(fit, given).items():
        layers = [
            (dim, each)
            for dim, each in zip(fit.layers or [-1], fit.estimates, strict=True)
            if kept is None or dim > kept
        ]
        # Regression needs many draws for each covariate, so many vertex scores are summarised.
        room = count / 4 - sum((~each.model.per_vertex).sum() for _, each in layers)
        whole = sum(each.model.per_vertex.sum() for _, each in layers) <= room

        def measure_for(
            space: Space, ensemble: Distribution, _: Complex, layers: Any = layers, whole: bool = whole
        ) -> Measure:
            own = Model.of(terms, space.frame)
            scores = [
                _Scores(Model.of(each.model.terms, space.frame), ensemble, dim, whole)
                for dim, each in layers
                if adjust
            ]
            return lambda c: [own.value(c), np.concatenate([np.zeros(0), *(each(c) for each in scores)])]

        values, scores = replicated(fit, kept, measure_for, count, rng)
        tables.append(_tested(values, scores, query, fit, adjust).assign(null=null))
    table = pd.concat(tables)
    return table[["null", *table.columns[:-1]]]


class _Scores:
    """One layer's fitted statistics, less their means given the skeleton below. `dim` is -1 without layers."""

    def __init__(self, model: Model, ensemble: Distribution, dim: int, whole: bool) -> None:
        self.model, self.dim, self.whole = model, dim, whole
        self.fixed = ensemble.law.own_mean if isinstance(ensemble, Ensemble) else None
        self.layer: Any = (
            None
            if self.fixed is not None
            else dict(zip(ensemble.space.free_dims, getattr(ensemble, "layers", ()), strict=False)).get(dim)
        )

    def __call__(self, c: Complex) -> np.ndarray:
        expected = self.layer.expected(c) if hasattr(self.layer, "expected") else self.fixed
        if expected is None:
            return np.zeros(0)
        scores = self.model.value(c if self.dim < 0 else c.skeleton(self.dim)) - expected
        found = [scores[~self.model.per_vertex]]
        for _, statistic, place in self.model:
            if statistic.per_vertex:
                own, mean = scores[place], expected[place]
                # The degrees' own scatter shifts any statistic that is curved in them, such as triangles.
                found.append(np.array([own**2 @ (1 / (mean + 0.5))]))
                found.append(own if self.whole else own @ (np.log1p(mean)[:, None] ** np.arange(_POWERS)))
        return np.concatenate(found)


def _tested(values: np.ndarray, scores: np.ndarray, query: Model, fit: Fit, adjust: bool) -> pd.DataFrame:
    draws = values[1:]
    constant = np.ptp(draws, axis=0) <= 1e-11 * abs(draws).max(axis=0)
    mean, sd, standardised = draws.mean(axis=0), draws.std(axis=0, ddof=1), values
    fitted = np.repeat(
        [term in fit.terms for term in query.terms], [len(each.names) for each in query.statistics]
    )
    expected, spread = mean, sd
    adjusted = adjust and scores.shape[1] < len(draws) / 2
    if adjusted:
        predicted, error, residuals = _regressed(values, scores)
        explained = (error < 1e-6 * sd) & ~constant
        fitted, usable = fitted | explained, ~(explained | constant)
        expected, spread, standardised = (
            np.where(usable, predicted, mean),
            np.where(usable, error, sd),
            np.where(usable, residuals, values),
        )
    notes = [_note(fit, term) for term, statistic, _ in query for _ in statistic.names]
    flags = np.select(
        [constant, fitted], ["no variance under this null", "fitted, so it cannot test the model"], ""
    )
    skipped = "too few draws to adjust" * (adjust and not adjusted)
    columns = {
        "observed": values[0],
        "mean": mean,
        "sd": sd,
        "expected": expected,
        "z": np.divide(values[0] - expected, spread, out=np.full(len(mean), np.nan), where=~constant),
        "p_value": two_sided(standardised),
        "p_plain": two_sided(values),
        "note": [
            "; ".join(filter(None, (flag, skipped, note))) for flag, note in zip(flags, notes, strict=True)
        ],
    }
    return pd.DataFrame(columns, query.names)


def _regressed(values: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From a regression on the draws: the prediction for the data, its error, and every row's studentised residual."""
    centred = scores - scores[1:].mean(axis=0)
    sd = centred[1:].std(axis=0)
    design = np.column_stack([np.ones(len(scores)), centred[:, sd > 1e-9] / sd[sd > 1e-9]])
    left, singular, right = np.linalg.svd(design[1:], full_matrices=False)
    kept = singular > 1e-8 * singular[0]
    basis = np.vstack([design[0] @ right[kept].T / singular[kept], left[:, kept]])
    residuals, leverage = values - basis @ (basis[1:].T @ values[1:]), (basis**2).sum(axis=1)
    sigma = np.sqrt((residuals[1:] ** 2).sum(axis=0) / (len(values) - 1 - kept.sum()))
    # A draw pulls the fit toward itself, and the data, which are left out, do not.
    scale = np.sqrt(np.r_[1 + leverage[0], np.maximum(1 - leverage[1:], 1e-12)])
    return values[0] - residuals[0], sigma * scale[0], residuals / scale[:, None]


def _note(fit: Fit, term: Term) -> str:
    top = max(space.max_dim for space in fit.spaces)
    if term.name.startswith("betti(") and term.reads is not None:
        return cut_note(fit, term.reads - 1)
    return f"Data and draws are cut to dimension {top}." if (term.reads or 0) > top else ""

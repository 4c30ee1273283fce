"""Forecasts of which open simplices will be filled."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from maxent.api.faces import Fit
from maxent.api.fitting import fit
from maxent.inference.forecasting.history import History
from maxent.inference.forecasting.lesson import FEWEST_EVENTS, Lesson
from maxent.reports.report import Report, Reported
from maxent.spaces.space import Space
from observables.complexes.groups import Groups
from observables.complexes.labels import label_index
from observables.complexes.rows import unique_rows
from observables.complexes.times import ordered
from observables.errors import InputError, require, whole_number
from observables.terms.counts import f


@dataclass(frozen=True, eq=False, repr=False)
class Forecast(Reported):
    fit: Fit
    """Of the closures in the latest records, given the complex before them."""
    probabilities: pd.Series
    """For each open simplex, that it is filled within `horizon` more records."""
    horizon: int
    notes: list[str]

    def summary(self, top: int = 10) -> Report:
        """The model, and the `top` likeliest closures."""
        chances = self.probabilities
        facts = {
            "Open simplices": f"{len(chances):,}, of dimension {chances.index.nlevels - 1}",
            "Expected to close": f"{chances.sum():,.1f}, in the next {self.horizon:,} records",
        }
        best = chances.nlargest(whole_number(top, "top"))
        likeliest = [best.set_axis([", ".join(map(str, each)) for each in best.index]).to_frame()] * bool(
            len(best)
        )
        sign = "The odds of closing are exp(−θ·x), so a negative θ favours its term."
        return Report.of(
            "Forecast of closure", facts, self.fit.theta.to_frame(), *likeliest, *self.notes, sign
        )


def forecast_closure(groups: Groups, dim: int = 2) -> Forecast:
    """The probability that the next records fill each open simplex: one whose boundary alone is present.

    The model is fitted to the closures in the last fifth of the records, from the counts of faces and vertices
    before it. It is then applied to the counts as they stand now.
    """
    require(
        isinstance(groups, Groups), "forecast_closure takes Groups, such as maxent.read_groups gives", groups
    )
    whole_number(dim, "dim", 1)
    if not groups.sizes.any():
        raise InputError("there are no records to forecast from")
    groups, notes = (
        groups.with_attributes(None),
        [],
    )  # which also drops the labels that these records do not use
    if groups.times is None or (ordered(groups.times, "a forecast") == groups.times[0]).all():
        notes.append(
            "The records have no times that differ, so they were taken to be listed in order of time."
        )
        groups = groups.with_records(groups.positions, groups.sizes, np.arange(len(groups)), groups.repeats)
    now = History(groups, dim)
    lesson = Lesson(groups, now)
    model = _fitted(lesson)
    theta = model.theta.to_numpy()
    index = pd.MultiIndex([label_index(groups.labels)] * (dim + 1), now.open.T, verify_integrity=False)
    chances = expit(-theta[0] - now.weights(now.open, lesson.names) @ theta[1:])
    horizon = max(round(len(groups) * lesson.later / lesson.earlier), 1)
    return Forecast(model, pd.Series(chances, index, name="probability"), horizon, notes + _notes(lesson))


def _fitted(lesson: Lesson) -> Fit:
    """The shrunk slopes are held, and the rate is left to the likelihood."""
    past, dim = lesson.before, lesson.before.dim
    lower = past.complex
    rows = unique_rows(np.concatenate([lower.rows(dim), past.open[lesson.closed]]), lower.f(0))
    terms = [f(dim), *map(past.term, lesson.names)]
    held = [*zip(terms, lesson.theta, strict=True)][lesson.has_rate :]
    return fit(
        lower.with_layer(rows), terms, space=Space.between(lower, lower.filled(dim), dim), fixed=dict(held)
    )


def _notes(lesson: Lesson) -> list[str]:
    learnt = (
        f"The last {lesson.later:,} records filled {lesson.closed.sum():,} of the {len(lesson.closed):,} simplices "
        f"that were open before them, which is worth {lesson.events:,.0f} independent closures."
    )
    if len(lesson.names) > 1:
        return [f"{learnt} The slopes were fitted to those, and shrunk towards the harmonic mean alone."]
    guess = " Their level rests on a prior, so trust only their order." * (not lesson.has_rate)
    return [
        f"{learnt} That is under {FEWEST_EVENTS}, so the probabilities follow the harmonic mean alone.{guess}"
    ]

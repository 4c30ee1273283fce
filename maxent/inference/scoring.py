"""Score tests from draws: which candidate term would the likelihood gain most from?

A term's score is its value less what the model expects given the fitted statistics, which a regression over the draws
supplies. Row 0 of each matrix is the data. Every row is treated alike, and is held against all the others, so that the
draws show how large the best of many scores is by chance (Westfall and Young's max-T).
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from maxent.inference.adjustment import EXPLAINED, varies
from maxent.inference.candidates import Candidate
from maxent.inference.trials import LEVEL, Trial
from observables.terms.statistics import Statistics
from observables.terms.term import Term

DRAWS_PER_COMPONENT = 4
"""For the fitted statistics that are regressed on, and for the components of one candidate."""
GRAIN = 0.5
"""The least standard deviation of a count, so that one rare event among the draws does not look like a great gap."""
HANDICAP = 3.0
"""In χ², for the order alone: what a term with a second component, or one that overshoots, must gain over a rival.
Any term must gain twice that over a plain count, which a slow decay resembles."""
MOST_RIVALS, RIVAL_SHARE = 10, 0.65
"""Pseudo-likelihood settles the order among a null's first suggestions, if they have this share of the best one's
evidence. It is noisier than a score, so it may not overturn a clear lead."""
COLUMNS = ["term", "null", "finding", "component", "observed", "expected", "z", "df", "p_value", "note"]
GIVEN = "If the model has this term already, it is its θ that should change."
RISK = "Favouring this term can split the ensemble into two phases; if it does, fit with taper=True."


class Score(NamedTuple):
    trial: Trial
    term: Term
    row: dict[str, Any]
    evidence: np.ndarray
    """For the data and each draw, on the scale of a normal deviate."""
    handicap: float
    is_independent: bool
    """Whether the term only weighs single simplices."""

    def merit(self, gain: float | None = None) -> float:
        """From the score; or from what the term adds to a log-likelihood."""
        z = self.evidence[0] if gain is None else _as_deviate(2 * gain, self.row["df"])
        return round(float(z * abs(z) - self.handicap), 6)


def scores(
    trial: Trial,
    candidates: Sequence[Candidate],
    stats: Statistics,
    values: np.ndarray,
    fitted: Sequence[np.ndarray],
) -> Iterator[Score]:
    """`values` has the candidates' components, and `fitted` a matrix for each fitted term.

    Candidates that the fitted statistics determine are left out.
    """
    basis = _basis(np.column_stack([np.ones(len(values)), *_regressors(fitted, len(values))]))
    free, room = len(values) - basis.shape[1], np.maximum(1 - (basis**2).sum(axis=1), 1e-12)
    centred = (values - values.mean(axis=0)) * varies(values)
    residuals = centred - basis @ (basis.T @ centred)
    residuals *= abs(residuals).max(axis=0) > EXPLAINED * centred.std(axis=0)
    for candidate, (term, statistic, place) in zip(candidates, stats, strict=True):
        own = residuals[:, place]
        if free < 3 or not own.any():
            continue
        grain = 0.0 if statistic.has_unit else GRAIN
        evidence, df = _evidence(own, room, free, grain)
        z = deviates(own, room, free, grain)[0]
        worst = int(abs(z).argmax())
        is_risky = bool(candidate.overshoots and z[worst] > 0)
        is_independent = bool(statistic.weights and not statistic.weights[0].boundary)
        is_count = is_independent and statistic.symmetric
        is_given = not len(trial.fitted) and (is_count or term in getattr(trial.ensembles[0], "terms", ()))
        is_given = is_given or term in trial.fixed
        row = {
            "term": term.name,
            "null": trial.name,
            "finding": candidate.more if z[worst] > 0 else candidate.fewer,
            "component": statistic.names[worst],
            "observed": values[0, place][worst],
            "expected": values[0, place][worst] - own[0, worst] / room[0],
            "z": z[worst],
            "df": round(df),
            "note": GIVEN if is_given else RISK * is_risky,
        }
        # A θ that was given wrongly comes first, since every other score is then inflated.
        handicap = -np.inf if term in trial.fixed else np.sqrt(df - 1) + is_risky - 2 * is_count
        yield Score(trial, term, row, evidence, HANDICAP * handicap, is_independent)


def table_of(found: Sequence[Score], rng: np.random.Generator) -> pd.DataFrame:
    """Best first, with p-values that allow for how many were tried."""
    p_values = joint_p_values([each.evidence for each in found])
    order = np.array(sorted(range(len(found)), key=lambda i: (p_values[i] > LEVEL, -found[i].merit())), int)
    leading = order[p_values[order] <= LEVEL]
    for trial in {id(found[i].trial): found[i].trial for i in leading}.values():
        places = np.flatnonzero([found[i].trial is trial for i in leading])[:MOST_RIVALS]
        evidence = np.array([found[i].evidence[0] for i in order[places]])
        # Without a fit, a wrong count inflates the score of every term that grows faster than it.
        places = places[evidence >= RIVAL_SHARE * evidence[0] * bool(len(trial.fitted))]
        order[places] = order[places][_by_gain(trial, [found[i] for i in order[places]], rng)]
    table = pd.DataFrame([each.row for each in found], columns=COLUMNS).assign(p_value=p_values)
    return table.iloc[order].set_index("term")


def _by_gain(trial: Trial, rivals: Sequence[Score], rng: np.random.Generator) -> list[int]:
    """Their order. Scores rank weights on single simplices well enough, but not terms that tie simplices together."""
    order = list(range(len(rivals)))
    if len(rivals) == 1 or all(each.is_independent for each in rivals):
        return order
    from maxent.inference.gains import gains

    found = gains(trial, [each.term for each in rivals], rng)
    return sorted(order, key=lambda i: -rivals[i].merit(found[i])) if found else order


def joint_p_values(columns: Sequence[np.ndarray]) -> np.ndarray:
    """For each column, the share of the rows whose largest entry reaches the data's in that column."""
    if not columns:
        return np.zeros(0)
    matrix = np.column_stack(columns)
    return (matrix.max(axis=1, keepdims=True) >= matrix[0] - 1e-9).mean(axis=0)


def deviates(residuals: np.ndarray, room: Any, free: int, grain: Any) -> np.ndarray:
    """Each residual in standard deviations of the other rows'. `room` is 1 less each row's leverage."""
    scaled = residuals / np.sqrt(np.reshape(room, (-1, 1)))
    others = np.maximum((residuals**2).sum(axis=0) - scaled**2, 0) / (free - 1)
    return scaled / np.sqrt(np.maximum(others + grain**2, 1e-200))


def _evidence(residuals: np.ndarray, room: np.ndarray, free: int, grain: float) -> tuple[np.ndarray, float]:
    """Each row's Hotelling statistic as a normal deviate, so that any degrees of freedom compare; and those."""
    left, singular, _ = np.linalg.svd(residuals, full_matrices=False)
    weights = singular**2 / (singular**2 + free * grain**2)
    df = max(float(weights.sum()), 1.0)
    share = np.minimum(left**2 @ weights / room, 1 - 1e-15)
    return _as_deviate(-max(free - df / 2 - 1, 1) * np.log1p(-share), df), df  # Bartlett's χ²


def _as_deviate(chi_square: Any, df: float) -> Any:
    """The signed root of its deviance, which stays accurate far beyond where a p-value underflows."""
    ratio = np.maximum(chi_square / df, 1e-12)
    return np.sign(ratio - 1) * np.sqrt(df * np.maximum(ratio - 1 - np.log(ratio), 0)) + np.sqrt(2 / df) / 3


def _regressors(fitted: Sequence[np.ndarray], rows: int) -> Iterator[np.ndarray]:
    """The fitted statistics, and each row's squared distance from their centre.

    The data lie at that centre and the draws on a shell about it, which shifts any statistic that is curved in them.
    A term with too many components to regress on, such as a degree for each vertex, gives a few sums instead.
    """
    narrow = np.zeros((rows, 0))
    for values in sorted((each[:, varies(each)] for each in fitted), key=lambda each: each.shape[1]):
        mean = values.mean(axis=0)
        if DRAWS_PER_COMPONENT * (narrow.shape[1] + values.shape[1]) <= rows or values.shape[1] == 1:
            narrow = np.hstack([narrow, values - mean])
        else:
            yield from ((values - mean) @ (abs(mean) + 1) ** power for power in (-1, 0, 1))
            yield (((values - mean) / values.std(axis=0)) ** 2).sum(axis=1)
    if narrow.size:
        yield from (narrow, (_basis(narrow) ** 2).sum(axis=1))


def _basis(columns: np.ndarray) -> np.ndarray:
    """Orthonormal, with the same span."""
    scaled = columns / np.maximum(np.linalg.norm(columns, axis=0), 1e-300)
    left, singular, _ = np.linalg.svd(scaled, full_matrices=False)
    return left[:, singular > 1e-8 * singular[0]]

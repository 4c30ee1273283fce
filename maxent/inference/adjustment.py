"""The data's rank among draws, after a regression on whatever fitted statistics the draws do not share."""

from dataclasses import dataclass

import numpy as np

from maxent.inference.replicates import ROUNDING, two_sided

DRAWS_PER_SCORE = 2
"""With fewer, the regression leaves too few degrees of freedom for a spread."""
EXPLAINED = 1e-6
"""A residual below this share of the statistic's spread is rounding."""


@dataclass(frozen=True)
class Ranking:
    """For each statistic. `z` is NaN where the draws do not vary."""

    expected: np.ndarray
    z: np.ndarray
    p_value: np.ndarray
    determined: np.ndarray
    """Whether the data and every draw agree, once the scores are allowed for."""
    note: str = ""


def varies(rows: np.ndarray) -> np.ndarray:
    return np.ptp(rows, axis=0) > ROUNDING * abs(rows).max(axis=0)


def ranked(values: np.ndarray) -> Ranking:
    """Row 0, the data, among the draws as they are."""
    mean, sd = values[1:].mean(axis=0), values[1:].std(axis=0, ddof=1)
    z = (values[0] - mean) / np.where(varies(values[1:]), sd, np.nan)
    return Ranking(mean, z, two_sided(values), ~varies(values))


def regressed(values: np.ndarray, scores: np.ndarray) -> Ranking | None:
    """The data's studentised residual among the draws'; None if its prediction would be an extrapolation."""
    scores = scores[:, varies(scores)]
    centred = scores - scores[1:].mean(axis=0)
    if DRAWS_PER_SCORE * scores.shape[1] >= len(scores) - 1 or not varies(scores[1:]).all():
        return None
    design = np.column_stack([np.ones(len(scores)), centred / centred[1:].std(axis=0)])
    left, singular, right = np.linalg.svd(design[1:], full_matrices=False)
    kept = singular > 1e-8 * singular[0]
    basis = np.vstack([design[0] @ right[kept].T / singular[kept], left[:, kept]])
    leverage = (basis**2).sum(axis=1)
    off_their_span = np.linalg.norm(design[0] @ right[~kept].T) > EXPLAINED
    # Leverage can hide one far score behind many central ones, so each is looked at alone too.
    if off_their_span or leverage[0] > leverage[1:].max() or (abs(centred).argmax(axis=0) == 0).any():
        return None
    shifted = values - values[0]
    residuals = shifted - basis @ (basis[1:].T @ shifted[1:])
    residuals *= (abs(residuals) > EXPLAINED * values.std(axis=0)) & varies(values)
    sigma = np.sqrt((residuals[1:] ** 2).sum(axis=0) / (len(values) - 1 - kept.sum()))
    # A draw pulls the fit toward itself, and the data, which are left out, do not.
    studentised = residuals / np.sqrt(np.r_[1 + leverage[0], np.maximum(1 - leverage[1:], 1e-12)])[:, None]
    z = studentised[0] / np.where(sigma > 0, sigma, np.nan)
    return Ranking(values[0] - residuals[0], z, two_sided(studentised), ~residuals.any(axis=0))

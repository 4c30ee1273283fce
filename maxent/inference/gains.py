"""How much each of a few terms would add to the pseudo-likelihood of the data.

A score measures the first step from the fitted model. Where the data are many steps away, a term that merely resembles
the missing one can score higher. The pseudo-likelihood goes the whole way, and is on average best for the true term.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from maxent.engines.montecarlo.chains.chain_model import ChainModel
from maxent.engines.montecarlo.chains.sampler import survey
from maxent.inference.trials import Trial
from maxent.models.model import Model
from observables.errors import TooLargeError
from observables.terms.statistics import Statistics
from observables.terms.term import Term, Terms

MOST_COMPLEXES, MOST_FITTED = 20, 64
MOVES, MOVES_PER_SIMPLEX = 40_000, 60
"""The sample of the simplices that could be added or removed."""
_RIDGE = 1e-3  # keeps θ finite where a term separates the present from the absent


def gains(trial: Trial, terms: Sequence[Term], rng: np.random.Generator) -> list[float] | None:
    """None where the moves are not single simplices, or are too many or too slow to weigh; and beside fixed θ."""
    if len(trial.complexes) > MOST_COMPLEXES or trial.spaces[0].margins or trial.spaces[0].where:
        return None
    if trial.held is not None:
        return None
    try:
        law = None if len(trial.fitted) else trial.ensembles[0].law
    except TooLargeError:
        return None
    own, surveys = law.model.stats.terms if law else trial.fitted, []
    for c, space in zip(trial.complexes, trial.spaces, strict=True):
        stats = Statistics.of(Terms((*own, *terms)), space.frame)
        if (size := stats.slices[len(own)].start) > MOST_FITTED:
            return None
        if trial.layer is not None:
            c, space = c.skeleton(trial.layer), space.above(c, trial.layer - 1, trial.layer)
        if not (model := ChainModel(Model(space, stats), sum_out=False)).compiled:
            return None
        tries = min(MOVES_PER_SIMPLEX * sum(c.f_vector), MOVES // len(trial.complexes))
        surveys.append(survey(model, model.layers_of(c), tries, rng))
    changes, present, weights = map(np.concatenate, zip(*surveys, strict=True))
    # An ensemble that was not fitted keeps its θ.
    free, offset = (
        (changes[:, :0], -changes[:, :size] @ law.theta) if law else (changes[:, :size], 0 * present)
    )
    base, offset = _maximised(free, offset, present, weights)
    return [
        _maximised(np.hstack([free, changes[:, place]]), offset, present, weights)[0] - base
        for place in stats.slices[len(own) :]
    ]


def _maximised(
    changes: np.ndarray, offset: np.ndarray, present: np.ndarray, weights: np.ndarray
) -> tuple[float, np.ndarray]:
    """The greatest log-likelihood of a weighted logistic regression, and the log odds there, by damped Newton steps."""

    def value(odds: np.ndarray) -> float:
        return float(weights @ (present * odds - np.logaddexp(0, odds)))

    design = changes / np.maximum(abs(changes).max(axis=0, initial=0), 1e-300)
    odds, best = offset, value(offset)
    for _ in range(50):
        p = expit(odds)
        curvature = (design.T * (weights * p * (1 - p))) @ design + _RIDGE * np.eye(design.shape[1])
        step = design @ np.linalg.solve(curvature, (weights * (present - p)) @ design)
        step /= max(1, abs(step).max(initial=0) / 10)
        while (reached := value(odds + step)) < best - 1e-3:
            step /= 2
        odds, gain, best = odds + step, reached - best, reached
        if gain < 1e-2 + 1e-6 * abs(best):
            break
    return best, odds

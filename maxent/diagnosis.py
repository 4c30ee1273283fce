"""What the chains behind a fit looked like."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from solvers.diagnostics import effective_size, r_hat

if TYPE_CHECKING:
    from solvers.sampling import SampledSolution

_MOST_TRACED = 6


def _draws(sampled: SampledSolution) -> Iterator[tuple[str, np.ndarray]]:
    """The final draws of each phase that has any weight, with its name."""
    for mixture in sampled.mixtures:
        shown = [i for i, chances in enumerate(mixture.chances(sampled.step)) if chances.sum() > 1e-12]
        for i in shown:
            yield ("sparse", "dense")[i] if len(shown) > 1 else "", mixture.samples[i].statistics


def diagnostics(sampled: SampledSolution) -> np.ndarray:
    """For each statistic, the least effective sample size and the greatest R-hat over the phases."""
    sizes, r_hats = zip(*((effective_size(draws), r_hat(draws)) for _, draws in _draws(sampled)), strict=True)
    return np.column_stack([np.fmin.reduce(sizes), np.fmax.reduce(r_hats)])


def traces(sampled: SampledSolution, names: Sequence[str]) -> list[tuple[str, np.ndarray, float | None]]:
    """(title, draws by chain, target) for the last few statistics."""
    found = []
    for phase, draws in list(_draws(sampled))[:2]:
        for k in range(len(names))[-_MOST_TRACED:]:
            alone = not phase and len(sampled.mixtures) == 1
            target = sampled.solution.mean[k] / sampled.mixtures[0].copies if alone else None
            found.append((f"{names[k]}, {phase} phase" if phase else names[k], draws[..., k], target))
    return found

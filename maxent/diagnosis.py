"""What the chains behind a fit looked like."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from maxent.estimation import Estimate
from solvers.diagnostics import effective_size, r_hat

_MOST_TRACES = 12


def chain_draws(estimates: Sequence[Estimate]) -> Iterator[tuple[Estimate, str, np.ndarray]]:
    """The final draws of each phase that has any weight, with its name."""
    for estimate in estimates:
        if (sampled := estimate.sampled) is None:
            continue
        for mixture in sampled.mixtures:
            shown = [i for i, chances in enumerate(mixture.chances(sampled.step)) if chances.sum() > 1e-12]
            for i in shown:
                yield (
                    estimate,
                    ("sparse", "dense")[i] if len(shown) > 1 else "",
                    mixture.samples[i].statistics,
                )


def diagnostics(estimates: Sequence[Estimate]) -> pd.DataFrame:
    """For each sampled component, the least effective sample size and the greatest R-hat over the phases."""
    tables = [
        pd.DataFrame({"ess": effective_size(draws), "r_hat": r_hat(draws)}, estimate.sampled_names)
        for estimate, _, draws in chain_draws(estimates)
    ]
    if not tables:
        return pd.DataFrame(columns=["ess", "r_hat"], dtype=float)
    return pd.concat(tables).groupby(level=0, sort=False).agg({"ess": "min", "r_hat": "max"})


def traces(estimates: Sequence[Estimate]) -> list[tuple[str, np.ndarray, float | None]]:
    found = []
    for estimate, phase, draws in chain_draws(estimates):
        single = not phase and len(estimate.laws) == 1
        for k, name in list(enumerate(estimate.sampled_names))[-_MOST_TRACES // 2 :]:
            target = (
                estimate.sampled.solution.mean[k] / estimate.problem.copies[0]
                if single and estimate.sampled
                else None
            )
            found.append((f"{name}, {phase} phase" if phase else name, draws[..., k], target))
    return found[:_MOST_TRACES]

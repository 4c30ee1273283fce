"""A fit by chains: its errors, and what the chains looked like."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from maxent.engines.interface import Solved, Trace, plain_descriptions
from solvers.diagnostics import effective_size, r_hat
from solvers.sampling import SampledSolution

_MOST_TRACED = 6


@dataclass(frozen=True, eq=False)
class SolvedByChains(Solved):
    sampled: SampledSolution
    copies: Sequence[int]

    @property
    def log_z(self) -> float:
        return float(np.dot(self.copies, [law.log_z for law in self.laws]))

    def theta_error(self, transform: np.ndarray) -> np.ndarray:
        return self.sampled.theta_error(transform)

    def mean_error(self, transform: np.ndarray) -> np.ndarray:
        return self.sampled.error(transform)

    def _draws(self) -> Iterator[tuple[str, np.ndarray]]:
        """The final draws of each phase that has any weight, with its name."""
        for mixture in self.sampled.mixtures:
            shown = [
                i for i, chances in enumerate(mixture.chances(self.sampled.step)) if chances.sum() > 1e-12
            ]
            for i in shown:
                sample, name = (
                    mixture.samples[i],
                    plain_descriptions(len(shown))[shown.index(i)] * (len(shown) > 1),
                )
                yield (
                    (name, sample.statistics)
                    if sample.log_weights is None
                    else ("weighted", mixture.influences(self.sampled.step)[i])
                )

    def diagnostics(self) -> np.ndarray:
        """The least effective sample size and the greatest R-hat over the phases."""
        sizes, r_hats = zip(
            *((effective_size(draws), r_hat(draws)) for _, draws in self._draws()), strict=True
        )
        return np.column_stack([np.fmin.reduce(sizes), np.fmax.reduce(r_hats)])

    def traces(self) -> list[Trace]:
        """For the last few statistics."""
        found, names, mixtures = [], self.laws[0].model.stats.names, self.sampled.mixtures
        for phase, draws in list(self._draws())[:2]:
            for k in range(len(names))[-_MOST_TRACED:]:
                target = (
                    self.solution.mean[k] / mixtures[0].copies if not phase and len(mixtures) == 1 else None
                )
                found.append((f"{names[k]}, {phase}" if phase else names[k], draws[..., k], target))
        return found

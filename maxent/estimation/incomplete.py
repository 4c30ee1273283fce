"""The estimate from data with missing simplices, whose errors and likelihood allow for them."""

# mypy: disable-error-code="override"

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from maxent.engines.independent.bias import bias_and_contrast
from maxent.engines.independent.engine import IndependentEngine
from maxent.engines.interface import Law, Solved, Trace
from maxent.estimation.estimate import SolvedEstimate
from maxent.models.problem import Problem


@dataclass(frozen=True, eq=False)
class SolvedWithGaps(Solved):
    base: Solved
    copies: Sequence[int]
    seen: Sequence[Law]
    """For each complex that has several completions."""
    target: np.ndarray
    complete: np.ndarray
    """The statistics of the others."""
    covariance: np.ndarray
    blind: np.ndarray
    """A row for each direction of θ that the likelihood ignores."""

    @property
    def may_have_phases(self) -> bool:
        return self.base.may_have_phases

    @property
    def log_z(self) -> float:
        return float(np.dot(self.copies, [law.log_z for law in self.laws]))

    def mean_error(self, transform: np.ndarray) -> np.ndarray:
        whole = (
            copies**2 * law.mean_variance(transform)
            for copies, law in zip(self.copies, self.laws, strict=True)
        )
        return np.sqrt(sum(whole) + sum(law.mean_variance(transform) for law in self.seen))

    def theta_error(self, transform: np.ndarray) -> np.ndarray:
        return self.mean_error(self.covariance @ transform)

    def diagnostics(self) -> np.ndarray:
        return self.base.diagnostics()

    def traces(self) -> list[Trace]:
        return self.base.traces()

    def bias_and_contrast(self, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        """For independent simplices, the bias is a sum over candidates, from which the missing ones are taken."""
        if not all(IndependentEngine.suits(law.model) and law.method == "exact" for law in self.laws):
            return None
        parts: list[Any] = [*zip(self.copies, self.laws, strict=True), *((-1, law) for law in self.seen)]
        each = [copies * bias_and_contrast(law.sums.family, self.solution, sizes)[0] for copies, law in parts]
        return np.sum(each, axis=0), 0.0 * sizes


class GapEstimate(SolvedEstimate):
    """Its target is the mean over the completions."""

    _solved: SolvedWithGaps

    def __init__(self, problem: Problem, solved: SolvedWithGaps) -> None:
        basis = problem.model.basis
        target = basis.outer(solved.target, sum(problem.copies)) if basis else solved.target
        super().__init__(replace(problem, target=target), solved)
        self.parameters -= len(solved.blind)
        self.blind = np.reshape([*map(problem.model.full_direction, solved.blind)], solved.blind.shape)
        if any(law.method != "exact" for law in solved.seen):
            self.method += "; chains for the missing simplices"

    @property
    def has_errors(self) -> bool:
        return any(law.method != "exact" for law in (*self.laws, *self._solved.seen))

    def _log_weight(self) -> float:
        own = self._solved
        return float(sum(law.log_z for law in own.seen) - own.solution.finite_theta @ own.complete)

    @cached_property
    def spreads(self) -> dict[str, float]:
        spreads, seen = super().spreads, [law.error["log_z"] for law in self._solved.seen]
        return spreads | {"log_likelihood": float(np.linalg.norm([spreads["log_likelihood"], *seen]))}

    @cached_property
    def notes(self) -> list[str]:
        lost = np.setdiff1d(self._solved.base.solution.free, self._solved.solution.free)
        names = ", ".join(self.stats.names[lost[:4]]) + f" and {len(lost) - 4:,} more" * (len(lost) > 4)
        return super().notes + [
            f"What was seen cannot determine θ for {names}, which is shown as NaN. The rest take that as 0."
        ] * bool(len(lost))

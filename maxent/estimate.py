"""The numbers of one solved problem: a whole fit, or one layer of a layered one."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from maxent import diagnosis
from maxent.basis import Basis
from maxent.independent.bias import bias_and_contrast
from maxent.independent.logistic import Logistic
from maxent.law import Law
from maxent.laws import recast
from maxent.phases import matters
from maxent.problem import Problem
from maxent.remarks import remarks
from maxent.ties import Ties
from observables.model import Model
from solvers.family import Family
from solvers.solution import Solution

if TYPE_CHECKING:
    from solvers.sampling import SampledSolution


class Estimate:
    """Each number is computed when first asked for.

    The solver worked on the problem `solved`: by class if there are `ties`, and then in the `basis`, if any.
    """

    STORED = (
        *("method", "is_sampled", "on_boundary", "parameters", "notes", "phases", "diagnostics"),
        *("theta", "finite_theta", "face", "idle", "stderr", "bias", "mean", "theta_error", "mean_error"),
        *("log_z", "entropy", "log_likelihood", "errors"),
    )
    """Everything that a saved fit must hold, besides its problem and laws."""

    def __init__(
        self,
        problem: Problem,
        ties: Ties | None,
        basis: Basis | None,
        solved: Problem,
        solution: Solution,
        laws: Sequence[Law],
        method: str,
        source: Family | SampledSolution,
    ) -> None:
        self.problem, self.method, self.basis = problem, method, basis
        self._solved, self._own_solution, self._own_laws, self._tied = (
            solved,
            solution,
            laws,
            problem.tied(ties),
        )
        self._solution = basis.solution(solution, sum(problem.copies)) if basis else solution
        self._family = source if isinstance(source, Family) else None
        self._sampled = None if isinstance(source, Family) else source
        self._index = ties.index if ties else np.arange(problem.model.size)
        self._sizes = np.bincount(self._index)
        self.laws: Sequence[Law] = [
            recast(law, group.model, problem, ties, basis)
            for law, group in zip(laws, self._tied.groups, strict=True)
        ]
        self.is_sampled = self._sampled is not None
        self.finite_theta, self.face = self.laws[0].theta, list(self.laws[0].face)
        self.mean = self._shared(self._solution.mean)
        self.parameters = problem.model.size - int(np.isnan(self.theta[self._is_dependent]).sum())

    @classmethod
    def restored(
        cls, problem: Problem, basis: Basis | None, laws: Sequence[Law], stored: dict[str, Any]
    ) -> Estimate:
        estimate = cls.__new__(cls)
        vars(estimate).update(stored, problem=problem, basis=basis, laws=laws, _sampled=None)
        return estimate

    @property
    def model(self) -> Model:
        return self.problem.model

    @property
    def target(self) -> np.ndarray:
        return self.problem.target

    def _shared(self, totals: np.ndarray) -> np.ndarray:
        return (totals / self._sizes)[..., self._index]

    @property
    def _is_dependent(self) -> np.ndarray:
        return np.isin(self._index, [k for k, _ in self._solution.dependent])

    @cached_property
    def theta(self) -> np.ndarray:
        """Of a class that the other terms determine, only the last vertex is redundant; the rest share its 0."""
        theta = self._solution.theta[self._index]
        for k, relation in self._solution.dependent:
            if np.count_nonzero(relation.direction) > 1:
                theta[np.flatnonzero(self._index == k)[:-1]] = 0
        return theta

    @cached_property
    def idle(self) -> np.ndarray:
        """Counts that are 0 because nothing could have added to them, such as a vertex with no candidate."""
        constant = [
            k for k, relation in self._solution.dependent if np.count_nonzero(relation.direction) == 1
        ]
        counts = np.repeat(
            [each.nonnegative and each.weights is not None for each in self.model.statistics],
            [len(each.names) for each in self.model.statistics],
        )
        return np.isin(self._index, constant) & (self.target == 0) & counts

    @cached_property
    def on_boundary(self) -> bool:
        return bool(self._solution.sides) or bool((self.idle & self.model.per_vertex).any())

    @property
    def _reported(self) -> np.ndarray:
        """The matrix from the solver's θ to that of each class."""
        return self.basis.reported(self._own_solution) if self.basis else np.eye(len(self._sizes))

    @cached_property
    def _bias_and_contrast(self) -> tuple[np.ndarray, np.ndarray]:
        factors = self._tied.model.factors
        if self.model.per_vertex.any() and isinstance(self._family, Logistic):
            bias, contrast = bias_and_contrast(self._family, self._own_solution, self._sizes)
            return self._reported @ bias if self.basis else bias, contrast / factors**2
        # Elsewhere one vertex's degree is taken to vary as a Poisson count does.
        taper = self.problem.taper
        stiffness = 2 * np.bincount(self._index, taper.tau) / self._sizes**2 if taper else 0
        contrast = (self._sizes - 1) * (
            1 / np.maximum(self._own_solution.mean, 1e-300) / factors**2 + stiffness
        )
        return np.full(len(self._sizes), np.nan if self.model.per_vertex.any() else 0.0), contrast

    @cached_property
    def bias(self) -> np.ndarray:
        """To be taken from θ where there are vertex parameters: NaN if it is unknown, and 0 without them."""
        return self._bias_and_contrast[0][self._index]

    @cached_property
    def stderr(self) -> np.ndarray:
        return np.sqrt(self._solution.stderr**2 + self._bias_and_contrast[1])[self._index]

    @cached_property
    def _own_log_z(self) -> float:
        return (
            float(np.dot(self.problem.copies, [law.log_z for law in self._own_laws]))
            if self._sampled
            else self._own_solution.log_z
        )

    @property
    def _shift(self) -> np.ndarray:
        """What the basis took from the summed statistics."""
        return sum(self.problem.copies) * self.basis.shift if self.basis else 0 * self._solved.target

    @cached_property
    def log_z(self) -> float:
        return float(self._own_log_z - self._own_solution.finite_theta @ self._shift)

    @cached_property
    def entropy(self) -> float:
        penalty = np.dot(self.problem.copies, [law.mean_penalty for law in self.laws])
        return float(self._own_log_z + self._own_solution.finite_theta @ self._own_solution.mean + penalty)

    @cached_property
    def log_likelihood(self) -> float:
        taper, groups = self.problem.taper, self.problem.groups
        penalty = (
            sum(taper.penalty(group.model.value(c)) for group in groups for c in group.observed)
            if taper
            else 0
        )
        return float(-self._own_solution.finite_theta @ self._solved.target - self._own_log_z - penalty)

    @cached_property
    def theta_error(self) -> np.ndarray:
        return self._sampled.theta_error(self._reported.T)[self._index] if self._sampled else 0 * self.target

    @cached_property
    def mean_error(self) -> np.ndarray:
        if self._sampled is None:
            return 0 * self.target
        return self._shared(
            self._sampled.error(self.basis.back.toarray() if self.basis else np.eye(len(self._sizes)))
        )

    @cached_property
    def errors(self) -> dict[str, float]:
        """ln Z moves with θ's own error; the likelihood, being at its maximum, does not."""
        if self._sampled is None:
            return dict.fromkeys(("log_z", "entropy", "log_likelihood"), 0.0)
        each = [[law.error["log_z"], law.penalty_error] for law in self._own_laws]
        integration, spread = np.linalg.norm(np.array(each).T * self.problem.copies, axis=1).tolist()
        drift = self._sampled.theta_error((self._own_solution.mean + self._shift)[:, None])[0]
        return {
            "log_z": float(np.hypot(integration, drift)),
            "entropy": float(np.hypot(integration, spread)),
            "log_likelihood": integration,
        }

    @cached_property
    def phases(self) -> tuple[np.ndarray, np.ndarray]:
        """Weights and means. Pooled over several spaces, each mean has every space in that phase."""
        single = np.ones(1), self.mean[None]
        if isinstance(self._family, Logistic):
            return single
        split = [(copies, *law.phases) for copies, law in zip(self.problem.copies, self.laws, strict=True)]
        mixed = np.array([copies * (len(weights) > 1) for copies, weights, _ in split])
        if not mixed.any():
            return single
        weights = np.average([each[[0, -1]] for _, each, _ in split], axis=0, weights=mixed)
        means = np.sum([copies * each[[0, -1]] for copies, _, each in split], axis=0)
        return (weights, means) if matters(weights, means) else single

    @cached_property
    def diagnostics(self) -> np.ndarray:
        """Each component's effective sample size and R-hat; NaN without chains."""
        return (
            diagnosis.diagnostics(self._sampled)[self._index]
            if self._sampled
            else np.full((self.model.size, 2), np.nan)
        )

    def traces(self) -> list[tuple[str, np.ndarray, float | None]]:
        return diagnosis.traces(self._sampled, self._own_laws[0].model.names) if self._sampled else []

    @cached_property
    def notes(self) -> list[str]:
        return list(remarks(self, self._solution, self._tied.model.names, self._own_laws))

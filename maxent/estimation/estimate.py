"""The numbers of one solved problem: a whole fit, or one layer of a layered one."""

# mypy takes a cached property, which stands in for a declared attribute, to be read-only.
# mypy: disable-error-code="override"

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np

from maxent.engines.interface import Law, Solved, Trace, plain_descriptions
from maxent.engines.phases import matters
from maxent.engines.reduced import in_full
from maxent.estimation.remarks import remarks
from maxent.models.problem import Problem
from observables.errors import TooLargeError
from observables.terms.statistics import Statistics
from solvers.errors import ConvergenceError

_FEW = 30  # components, whose diagnostics take no time


class Estimate:
    """What the layers above may rely on, whether it was just solved or was read from a file."""

    problem: Problem
    laws: Sequence[Law]
    """One for each of the problem's groups."""
    method: str
    notes: list[str]
    on_boundary: bool
    parameters: int
    theta: np.ndarray
    """For display: ±inf along the face, and NaN where it is not identified. The laws have a finite one."""
    stderr: np.ndarray
    bias: np.ndarray
    """To be taken from θ where there are vertex parameters: NaN if it is unknown, and 0 without them."""
    idle: np.ndarray
    """Counts that are 0 because nothing could have added to them, such as a vertex with no candidate."""
    blind: np.ndarray = np.zeros((0, 0))
    """A row for each direction of θ on which data with missing simplices say nothing."""
    mean: np.ndarray
    offsets: dict[str, float]
    """What each of the three totals has besides the ln Z of the laws, as their engines hold them."""
    spreads: dict[str, float]
    """The same for their errors."""
    theta_error: np.ndarray
    mean_error: np.ndarray
    phases: tuple[np.ndarray, np.ndarray]
    """Weights and means. Pooled over several spaces, each mean has every space in that phase."""
    diagnostics: np.ndarray
    """Each component's effective sample size and R-hat; NaN without chains."""

    @property
    def stats(self) -> Statistics:
        return self.problem.model.stats

    @property
    def target(self) -> np.ndarray:
        return self.problem.target

    @property
    def is_sampled(self) -> bool:
        return self.laws[0].method != "exact"

    @property
    def is_deferred(self) -> bool:
        """Whether the totals would take more chains."""
        return any(law.reduced.is_deferred for law in self.laws)

    @cached_property
    def _log_z(self) -> float:
        return float(np.dot(self.problem.copies, [law.reduced.log_z for law in self.laws]))

    @cached_property
    def log_z(self) -> float:
        return self.offsets["log_z"] + self._log_z

    @cached_property
    def entropy(self) -> float:
        return self.offsets["entropy"] + self._log_z

    @cached_property
    def log_likelihood(self) -> float:
        return self.offsets["log_likelihood"] - self._log_z

    @cached_property
    def errors(self) -> dict[str, float]:
        """Of the three totals."""
        own = np.multiply(self.problem.copies, [law.error["log_z"] for law in self.laws])
        return {name: float(np.linalg.norm([*own, spread])) for name, spread in self.spreads.items()}

    def settle(self) -> None:
        """Do now whatever slow work showing or saving the estimate would need."""

    @property
    def has_errors(self) -> bool:
        """Whether θ has a Monte Carlo error."""
        return self.is_sampled

    @property
    def phase_descriptions(self) -> list[str]:
        return (
            self.laws[0].phase_descriptions
            if len(self.laws) == 1
            else plain_descriptions(len(self.phases[0]))
        )

    def traces(self) -> list[Trace]:
        return []


class SolvedEstimate(Estimate):
    """Each number is computed when first asked for, from the engine's answer to the reduced problem."""

    def __init__(self, problem: Problem, solved: Solved) -> None:
        self.problem, self.method, self._solved = problem, solved.description, solved
        self._model, self._basis = problem.model, problem.model.basis
        self._solution = (
            self._basis.solution(solved.solution, sum(problem.copies)) if self._basis else solved.solution
        )
        """By class of vertices, in the user's units."""
        self._index = self._model.by_vertex(np.arange(len(solved.solution.mean)))
        self._sizes = np.bincount(self._index)
        self.laws = [in_full(model, law) for model, law in zip(problem.models, solved.laws, strict=True)]
        self.mean = self._model.shared(self._solution.mean)
        is_dependent = np.isin(self._index, [k for k, _ in self._solution.dependent])
        self.parameters = self.stats.size - int(
            np.isnan(self.theta[is_dependent]).sum() + problem.holding.mask.sum()
        )

    @cached_property
    def theta(self) -> np.ndarray:
        """Of a class that the other terms determine, only the last vertex is redundant; the rest share its 0."""
        theta = self._solution.theta[self._index]
        for k, relation in self._solution.dependent:
            if np.count_nonzero(relation.direction) > 1:
                theta[np.flatnonzero(self._index == k)[:-1]] = 0
        return np.where(self.problem.holding.mask, self.problem.holding.values, theta)

    @cached_property
    def idle(self) -> np.ndarray:
        constant = [k for k, each in self._solution.dependent if np.count_nonzero(each.direction) == 1]
        counts = self.stats.by_component(lambda each: each.nonnegative and each.weights is not None)
        return np.isin(self._index, constant) & (self.target == 0) & counts

    @cached_property
    def on_boundary(self) -> bool:
        return bool(self._solution.sides) or bool((self.idle & self.stats.per_vertex).any())

    @property
    def _reported(self) -> np.ndarray:
        """The matrix from the solver's θ to that of each class."""
        return self._basis.reported(self._solved.solution) if self._basis else np.eye(len(self._sizes))

    @cached_property
    def _bias_and_contrast(self) -> tuple[np.ndarray, np.ndarray]:
        factors, per_vertex = self._model.by_class.stats.factors, self.stats.per_vertex.any()
        if per_vertex and (known := self._solved.bias_and_contrast(self._sizes)):
            return self._reported @ known[0] if self._basis else known[0], known[1] / factors**2
        # Elsewhere one vertex's degree is taken to vary as a Poisson count does.
        stiffness = 2 * np.bincount(self._index, self._model.curvature) / self._sizes**2
        contrast = (
            1 / np.maximum(self._solved.solution.mean, 1e-300) / factors / factors + stiffness
            if per_vertex
            else 0
        )
        return np.full(len(self._sizes), np.nan if per_vertex else 0.0), (self._sizes - 1) * contrast

    @cached_property
    def bias(self) -> np.ndarray:
        return self._bias_and_contrast[0][self._index]

    @cached_property
    def stderr(self) -> np.ndarray:
        return np.hypot(self._solution.stderr, np.sqrt(self._bias_and_contrast[1]))[self._index]

    def settle(self) -> None:
        _ = self.stderr, self.phases
        if self.is_sampled and self.stats.size > _FEW:
            _ = (
                self.diagnostics,
                self.theta_error,
                self.mean_error,
                [law.reduced.mean_error for law in self.laws],
            )
        with suppress(ConvergenceError, TooLargeError):
            _ = (
                [law.log_z for law in self._solved.laws if law.method != "exact" and not law.is_deferred],
                self.offsets,
            )

    @cached_property
    def _log_z(self) -> float:
        return self._solved.log_z

    @cached_property
    def offsets(self) -> dict[str, float]:
        own, copies = self._solved.solution, self.problem.copies
        penalty = np.dot(copies, [law.mean_penalty for law in self.laws])
        return {
            "log_z": -sum(copies) * self._model.energy_shift(own.finite_theta),
            "entropy": float(own.finite_theta @ own.mean + penalty),
            "log_likelihood": self._log_weight(),
        }

    def _log_weight(self) -> float:
        """Of the data."""
        groups = () if self._model.is_linear else self.problem.groups
        penalty = sum(model.penalty(model.stats.value(c)) for model, observed in groups for c in observed)
        return float(-self._solved.solution.finite_theta @ self.problem.reduced.target - penalty)

    @cached_property
    def theta_error(self) -> np.ndarray:
        return self._solved.theta_error(self._reported.T)[self._index] if self.has_errors else 0 * self.target

    @cached_property
    def mean_error(self) -> np.ndarray:
        if not self.has_errors:
            return 0 * self.target
        back = self._basis.back.toarray() if self._basis else np.eye(len(self._sizes))
        return self._model.shared(self._solved.mean_error(back))

    @cached_property
    def spreads(self) -> dict[str, float]:
        """ln Z moves with θ's own error; the likelihood, being at its maximum, misses that by only its square."""
        penalties = np.multiply(self.problem.copies, [law.penalty_error for law in self._solved.laws])
        missed = float(np.nansum((self.theta_error / self.stderr) ** 2)) if self.has_errors else 0.0
        mean = self._solved.solution.mean + (
            sum(self.problem.copies) * self._basis.shift if self._basis else 0
        )
        return {
            "log_z": float(np.hypot(missed, self._solved.theta_error(mean[:, None])[0])),
            "entropy": float(np.linalg.norm([missed, *penalties])),
            "log_likelihood": missed,
        }

    @cached_property
    def phases(self) -> tuple[np.ndarray, np.ndarray]:
        single = np.ones(1), self.mean[None]
        if not self._solved.may_have_phases:
            return single
        if len(self.laws) == 1:
            weights, means = self.laws[0].phases
            return (weights, self.problem.copies[0] * means) if len(weights) > 1 else single
        split = [(copies, *law.phases) for copies, law in zip(self.problem.copies, self.laws, strict=True)]
        if (most := max(len(weights) for _, weights, _ in split)) == 1:
            return single
        weights = np.sum([copies * each for copies, each, _ in split if len(each) == most], axis=0)
        nearest = np.linspace(0, 1, most)
        means = np.sum(
            [copies * each[np.rint(nearest * (len(each) - 1)).astype(int)] for copies, _, each in split],
            axis=0,
        )
        weights /= weights.sum()
        return (weights, means) if most > 2 or matters(weights, means) else single

    @cached_property
    def diagnostics(self) -> np.ndarray:
        return self._solved.diagnostics()[self._index]

    def traces(self) -> list[Trace]:
        return self._solved.traces()

    @cached_property
    def notes(self) -> list[str]:
        return list(remarks(self._model, self._solution, self.theta, self.target, self.idle, self.is_sampled))

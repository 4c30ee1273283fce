"""Solve one problem, by whichever engine serves it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

import solvers
from maxent.choice import choose_engine
from maxent.law import ExactLaw, Law
from maxent.phases import matters
from maxent.problem import Problem
from observables.errors import InputError
from observables.model import Model
from solvers.solution import Solution
from solvers.solving import check_solver

if TYPE_CHECKING:
    from solvers.sampling import SampledSolution


@dataclass(frozen=True, eq=False)
class Estimate:
    """A solved problem: a whole fit, or one layer of a layered one. There is a law for each group."""

    problem: Problem
    solution: Solution
    laws: Sequence[Law]
    method: str
    sampled: "SampledSolution | None" = None

    @property
    def model(self) -> Model:
        return self.problem.model

    @property
    def target(self) -> np.ndarray:
        return self.problem.target

    @property
    def sampled_names(self) -> Sequence[str]:
        return self.laws[0].model.names

    @cached_property
    def log_z(self) -> float:
        if self.sampled is None:
            return self.solution.log_z
        return float(np.dot(self.problem.copies, [law.log_z for law in self.laws]))

    @property
    def entropy(self) -> float:
        penalty = np.dot(self.problem.copies, [law.mean_penalty for law in self.laws])
        return float(self.log_z + self.solution.finite_theta @ self.solution.mean + penalty)

    @property
    def log_likelihood(self) -> float:
        taper, groups = self.problem.taper, self.problem.groups
        penalty = (
            sum(taper.penalty(group.model.value(c)) for group in groups for c in group.observed)
            if taper
            else 0
        )
        return float(-self.solution.finite_theta @ self.target - self.log_z - penalty)

    @cached_property
    def theta_error(self) -> np.ndarray:
        return self.sampled.theta_error(np.eye(self.model.size)) if self.sampled else 0 * self.target

    @cached_property
    def mean_error(self) -> np.ndarray:
        return self.sampled.error(np.eye(self.model.size)) if self.sampled else 0 * self.target

    @cached_property
    def errors(self) -> dict[str, float]:
        """ln Z moves with θ's own error; the likelihood, being at its maximum, does not."""
        if self.sampled is None:
            return dict.fromkeys(("log_z", "entropy", "log_likelihood"), 0.0)
        integration = float(
            np.linalg.norm(np.multiply(self.problem.copies, [law.error["log_z"] for law in self.laws]))
        )
        drift = self.sampled.theta_error(self.solution.mean[:, None])[0]
        spread = np.linalg.norm(np.multiply(self.problem.copies, [law.penalty_error for law in self.laws]))
        return {
            "log_z": float(np.hypot(integration, drift)),
            "entropy": float(np.hypot(integration, spread)),
            "log_likelihood": integration,
        }

    @cached_property
    def phases(self) -> tuple[np.ndarray, np.ndarray]:
        """Weights and means. Pooled over several spaces, each mean has every space in that phase."""
        single = np.ones(1), self.solution.mean[None]
        split = [(copies, *law.phases) for copies, law in zip(self.problem.copies, self.laws, strict=True)]
        mixed = np.array([copies * (len(weights) > 1) for copies, weights, _ in split])
        if not mixed.any():
            return single
        weights = np.average([each[[0, -1]] for _, each, _ in split], axis=0, weights=mixed)
        means = np.sum([copies * each[[0, -1]] for copies, _, each in split], axis=0)
        return (weights, means) if matters(weights, means) else single


def estimate(problem: Problem, method: str | None, solver: Any, rng: np.random.Generator) -> Estimate:
    solver, groups = checked_solver(solver), problem.groups
    chosen = [choose_engine(group.space, group.model, method, problem.taper) for group in groups]
    engines = [engine for engine in chosen if engine]
    if len(engines) < len(groups):
        from maxent.montecarlo.fitting import fit_by_chains

        found, chain_laws = fit_by_chains(problem, solver, rng)
        return Estimate(
            problem, found.solution, chain_laws, f"Monte Carlo; solver: {found.solution.solver}", found
        )
    family = engines[0].family
    if sum(problem.copies) > 1:
        family = family.pooled([engine.family for engine in engines], problem.copies)
    solution = solvers.solve(family, problem.target, solver=solver, names=problem.model.names)
    laws = [
        ExactLaw(group.space, group.model, solution.finite_theta, solution.face, engine, problem.taper)
        for group, engine in zip(groups, engines, strict=True)
    ]
    methods = " and ".join(dict.fromkeys(engine.method for engine in engines))
    return Estimate(problem, solution, laws, f"{methods}; solver: {solution.solver}")


def checked_solver(solver: Any) -> Any:
    try:
        check_solver("newton" if solver is None else solver)
    except ValueError as error:
        raise InputError(str(error)) from None
    return "newton" if solver is None else solver

"""One θ for one target, over one space or several pooled."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

import solvers
from maxent.choice import choose_engine
from maxent.law import ExactLaw
from maxent.phases import matters
from maxent.space import Space
from observables.errors import InputError
from observables.model import Model
from solvers.solution import Solution
from solvers.solving import check_solver


@dataclass(frozen=True)
class Group:
    """A space, the model expanded on it, and how many observed complexes it stands for."""

    space: Space
    model: Model
    copies: int = 1


@dataclass(frozen=True, eq=False)
class Estimate:
    """A solved problem: a whole fit, or one layer of a layered one."""

    groups: Sequence[Group]
    target: np.ndarray
    solution: Solution
    laws: Sequence[ExactLaw]
    method: str

    @property
    def model(self) -> Model:
        return self.groups[0].model

    @property
    def log_likelihood(self) -> float:
        return float(-self.solution.finite_theta @ self.target - self.solution.log_z)

    @cached_property
    def phases(self) -> tuple[np.ndarray, np.ndarray]:
        """Weights and means. Pooled over several spaces, each mean has every space in that phase."""
        single = np.ones(1), self.solution.mean[None]
        split = [(group.copies, *law.phases) for group, law in zip(self.groups, self.laws, strict=True)]
        mixed = np.array([copies * (len(weights) > 1) for copies, weights, _ in split])
        if not mixed.any():
            return single
        weights = np.average([each[[0, -1]] for _, each, _ in split], axis=0, weights=mixed)
        means = np.sum([copies * each[[0, -1]] for copies, _, each in split], axis=0)
        return (weights, means) if matters(weights, means) else single


def estimate(groups: Sequence[Group], target: np.ndarray, method: str | None, solver: Any) -> Estimate:
    engines = [choose_engine(group.space, group.model, method) for group in groups]
    family = engines[0].family
    if sum(group.copies for group in groups) > 1:
        family = family.pooled([engine.family for engine in engines], [group.copies for group in groups])
    solution = solvers.solve(family, target, solver=checked_solver(solver), names=groups[0].model.names)
    laws = [
        ExactLaw(group.space, group.model, solution.finite_theta, solution.face, engine)
        for group, engine in zip(groups, engines, strict=True)
    ]
    methods = " and ".join(dict.fromkeys(engine.method for engine in engines))
    return Estimate(groups, target, solution, laws, f"{methods}; solver: {solution.solver}")


def checked_solver(solver: Any) -> Any:
    try:
        check_solver("newton" if solver is None else solver)
    except ValueError as error:
        raise InputError(str(error)) from None
    return "newton" if solver is None else solver

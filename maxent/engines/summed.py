"""What the exact engines share: they sum over the space, and hand the solver a family."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from maxent.engines.interface import Engine, Law, Solved
from maxent.engines.phases import split_phases
from maxent.models.model import Face, Model
from maxent.models.problem import Problem
from maxent.parcels import Prepared
from observables.complexes.complex import Complex
from solvers.families.family import Family, Moments

Draws = Callable[[int, np.random.Generator], list[Complex]]


class Sums(ABC):
    """A family for the solver, and a way back from its θ to complexes."""

    description: str
    """How the sums are done, for summaries."""
    family: Family

    @abstractmethod
    def sampler(self, theta: np.ndarray, face: Face) -> Draws:
        """Independent draws from the law with this θ on this face."""

    def totals(self, theta: np.ndarray, face: Face) -> tuple[float, np.ndarray]:
        """ln Z and the means."""
        return self.family.on(face).log_z_and_mean(theta)

    def by_edges(self, theta: np.ndarray, face: Face) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
        """The possible edge counts, their probabilities, and each one's share of the means.

        None where the edge count is known to have a single peak.
        """
        return None


class SummedEngine(Engine):
    method = "exact"
    sums: Sums

    def law(self, theta: np.ndarray, seed: int = 0) -> Law:
        return ExactLaw(self.model, theta, self.sums)

    @staticmethod
    def family(engines: Sequence[SummedEngine], copies: Sequence[int]) -> Family:
        first = engines[0].sums.family
        return first.pooled([each.sums.family for each in engines], copies) if sum(copies) > 1 else first

    @classmethod
    def solve(cls, engines: Sequence[Any], problem: Problem, solver: Any, rng: np.random.Generator) -> Solved:
        family = cls.family(engines, problem.copies)
        solution = problem.holding.solve(family, problem.target, problem.model.stats.names, solver)
        laws = [ExactLaw(each.model.on(solution.face), solution.finite_theta, each.sums) for each in engines]
        if sum(problem.copies) == 1:
            laws[0]._totals = solution.log_z, solution.mean
        ways = " and ".join(dict.fromkeys(each.sums.description for each in engines))
        return cls.solved(family, solution, laws, f"{ways}; solver: {solution.solver}")

    @classmethod
    def solved(cls, family: Family, *found: Any) -> Solved:
        return Solved(*found)


class ExactLaw(Law, Prepared):
    def __init__(self, model: Model, theta: np.ndarray, sums: Sums) -> None:
        super().__init__(model, theta)
        self.sums = sums

    @cached_property
    def _totals(self) -> tuple[float, np.ndarray]:
        return self.sums.totals(self.theta, self.model.face)

    @property
    def log_z(self) -> float:
        return self._totals[0]

    @property
    def mean(self) -> np.ndarray:
        return self._totals[1]

    @cached_property
    def _family(self) -> Family:
        return self.sums.family.on(self.model.face)

    def moments(self, step: np.ndarray) -> Moments:
        return self._family.moments(self.theta + step)

    def moved(self, step: np.ndarray) -> ExactLaw:
        return ExactLaw(self.model, self.theta + step, self.sums)

    @property
    def mean_penalty(self) -> float:
        if self.model.is_linear:
            return 0.0
        variances = np.diag(self._family.moments(self.theta).covariance)
        return float(self.model.penalty(self.mean) + self.model.curvature @ variances)

    def __getstate__(self) -> dict[str, Any]:
        """The sampler is a closure, which a plain pickle cannot hold."""
        return {name: value for name, value in vars(self).items() if name != "_sampler"}

    @cached_property
    def _sampler(self) -> Draws:
        return self.sums.sampler(self.theta, self.model.face)

    def draws(self, count: int, rng: np.random.Generator) -> list[Complex]:
        return self._sampler(count, rng)

    @cached_property
    def phases(self) -> tuple[np.ndarray, np.ndarray]:
        profile = self.sums.by_edges(self.theta, self.model.face)
        return (profile and split_phases(*profile[1:])) or super().phases

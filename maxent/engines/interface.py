"""What every engine offers: a law for a given θ, and θ for a given target."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from maxent.models.model import Face, Model
from maxent.models.problem import Problem
from observables.complexes.complex import Complex
from observables.terms.statistics import Statistics
from solvers.errors import ConvergenceError
from solvers.families.family import Moments
from solvers.solution import Solution

Trace = tuple[str, np.ndarray, float | None]
"""A title, draws by chain, and the target."""


def plain_descriptions(count: int) -> list[str]:
    return ["sparse", *["intermediate"] * (count - 2), "dense"] if count > 1 else ["the only phase"]


class Engine(ABC):
    """One way to compute with one model. Its constructor raises TooLargeError for a model that it cannot reach."""

    method: ClassVar[str]
    """The value of `method=` that asks for it."""

    def __init__(self, model: Model) -> None:
        self.model = model

    @classmethod
    def suits(cls, model: Model, asked: bool) -> bool:
        """Whether to try it; `asked` if the user named its method."""
        return True

    def on(self, face: Face) -> Self:
        """For the same model on a face."""
        other = copy(self)
        other.model = self.model.on(face)
        return other

    @abstractmethod
    def law(self, theta: np.ndarray, seed: int = 0) -> Law: ...

    @classmethod
    @abstractmethod
    def solve(cls, engines: Sequence[Any], problem: Problem, solver: Any, rng: np.random.Generator) -> Solved:
        """θ for a problem, given an engine of this method for each of its groups."""

    def completing(self, completions: Sequence[Model], problem: Problem, rng: np.random.Generator) -> Problem:
        """For a problem whose complexes are guesses among these completions: better guesses, if a fit is dear."""
        return problem


class Law(ABC):
    """A model with its θ. The defaults are those of an exact one."""

    method = "exact"
    precision = 1.0
    """The share of the usual effective size that chains aim for, if they have yet to run."""

    def __init__(self, model: Model, theta: np.ndarray) -> None:
        self.model, self.theta = model, theta

    @property
    @abstractmethod
    def log_z(self) -> float: ...

    @property
    @abstractmethod
    def mean(self) -> np.ndarray:
        """Of the model's own statistics."""

    @abstractmethod
    def draws(self, count: int, rng: np.random.Generator) -> list[Complex]: ...

    def values(self, count: int, rng: np.random.Generator) -> np.ndarray | None:
        """The model's statistics on draws, if they can be had without building complexes."""
        return None

    def moments(self, step: np.ndarray) -> Moments:
        """Those at θ + step, with ln Z up to a constant."""
        raise NotImplementedError

    def reaches(self, step: np.ndarray) -> bool:
        """Whether `moments` can be trusted that far from θ."""
        return True

    def moved(self, step: np.ndarray) -> Law:
        """The law at θ + step, with no new work."""
        raise NotImplementedError

    def mean_variance(self, transform: np.ndarray) -> np.ndarray:
        """The Monte Carlo variance of mean @ transform."""
        return np.zeros(transform.shape[1])

    @property
    def is_deferred(self) -> bool:
        """Whether ln Z is still to be found, by work that can wait until it is asked for."""
        return False

    @property
    def reduced(self) -> Law:
        """The same distribution as its engine holds it."""
        return self

    @property
    def mean_error(self) -> np.ndarray:
        return np.zeros(self.model.stats.size)

    @property
    def mean_penalty(self) -> float:
        return 0.0

    @property
    def penalty_error(self) -> float:
        return 0.0

    @property
    def entropy(self) -> float:
        return float(self.log_z + self.theta @ self.mean + self.mean_penalty)

    @property
    def error(self) -> dict[str, float]:
        return {"log_z": 0.0, "entropy": 0.0}

    @property
    def phases(self) -> tuple[np.ndarray, np.ndarray]:
        """The weight and the means of each phase, sparsest first."""
        return np.ones(1), self.mean[None]

    @property
    def phase_descriptions(self) -> list[str]:
        return plain_descriptions(len(self.phases[0]))

    def known_mean(self, query: Statistics) -> tuple[np.ndarray, np.ndarray] | None:
        """The mean of some statistics and its error, if that takes no further work."""
        columns = self.model.stats.columns_of(query)
        return None if columns is None else (self.mean[columns], self.mean_error[columns])

    def log_weight(self, x: np.ndarray) -> float:
        """−H, or −inf off the face."""
        return float(-self.energy(x) - self.model.penalty(x)) if self.is_on_face(x) else -np.inf

    def log_prob(self, x: np.ndarray) -> float:
        """ln P of a complex with these statistics. One above 0 would prove that chains have missed a phase."""
        found = self.log_weight(x) - self.log_z
        if self.model.space.is_uncounted:
            return found
        if found > 0 and (error := self.error["log_z"]) and found > 5 * error:
            raise ConvergenceError(
                f"the chains were only metastable: this complex alone is e^{found:.3g} times as likely as all that "
                "they visited, so this ensemble's θ, ln Z and draws cannot be trusted"
            )
        return min(found, 0.0)

    def energy(self, x: np.ndarray) -> float:
        return float(self.theta @ x)

    def is_on_face(self, x: np.ndarray, blur: np.ndarray | float = 0) -> bool:
        """Up to rounding, and to the `blur` that x already has."""
        return all(
            direction @ (x - self.mean) <= abs(direction) @ (1e-12 * (abs(x) + abs(self.mean)) + blur)
            for direction in self.model.face
        )


@dataclass(frozen=True, eq=False)
class Solved:
    """What an engine found for a problem. The defaults are those of an exact one."""

    solution: Solution
    laws: Sequence[Law]
    """One for each group."""
    description: str
    """How it was done, for summaries."""

    may_have_phases: ClassVar[bool] = True

    @property
    def log_z(self) -> float:
        return self.solution.log_z

    def theta_error(self, transform: np.ndarray) -> np.ndarray:
        """The Monte Carlo error of θ @ transform."""
        return np.zeros(transform.shape[1])

    def mean_error(self, transform: np.ndarray) -> np.ndarray:
        return np.zeros(transform.shape[1])

    def diagnostics(self) -> np.ndarray:
        """Each component's effective sample size and R-hat."""
        return np.full((len(self.solution.mean), 2), np.nan)

    def traces(self) -> list[Trace]:
        return []

    def bias_and_contrast(self, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        """If known: θ's bias, and the variance of one vertex's θ about that of its class, which has this size."""
        return None

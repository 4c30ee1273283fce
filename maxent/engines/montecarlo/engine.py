"""Markov chains as an engine. Its modules load only when it is used, since exact fits need none of them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from maxent.engines.interface import Engine, Law, Solved
from maxent.models.model import Model
from maxent.models.problem import Problem
from observables.errors import InputError

MAX_SAMPLED_PARAMETERS = 1000


class MonteCarloEngine(Engine):
    method = "mcmc"

    @classmethod
    def suits(cls, model: Model, asked: bool) -> bool:
        if asked and model.space.where:
            raise InputError(
                "a space with where= has no chain, since single moves need not connect it; it is exact only"
            )
        return not (model.space.where or model.space.margins)

    def law(self, theta: np.ndarray, seed: int = 0) -> Law:
        from maxent.engines.montecarlo.law import SampledLaw

        return SampledLaw(self.model, theta, seed)

    @classmethod
    def solve(cls, engines: Sequence[Any], problem: Problem, solver: Any, rng: np.random.Generator) -> Solved:
        from maxent.engines.montecarlo.recomputing import refuse_slow_fit
        from maxent.engines.montecarlo.saturation import refuse_ill_posed
        from maxent.engines.montecarlo.solving import solve_by_chains

        problem.refuse_past(MAX_SAMPLED_PARAMETERS, "a fit by Monte Carlo")
        refuse_slow_fit(problem)
        refuse_ill_posed(problem)
        return solve_by_chains(problem, solver, rng)

    def completing(self, completions: Sequence[Model], problem: Problem, rng: np.random.Generator) -> Problem:
        from maxent.engines.montecarlo.completing import completed

        return completed(completions, problem, rng)


class ConfigurationEngine(Engine):
    method = "mcmc"

    @classmethod
    def suits(cls, model: Model, asked: bool) -> bool:
        return model.space.margins is not None

    def law(self, theta: np.ndarray, seed: int = 0) -> Law:
        from maxent.engines.montecarlo.configuration import ConfigurationLaw

        return ConfigurationLaw(self.model, theta, seed)

    @classmethod
    def solve(cls, engines: Sequence[Any], problem: Problem, solver: Any, rng: np.random.Generator) -> Solved:
        from maxent.engines.montecarlo.configuration import solve_on_facets

        problem.refuse_past(MAX_SAMPLED_PARAMETERS, "a fit by Monte Carlo")
        return solve_on_facets(problem, solver, rng)

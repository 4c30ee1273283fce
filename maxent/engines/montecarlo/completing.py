"""A first target for data with missing simplices, from short chains that fill them in as θ is guessed."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from maxent.engines.montecarlo.chains.chain_model import ChainModel
from maxent.engines.montecarlo.chains.moves import COUNT
from maxent.engines.montecarlo.chains.sampler import new_chain
from maxent.engines.montecarlo.initial_theta import first_theta
from maxent.models.model import Model
from maxent.models.problem import Group, Problem

_SWEEPS = 20, 30, 60, 200  # in each round; the last settles the target to a fraction of its spread


def completed(completions: Sequence[Model], problem: Problem, rng: np.random.Generator) -> Problem:
    """For one large complex. Others are quick to fit, or too many to guess θ from the first."""
    (model, (c, *others)), theta, target = problem.groups[0], problem.start, problem.target
    whole, seen = ChainModel(model), ChainModel(completions[0], sum_out=False)
    if (
        others
        or len(problem.groups) > 1
        or whole.is_small
        or not whole.compiled
        or np.isinf(problem.holding.values).any()
    ):
        return problem
    chain = new_chain(seen, seen.layers_of(c), rng)
    for sweeps in _SWEEPS:
        theta = first_theta(whole, target, [c], rng, problem.holding, theta)[0]
        chain.tune(hamiltonian := seen.hamiltonian(theta))
        mean = chain.run(hamiltonian, sweeps, 1)[sweeps // 4 :, :COUNT].mean(axis=0)
        # Some of the first target stays, to keep off any face that so short a chain may not have left.
        target, c = mean + 0.01 * (problem.target - mean), seen.programme.complex(chain.layers())
    return replace(problem, groups=[Group(model, [c])], target=target, start=theta)

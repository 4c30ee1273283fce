"""A first θ for a Monte Carlo fit: pseudo-likelihood, then stochastic approximation."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from maxent import work
from maxent.engines.independent.logistic import Logistic
from maxent.engines.montecarlo.budget import Budget
from maxent.engines.montecarlo.chains.chain_model import ChainModel
from maxent.engines.montecarlo.chains.moves import COUNT
from maxent.engines.montecarlo.chains.sampler import new_chain, random_layers, survey
from maxent.models.taper import Taper
from observables.complexes.complex import Complex
from solvers.geometry import hull
from solvers.holding import Held
from solvers.newton import Newton, inverse
from solvers.stochastic import approximate

_MOST_COMPLEXES = 20


def independent_theta(
    models: Sequence[ChainModel], copies: Sequence[float], target: np.ndarray
) -> np.ndarray:
    """The fit of those components that count only the lowest free dimension, with 0 for the rest."""
    own = models[0].lowest_only
    families = [each.reference.sketch.restrict(each.normal - each.coupled_normal) for each in models]
    families = [
        Logistic(each.weights[:, : len(own)] * own, each.trials, each.offset[: len(own)]) for each in families
    ]
    return _shrunk_fit(Logistic.stacked(families, copies), target)[0]


def _shrunk_fit(family: Logistic, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """θ for a target nudged off the hull's sides, and the inverse covariance there."""
    free = np.setdiff1d(range(family.size), list(hull.dependencies(family)))
    theta, response = np.zeros(family.size), np.zeros((family.size, family.size))
    if len(free):
        low, high = family.bounds
        margin = np.minimum(0.3 * family.strides, 0.1 * (high - low))
        aim = np.clip(target, low + margin, high - margin)
        aim += (family.spread[0] - aim) * 0.3 / family.trials.sum()
        point, _ = Newton(family, free).run(aim[None, free], theta[None, free])
        theta[free], response[np.ix_(free, free)] = point.theta[0], inverse(point.covariance[0])
    return theta, response


def pseudo_likelihood(
    model: ChainModel, complexes: Sequence[Complex], rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """θ and its covariance from a logistic fit of each possible move, on a weighted sample of the moves."""
    chosen, most = (
        complexes[:_MOST_COMPLEXES],
        min(2e7 / model.stats.size, 200_000) if model.compiled else 300,
    )
    surveys = [
        survey(model, model.layers_of(c), int(min(2000 + 20 * sum(c.f_vector), most)), rng) for c in chosen
    ]
    changes, present, stands_for = map(np.concatenate, zip(*surveys, strict=True))
    allowed = abs(changes @ model.normal) < 1e-9
    if not allowed.any():
        return np.zeros(model.stats.size), np.zeros((model.stats.size,) * 2)
    changes, present, stands_for = changes[allowed], present[allowed], stands_for[allowed] / len(chosen)
    family = Logistic.merged(sparse.csr_array(changes * ~model.fixed), stands_for, np.zeros(model.stats.size))
    return _shrunk_fit(family, (stands_for * present) @ changes * ~model.fixed)


def _on_classes(model: ChainModel, taper: Taper) -> np.ndarray:
    """The τ that each class's sum of degrees feels from the tapers on its members."""
    tau = np.zeros(model.stats.size)
    for part, place in model.stats.weights if len(taper.degrees) else ():
        if part.dim == 1 and part.types is not None and model.stats.per_vertex[place].all():
            tau[place] = np.bincount(part.types, taper.degrees[:, 0]) / np.bincount(part.types) ** 2
    return tau


def first_theta(
    model: ChainModel,
    target: np.ndarray,
    observed: Sequence[Complex],
    rng: np.random.Generator,
    held: Held,
    start: np.ndarray | None = None,
) -> tuple[np.ndarray, list[np.ndarray], np.ndarray]:
    """θ near the answer for one space, the layers of a complex near the target, and a rough inverse covariance.

    A taper holds the chain there meanwhile, however unstable the model; its pull is what moves θ.
    A `start` takes the place of the first guess.
    """
    explicit = ChainModel(replace(model.source, taper=None), sum_out=False) if model.summed else model
    theta, free = independent_theta([model], [1], target), ~(explicit.fixed | held.mask)
    if model.is_small:  # chains there go wherever θ sends them, so Newton's method needs no escort
        theta = theta + 2 * model.upper_counts if start is None else start
        return held.applied(theta * free), random_layers(model, 0, rng), np.zeros(0)
    work.status("Finding a first θ")
    chain = new_chain(
        explicit,
        explicit.layers_of(observed[0]) if observed else random_layers(explicit, 0, rng),
        rng,
        local=True,
    )
    unit = 1 / np.maximum(abs(target), 1)
    response, taper = np.diag(unit), model.taper or Taper(unit * free * ~model.stats.per_vertex, target)
    if model.stats.per_vertex.any():
        response = np.diag(unit / 2)
    if observed:
        pseudo, covariance = pseudo_likelihood(explicit, observed, rng)
        if (np.diag(covariance) < 100).all():
            theta, response = pseudo, covariance / 2 + np.diag(unit * (np.diag(covariance) == 0))
    response = response * np.outer(free, free)
    pull = np.diag(2 * (taper.tau + _on_classes(explicit, taper)) * free)
    allowance = Budget.for_size(max(chain.sweep, abs(target).max())).limit / 400

    def advance(theta: np.ndarray) -> np.ndarray:
        work.status()
        hamiltonian = explicit.hamiltonian(theta, taper)
        chain.tune(hamiltonian)
        records = chain.run(
            hamiltonian, 4, max(0.5, 100 / chain.sweep) if model.compiled else 0.25, chain.work + allowance
        )
        return records[:, :COUNT].mean(axis=0) if len(records) else explicit.value(chain.layers())

    theta, rounds = (theta, 30 if observed else 80) if start is None else (start, 30)
    theta = approximate(advance, target, held.applied(theta * free), response + pull, rounds)
    work.status("Running chains")
    return theta, chain.layers()[: model.dims.stop], response + pull * bool(model.taper)

"""A first θ for a Monte Carlo fit: pseudo-likelihood, then stochastic approximation."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from maxent.independent.logistic import Logistic
from maxent.montecarlo.moves import COUNT
from maxent.montecarlo.phase import Budget
from maxent.montecarlo.system import System
from maxent.taper import Taper
from observables.complex import Complex
from solvers import hull
from solvers.newton import Newton, inverse
from solvers.stochastic import approximate

_MOST_COMPLEXES = 20


def independent_theta(systems: Sequence[System], copies: Sequence[float], target: np.ndarray) -> np.ndarray:
    """The fit of those components that count only the lowest free dimension, with 0 for the rest."""
    own = systems[0].lowest_only
    families = [each.reference.restrict(each.walls - each.coupled_walls) for each in systems]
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
        margin = np.minimum(0.3 * abs(family.weights).max(axis=0).toarray(), 0.1 * (high - low))
        aim = np.clip(target, low + margin, high - margin)
        aim += (family.spread[0] - aim) * 0.3 / family.trials.sum()
        point, _ = Newton(family, free).run(aim[None, free], theta[None, free])
        theta[free], response[np.ix_(free, free)] = point.theta[0], inverse(point.covariance[0])
    return theta, response


def pseudo_likelihood(
    system: System, complexes: Sequence[Complex], rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """θ and its covariance from a logistic fit of each possible move, on a weighted sample of the moves."""
    chosen, most = (
        complexes[:_MOST_COMPLEXES],
        min(2e7 / system.model.size, 200_000) if system.compiled else 300,
    )
    surveys = [
        system.survey(system.layers_of(c), int(min(2000 + 20 * sum(c.f_vector), most)), rng) for c in chosen
    ]
    changes, present, stands_for = map(np.concatenate, zip(*surveys, strict=True))
    allowed = abs(changes @ system.walls) < 1e-9
    if not allowed.any():
        return np.zeros(system.model.size), np.zeros((system.model.size,) * 2)
    changes, present, stands_for = changes[allowed], present[allowed], stands_for[allowed] / len(chosen)
    family = Logistic.merged(
        sparse.csr_array(changes * ~system.fixed), stands_for, np.zeros(system.model.size)
    )
    return _shrunk_fit(family, (stands_for * present) @ changes * ~system.fixed)


def first_theta(
    system: System, target: np.ndarray, observed: Sequence[Complex], rng: np.random.Generator
) -> tuple[np.ndarray, list[np.ndarray], np.ndarray]:
    """θ near the answer for one space, the layers of a complex near the target, and a rough inverse covariance.

    A taper holds the chain there meanwhile, however unstable the model; its pull is what moves θ.
    """
    explicit = (
        System(system.space, system.model, face=system.face, sum_out=False) if system.summed else system
    )
    theta, free = independent_theta([system], [1], target), ~explicit.fixed
    if system.is_small:  # chains there go wherever θ sends them, so Newton's method needs no escort
        return (theta + 2 * system.upper_counts) * free, system.random_layers(0, rng), np.zeros(0)
    chain = explicit.chain(
        explicit.layers_of(observed[0]) if observed else explicit.random_layers(0, rng), rng, local=True
    )
    unit = 1 / np.maximum(abs(target), 1)
    response, taper = np.diag(unit), system.taper or Taper(unit * free * ~system.model.per_vertex, target)
    if system.model.per_vertex.any():
        response = np.diag(unit / 2)
    if observed:
        pseudo, covariance = pseudo_likelihood(explicit, observed, rng)
        if (np.diag(covariance) < 100).all():
            theta, response = pseudo, covariance / 2 + np.diag(unit * (np.diag(covariance) == 0))
    response = response * np.outer(free, free)
    pinned = unit * explicit.model.per_vertex * bool(len(taper.pins))
    pull = np.diag(2 * (taper.tau + pinned) * free)
    allowance = Budget.for_size(max(chain.sweep, abs(target).max())).limit / 400

    def advance(theta: np.ndarray) -> np.ndarray:
        tilt = explicit.tilt(theta, taper)
        chain.tune(tilt)
        records = chain.run(
            tilt, 4, max(0.5, 100 / chain.sweep) if system.compiled else 0.25, chain.work + allowance
        )
        return records[:, :COUNT].mean(axis=0) if len(records) else explicit.value(chain.layers())

    theta = approximate(advance, target, theta * free, response + pull, 30 if observed else 80)
    return theta, chain.layers()[: system.dims.stop], response + pull * bool(system.taper)

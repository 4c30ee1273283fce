"""Terms without a kernel are recomputed at every move. Where the work allowed cannot pay for that, say so at once."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from maxent import work
from maxent.engines.montecarlo.budget import Budget
from maxent.engines.montecarlo.chains.chain_model import ChainModel
from maxent.engines.montecarlo.chains.programme import RECOMPUTING_WORK
from maxent.engines.montecarlo.chains.sampler import random_layers, survey
from maxent.engines.montecarlo.initial_theta import independent_theta
from maxent.models.problem import Problem
from observables.chain.change import Change
from observables.errors import TooLargeError
from observables.terms.term import Term

FIT_SWEEPS, LAW_SWEEPS = 480, 340
"""Over all chains, what burn-in and the least sample take in a model that mixes well; a fit has several rounds."""
_WORK_PER_SIMPLEX = 10  # what a chain is charged for handing the complex to Python
_SURVEYED, _GROWTH = 60, 1.3  # moves surveyed at each density, and the step to the next
_LOOKAHEAD = 100  # times the work allowed; on denser complexes the survey itself is slow


def recomputed(model: ChainModel) -> list[Term]:
    return [change[0] for change, _ in model.programme.changes if not isinstance(change, Change)]


def kernel_advice(model: ChainModel) -> str:
    """Empty, unless a user's term could have a kernel and has none. Kernels do not see a flag complex's cliques."""
    names = [
        term.name
        for term in recomputed(model)
        if term.source and (term.reads in (0, 1) or not model.space.flag)
    ]
    return f"a compiled change statistic for {' and '.join(names)}: observable(..., change=)" * bool(names)


def refuse_slow_fit(problem: Problem) -> None:
    models = [ChainModel(each.by_class) for each in problem.stated.models]
    if all(model.compiled or model.is_small for model in models):
        return
    sizes = [
        np.mean(
            [[c.f(dim) - len(model.bounds.kept(dim)) for dim in model.dims] for c in group.observed], axis=0
        )
        if group.observed
        else [_count_for(model, problem.stated.by_class_target)]
        for model, group in zip(models, problem.groups, strict=True)
    ]
    _refuse(models, sizes, FIT_SWEEPS)


def refuse_slow_law(model: ChainModel, theta: np.ndarray) -> None:
    """Draws are taken to grow for as long as a typical move favours that."""
    if model.compiled or model.is_small:
        return
    rng, inner = np.random.default_rng(0), model.hamiltonian(theta).theta
    reached, count = 0.0, min(model.space.n, model.capacity) / 8
    most = _LOOKAHEAD * Budget.for_size(0).limit / LAW_SWEEPS
    while count < model.capacity and _sweep_work(model, [reached]) < most:
        changes, _, stands_for = survey(
            model, random_layers(model, count / model.capacity, rng), _SURVEYED, rng
        )
        if (
            not len(changes)
            or model.capacity * np.average(expit(-changes @ inner), weights=stands_for) < count
        ):
            break
        reached, count = count, _GROWTH * count
    _refuse([model], [[reached]], LAW_SWEEPS)


def _count_for(model: ChainModel, target: np.ndarray) -> float:
    """The lowest free simplices that the targets ask for; 0 if no term counts them."""
    if not model.lowest_only.any():
        return 0.0
    family, theta = model.reference, independent_theta([model], [1], target)
    return float(family.trials @ expit(-(family.weights[:, : len(theta)] @ theta)))


def _sweep_work(model: ChainModel, counts: Sequence[float]) -> float:
    """A sweep proposes each simplex's death and about as many births, and each term that reads it is called."""
    total, held = 0.0, sum(map(len, model.base))
    for term in recomputed(model):
        read = sum(counts if term.reads is None else counts[: max(term.reads + 1 - model.lowest, 0)])
        total += 2 * read * (RECOMPUTING_WORK + _WORK_PER_SIMPLEX * (held + read))
    return total


def _refuse(models: Sequence[ChainModel], sizes: Sequence[Sequence[float]], sweeps: float) -> None:
    needed, simplices = sweeps * sum(map(_sweep_work, models, sizes)), sum(map(sum, sizes))
    allowed = Budget.for_size(simplices).limit
    if needed > allowed:
        names, kernel = " and ".join(term.name for term in recomputed(models[0])), kernel_advice(models[0])
        more = f"effort={np.ceil(2 * work.effort() * needed / allowed):.0f}"
        raise TooLargeError(
            f"chains must compute {names} afresh at every move. With some {simplices:,.0f} simplices, that takes "
            f"at least {needed / allowed:,.1f} times the work allowed. "
            + (f"Add {kernel}. Or wait for it, with {more}" if kernel else f"To wait for it, pass {more}")
        )

"""The parametric bootstrap, and a table that ranks fits."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd

from maxent import work
from maxent.engines.interface import Law
from maxent.estimation.estimate import Estimate
from maxent.estimation.result import Result
from maxent.estimation.solving import estimate
from maxent.models.problem import Group, Problem
from maxent.spaces.completions import hidden
from observables.complexes.complex import Complex
from observables.errors import InputError, whole_number
from solvers.errors import ConvergenceError

_CHAIN_FIT_SECONDS = 1.0
"""A guess: such a refit may take minutes, too long to time one while the workers wait."""


def bootstrap(fit: Result, count: int, rng: np.random.Generator) -> pd.DataFrame:
    """A draw whose refit does not converge gets a row of NaN, and one on the boundary gets ±inf."""
    estimates = fit.estimates

    def refit(own: np.random.Generator) -> list[np.ndarray]:
        return [_refitted(each, own) for each in estimates]

    streams = work.streams(rng, whole_number(count, "count", 1))
    for law in (law for each in estimates for law in each.laws):
        law.draws(1, np.random.default_rng(0))  # builds the sampler once, before work is shared
    by_chains = any(each.is_sampled for each in estimates)
    light = max(space.n for space in fit.spaces) < 100 and not by_chains
    rows = work.parallel(refit, streams, "Refitting", light, _CHAIN_FIT_SECONDS if by_chains else None)
    return pd.DataFrame([fit.in_order(row).to_numpy() for row in rows], columns=fit.stats.names)


def _refitted(original: Estimate, rng: np.random.Generator) -> np.ndarray:
    groups = [
        Group(replace(group.model, ties=None, basis=None), _redrawn(group, law, rng))
        for group, law in zip(original.problem.groups, original.laws, strict=True)
    ]
    try:
        problem = replace(Problem.of_data(groups), held=original.problem.held)
        return estimate(problem, "mcmc" if original.is_sampled else None, None, rng).theta
    except ConvergenceError:
        return np.full(len(original.target), np.nan)


def _redrawn(group: Group, law: Law, rng: np.random.Generator) -> list[Complex]:
    """With the same simplices missing as in the data."""
    pairs = zip_longest(law.draws(group.copies, rng), group.observed)
    return [hidden(c, like, group.model.space.fixed_dim) if like and like.missing else c for c, like in pairs]


def compare_fits(*fits: Any) -> pd.DataFrame:
    """Log-likelihood and AIC of fits to the same data on the same space, best first.

    Pass the fits, a list of them, or a mapping from names to them.
    """
    given = fits[0] if len(fits) == 1 and isinstance(fits[0], Mapping | Sequence) else fits
    listed = list(given.values() if isinstance(given, Mapping) else given)
    if not listed or not all(isinstance(fit, Result) and fit.observed for fit in listed):
        raise InputError("compare_fits takes fits to observed data, as made by maxent.fit")
    names = (
        list(given)
        if isinstance(given, Mapping)
        else [f"{fit.terms}{', layered' * bool(fit.layers)}" for fit in listed]
    )
    for name, fit in zip(names, listed, strict=True):
        if any(not each.problem.model.is_linear for each in fit.estimates):
            raise InputError(f"{name} is tapered around its own data, so its likelihood cannot be compared")
        if _sample_spaces(fit) != _sample_spaces(listed[0]) and [
            c.skeleton(1) for c in fit.observed.complexes
        ] == [c.skeleton(1) for c in listed[0].observed.complexes]:
            raise InputError(
                f"{name} and {names[0]} are on different spaces, or hold different skeletons fixed, so their "
                "likelihoods cannot be compared; pass both the same space="
            )
        if _data(fit) != _data(listed[0]) or _sample_spaces(fit) != _sample_spaces(listed[0]):
            raise InputError(
                f"{name} and {names[0]} were fitted to different data, so their likelihoods cannot be compared"
            )
    rows = [
        (fit.parameters, fit.log_likelihood, fit.error.log_likelihood, fit.aic, fit.status) for fit in listed
    ]
    table = pd.DataFrame(rows, names, ["parameters", "log_likelihood", "error", "aic", "status"]).sort_values(
        "aic"
    )
    table.insert(4, "delta_aic", table["aic"] - table["aic"].min())
    return table


def _data(fit: Any) -> list[Any]:
    return [(c, c.missing) for c in fit.observed.complexes]


def _sample_spaces(fit: Result) -> list[tuple[Any, ...]]:
    """What each complex's likelihood is a probability over."""
    held, top = (fit.layers[0] - 1, fit.layers[-1]) if fit.layers else (-1, np.inf)
    return [
        (
            space.vertices,
            max(space.fixed_dim, held),
            min(space.max_dim, top),
            space.flag,
            space.where,
            space.bounds.key,
            space.margins and space.margins.key,
        )
        for space in fit.spaces
    ]

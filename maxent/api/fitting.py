"""θ from data."""

from dataclasses import replace
from itertools import chain
from typing import Any

from maxent import work
from maxent.api.faces import Fit
from maxent.estimation.observed import Observed
from maxent.estimation.solving import estimate
from maxent.models.assignment import held_values
from maxent.models.taper import check_taper
from maxent.spaces.space import Space
from observables.errors import yes_or_no
from observables.terms.term import Terms, as_terms


def fit(
    data: Any,
    terms: Any,
    *,
    space: Space | None = None,
    layered: bool = False,
    taper: Any = None,
    fixed: Any = None,
    missing: Any = None,
    covariates: Any = None,
    method: str | None = None,
    solver: Any = None,
    seed: work.Seed = None,
    effort: float | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Fit:
    """The maximum-likelihood θ for one complex, or one θ for a list of them.

    Without `space`, each complex keeps its own vertices and is cut to the highest dimension that the
    terms read. With `layered=True`, each dimension is fitted given the one below, as in Δ.
    `taper` constrains the spread too: True, some of the terms, or {term: τ}.
    `fixed` maps terms or components to θ that are given, ±inf included; their means are left free.
    `missing` lists simplices that were not observed, or has such a list for each complex.
    `covariates` is a table with a row for each complex, for `interact`.
    `effort` multiplies the work that chains may do before they give up.
    """
    terms = as_terms(terms)
    observed = Observed.of(data, terms, space, missing, covariates)
    with work.settings(n_jobs, progress, effort):
        return fitted(observed, terms, layered, taper, fixed, method, solver, seed)


def fitted(
    observed: Observed,
    terms: Any,
    layered: bool = False,
    taper: Any = None,
    fixed: Any = None,
    method: str | None = None,
    solver: Any = None,
    seed: work.Seed = None,
) -> Fit:
    terms = observed.expanded(terms)
    layers: dict[Any, Any] = observed.layers(terms) if yes_or_no(layered, "layered") else {None: terms}
    check_taper(taper, terms)
    seed = work.fixed(seed)
    problems, rng = [observed.problem(own, layer) for layer, own in layers.items()], work.generator(seed)
    if fixed is not None:
        values = held_values(fixed, [each.model.stats for each in problems])
        problems = [replace(each, held=held) for each, held in zip(problems, values, strict=True)]
    estimates = [estimate(problem.tapered(taper), method, solver, rng) for problem in problems]
    pairs = (
        zip(own, each.stats.terms, strict=True) for own, each in zip(layers.values(), estimates, strict=True)
    )
    at_fitted_decays = dict(chain.from_iterable(pairs))
    terms = Terms(tuple(at_fitted_decays[term] if term.at_decay else term for term in terms))
    return Fit(terms, estimates, observed, list(layers) if layered else None, seed)

"""Data, and the null that they are held against."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from maxent.ensembles.distribution import Distribution
from maxent.estimation.observed import Observed
from maxent.estimation.result import Result
from maxent.spaces.space import Space
from observables.complexes.complex import Complex
from observables.errors import InputError
from observables.terms.term import Terms


class Trial(NamedTuple):
    """Each complex has its space and its ensemble."""

    complexes: Sequence[Complex]
    spaces: Sequence[Space]
    ensembles: Sequence[Distribution]
    name: str

    @classmethod
    def of(cls, ensemble: Distribution, data: Any) -> Trial:
        observed = Observed.of(data, Terms(()), ensemble.space)
        if observed.has_gaps:
            raise InputError(
                "the data have missing simplices, which only a fit can fill in; use maxent.fit(…).test"
            )
        ensemble.space.require_choice()
        name = "uniform" if getattr(ensemble, "is_uniform", False) else "given"
        name = "configuration" if name == "uniform" and ensemble.space.margins else name
        return cls(observed.complexes, observed.spaces, [ensemble] * len(observed.spaces), name)

    @classmethod
    def of_fit(cls, fit: Result, given: int | None, name: str = "") -> Trial:
        if fit.observed is None:
            raise InputError(
                "this fit was made from targets, so there are no data to hold against it; use maxent.fit"
            )
        ensembles = fit.ensembles if given is None else fit.nulls.ensembles(given)
        return cls(fit.observed.complexes, fit.spaces, ensembles, name)

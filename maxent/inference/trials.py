"""Data, and the null that they are held against."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from maxent.ensembles.distribution import Distribution
from maxent.estimation.estimate import Estimate
from maxent.estimation.observed import Observed
from maxent.estimation.result import Result
from maxent.spaces.space import Space
from observables.complexes.complex import Complex
from observables.errors import InputError
from observables.terms.statistics import Statistics
from observables.terms.term import Frame, Terms

LEVEL = 0.05
"""Of a check's verdict."""


class Trial(NamedTuple):
    """Each complex has its space and its ensemble."""

    complexes: Sequence[Complex]
    spaces: Sequence[Space]
    ensembles: Sequence[Distribution]
    name: str
    fitted: Terms = Terms(())
    """The terms whose θ came from these data: all of a fit's, or those of the lowest layer that is redrawn."""
    layer: int | None = None
    """That layer's dimension."""
    held: np.ndarray | None = None
    """If the fit was given some θ: which components of the `fitted` terms."""
    fixed: Terms = Terms(())
    """The terms whose θ were all given, and which are not among those."""

    def fitting(self, estimate: Estimate, layer: int | None) -> Trial:
        stats, mask = estimate.stats, estimate.problem.holding.mask
        fixed, fitted = (
            Terms(tuple(term for term, _, own in stats if mask[own].all() == side)) for side in (True, False)
        )
        held = np.concatenate([mask[:0], *(mask[own] for own in stats.slices if not mask[own].all())])
        return self._replace(fitted=fitted, layer=layer, held=held if mask.any() else None, fixed=fixed)

    def fitted_on(self, frame: Frame) -> Statistics:
        return Statistics.of(self.fitted, frame)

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
        place = fit.layers.index(given + 1) if fit.layers and given is not None else 0
        trial = cls(fit.observed.complexes, fit.spaces, ensembles, name)
        return trial.fitting(fit.estimates[place], fit.layers[place] if fit.layers else None)

    @classmethod
    def of_layer(cls, fit: Result, layer: int) -> Trial:
        """One layer redrawn on the observed skeleton, with nothing above it."""
        (name,) = fit.nulls.names(layer - 1).values()
        stop = (layers := fit.layers or ()).index(layer) + 1
        ensembles = replace(fit.nulls, estimates=fit.estimates[:stop], layers=layers[:stop]).ensembles(
            layer - 1
        )
        trial = cls(fit.observed.complexes, fit.spaces, ensembles, name)  # type: ignore[union-attr]
        return trial.fitting(fit.estimates[stop - 1], layer)

    @classmethod
    def all_of(cls, fit: Result, given: int | None) -> tuple[list[Trial], list[Trial]]:
        """The nulls to show; and any other layers that they redraw, whose terms only a null of their own can test."""
        names = fit.nulls.names(given)
        shown = [cls.of_fit(fit, kept, name) for kept, name in names.items()]
        lowest = shown[-1].layer or 0
        return shown, [cls.of_layer(fit, d) for d in fit.layers or () if d > lowest and d - 1 not in names]

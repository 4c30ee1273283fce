"""Tapering: Σ τ_k (x_k − x̄_k)² added to the Hamiltonian, which constrains the spread as well as the mean."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from maxent.models.assignment import assigned
from observables.errors import InputError
from observables.terms.statistics import Statistics
from observables.terms.term import Term, Terms, as_terms


@dataclass(frozen=True, eq=False)
class Taper:
    tau: np.ndarray
    centre: np.ndarray
    degrees: np.ndarray = field(default_factory=lambda: np.zeros((0, 2)))
    """Where degrees are summed by class: the τ and the centre of each vertex's own degree, if it is tapered."""

    @classmethod
    def of(
        cls, choice: Any, stats: Statistics, centre: np.ndarray, units: np.ndarray, ceilings: Any = np.inf
    ) -> Taper | None:
        """From True, some terms, or {term: τ}. The default τ is 1 / max(|x̄|, 1), with x in its natural units.

        A count that is nearer its ceiling than 0 is measured from there.
        True leaves out vertex parameters, and covariates, whose taper would depend on their origin.
        """
        skipped = (stats.per_vertex | stats.is_covariate) & (choice is True)
        tau, named = np.zeros(stats.size), tapered_terms(choice, stats.terms)
        for term, statistic, place in stats:
            if term in named and isinstance(choice, Mapping):
                value = next(value for key, value in choice.items() if term in as_terms(key))
                tau[place] = assigned({term: value}, stats.frame, "taper")[1]
            elif term in named and not skipped[place].any():
                tau[place] = (
                    1 / units[place] / np.maximum(np.minimum(abs(centre), ceilings - centre), units)[place]
                )
            if tau[place].any() and statistic.per_vertex and (term.reads != 1 or statistic.factor != 1):
                raise InputError(
                    f"{term.name} cannot be tapered; of the terms with a parameter per vertex, only degree(1) can"
                )
        if (tau < 0).any():
            raise InputError(f"τ must not be negative; got {tau.min():g}")
        return cls(tau, centre.astype(float)) if tau.any() else None

    def penalty(self, x: np.ndarray) -> Any:
        return (x - self.centre) ** 2 @ self.tau

    def padded(self, before: int, after: int) -> Taper:
        return Taper(np.pad(self.tau, (before, after)), np.pad(self.centre, (before, after)), self.degrees)

    def tied(self, ties: Any) -> Taper:
        degrees = self.degrees
        for _, statistic, place in ties.full:
            if statistic.per_vertex and self.tau[place].any():
                degrees = np.column_stack([self.tau[place], self.centre[place]])
        return Taper(ties.common(self.tau * ~ties.full.per_vertex), ties.summed(self.centre), degrees)

    def scaled(self, factor: float) -> Taper:
        return Taper(factor * self.tau, self.centre, self.degrees * [factor, 1])


def tapered_terms(choice: Any, terms: Terms) -> tuple[Term, ...]:
    if choice is None or isinstance(choice, bool):
        return terms.terms if choice else ()
    return as_terms(list(choice) if isinstance(choice, Mapping) else choice).terms


def check_taper(choice: Any, terms: Terms) -> None:
    for term in tapered_terms(choice, terms):
        if term not in terms:
            raise InputError(f"taper names {term.name}, which is not among the terms {terms}")

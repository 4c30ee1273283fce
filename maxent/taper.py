"""Tapering: Σ τ_k (x_k − x̄_k)² added to the Hamiltonian, which constrains the spread as well as the mean."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from maxent.assignment import assigned
from observables.errors import InputError
from observables.model import Model
from observables.parsing import as_terms
from observables.term import Term, Terms


@dataclass(frozen=True, eq=False)
class Taper:
    tau: np.ndarray
    centre: np.ndarray

    @classmethod
    def of(cls, choice: Any, model: Model, centre: np.ndarray) -> Taper | None:
        """From True, some terms, or {term: τ}. The default τ is 1 / max(|x̄|, 1)."""
        tau, named = np.zeros(model.size), tapered_terms(choice, model.terms)
        for term, _, place in model:
            if term in named and isinstance(choice, Mapping):
                value = next(value for key, value in choice.items() if term in as_terms(key))
                tau[place] = assigned({term: value}, model.frame, "taper")[1]
            elif term in named and not model.per_vertex[place].any():
                tau[place] = 1 / np.maximum(abs(centre[place]), 1)
            if term in named and choice is not True and model.per_vertex[place].any():
                raise InputError(
                    f"{term.name} has a parameter per vertex, and cannot be tapered; taper gw_degree instead"
                )
        if (tau < 0).any():
            raise InputError(f"τ must not be negative; got {tau.min():g}")
        return cls(tau, centre.astype(float)) if tau.any() else None

    def penalty(self, x: np.ndarray) -> Any:
        return (x - self.centre) ** 2 @ self.tau

    def padded(self, before: int, after: int) -> Taper:
        return Taper(np.pad(self.tau, (before, after)), np.pad(self.centre, (before, after)))

    def tied(self, ties: Any) -> Taper:
        return Taper(ties.common(self.tau), ties.summed(self.centre))

    def scaled(self, factor: float) -> Taper:
        return Taper(factor * self.tau, self.centre)


def tapered_terms(choice: Any, terms: Terms) -> tuple[Term, ...]:
    if choice is None or isinstance(choice, bool):
        return terms.terms if choice else ()
    return as_terms(list(choice) if isinstance(choice, Mapping) else choice).terms


def check_taper(choice: Any, terms: Terms) -> None:
    for term in tapered_terms(choice, terms):
        if term not in terms:
            raise InputError(f"taper names {term.name}, which is not among the terms {terms}")

"""Change over time: which simplices form, and which persist."""

from __future__ import annotations

from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np

from maxent import work
from maxent.api.faces import Fit
from maxent.api.fitting import fitted
from maxent.estimation import steps
from maxent.estimation.covariates import with_covariates
from maxent.estimation.observed import with_shared_levels
from maxent.inference.trials import Trial
from maxent.reports.check import Check
from maxent.reports.report import Report, Reported
from maxent.reports.summary import summarise_transitions
from maxent.spaces.space import Space
from observables.complexes.complex import Complex
from observables.complexes.sets import intersection, union
from observables.errors import InputError, as_path, require, whole_number
from observables.terms.interaction import is_number
from observables.terms.term import as_terms


@dataclass(frozen=True, repr=False)
class Transitions(Reported):
    """P(later | earlier) = P(union | earlier) P(intersection | earlier, union), each factor with a fit of its own."""

    formation: Fit
    """Of the unions, each among the complexes that hold the earlier one."""
    persistence: Fit
    """Of the intersections, each among the earlier one's subcomplexes that keep the faces of new simplices."""

    @property
    def log_likelihood(self) -> float:
        return self.formation.log_likelihood + self.persistence.log_likelihood

    @property
    def aic(self) -> float:
        return self.formation.aic + self.persistence.aic

    def simulate(
        self,
        start: Complex,
        steps: int = 1,
        seed: work.Seed = None,
        *,
        covariates: Any = None,
        **options: Any,
    ) -> list[Complex]:
        """The next `steps` complexes after `start`. `covariates` has a row for each step.

        Options: n_jobs, progress, effort.
        """
        c, rng, found = self._adopted(start), work.generator(seed), []
        attributes = c.attributes
        blanks = with_covariates([c] * whole_number(steps, "steps"), covariates, None, "steps")
        with work.settings(**options):
            for blank in work.tracked(blanks, steps, "Simulating"):
                c = self._next(self._levelled(c.with_attributes(blank.attributes)), rng)
                found.append(c.with_attributes(attributes))
        return found

    def log_prob(self, earlier: Complex, later: Complex, *, covariates: Any = None) -> float:
        """ln P(later | earlier)."""
        (earlier,) = map(self._levelled, with_covariates([self._adopted(earlier)], covariates, None, "steps"))
        formed = union(earlier, later := self._adopted(later))
        forming = self._law(self.formation, steps.formation_space(earlier, self._max_dim))
        persisting = self._law(self.persistence, steps.persistence_space(earlier, formed, self._max_dim))
        return forming.log_prob(formed) + persisting.log_prob(intersection(earlier, later))

    def check(
        self, terms: Any = None, count: int | None = None, seed: work.Seed = None, **options: Any
    ) -> Check:
        """The observed unions and intersections against draws, summed over the steps. Options: n_jobs, progress."""
        from maxent.inference.checking import check

        fits = {"formation": self.formation, "persistence": self.persistence}
        trials = [Trial.of_fit(fit, None, name) for name, fit in fits.items()]
        unseen = [
            Trial.of_layer(fit, layer)._replace(name=name)
            for name, fit in fits.items()
            for layer in (fit.layers or ())[1:]
        ]
        with work.settings(**options):
            return Check(
                *check(trials, self.formation._pooled(terms), count, work.generator(seed), (), unseen)
            )

    def summary(self) -> Report:
        return summarise_transitions(self.formation, self.persistence)

    def save(self, path: str | PathLike[str]) -> None:
        """Write both fits as JSON, for `maxent.load`."""
        from maxent.files.saving import save

        save([self.formation, self.persistence], as_path(path))

    @property
    def _last(self) -> Space:
        return self.formation.spaces[-1]

    @property
    def _max_dim(self) -> int:
        return self._last.max_dim

    def _adopted(self, c: Complex) -> Complex:
        """On the fit's vertices, with the fit's attributes for those that it has none for."""
        require(isinstance(c, Complex), "a step starts from a Complex", c)
        if stranger := self._last.stranger(c):
            raise InputError(stranger)
        blank = self._last.base.skeleton(0)
        if (table := blank.attributes) is not None:  # the last step's covariates say nothing of the next
            blank = blank.with_attributes(table.drop(columns=self._covariates, errors="ignore"))
        return steps.aligned([c.skeleton(self._max_dim), blank])[0]

    @property
    def _covariates(self) -> list[str]:
        return [name for term in self.formation.terms + self.persistence.terms for name in term.covariates]

    def _levelled(self, c: Complex) -> Complex:
        """With the fit's levels. One that no step had would pass for the first."""
        for name in (name for name in self._covariates if c.attributes is not None and name in c.attributes):
            known = [
                *dict.fromkeys(space.frame.attribute(name, name).iloc[0] for space in self.formation.spaces)
            ]
            value = c.attributes[name].iloc[0]  # type: ignore[index]
            require(
                is_number(known[0]) or value in known,
                f"{name!r} must be one of the fitted levels, {known}",
                value,
            )
        return with_shared_levels([self._last.base, c])[1]

    @staticmethod
    def _law(fit: Fit, space: Space, seed: int = 0) -> Any:
        return fit.nulls.on(space, space.frame, seed)

    def _next(self, earlier: Complex, rng: np.random.Generator) -> Complex:
        def drawn(fit: Fit, space: Space) -> Complex:
            return self._law(fit, space, int(rng.integers(2**63))).sample(seed=rng)[0]

        formed = drawn(self.formation, steps.formation_space(earlier, self._max_dim))
        kept = drawn(self.persistence, steps.persistence_space(earlier, formed, self._max_dim))
        return steps.later(earlier, formed, kept)


def fit_transitions(
    complexes: Any,
    formation: Any,
    persistence: Any,
    *,
    layered: bool = False,
    covariates: Any = None,
    method: str | None = None,
    solver: Any = None,
    seed: work.Seed = None,
    effort: float | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Transitions:
    """One θ for formation and one for persistence, pooled over the steps from each complex to the next.

    The complexes are cut to the highest dimension that any term reads, and share all their vertices.
    `covariates` has a row for each step. The other options are those of `fit`.

    >>> both = fit_transitions([Complex([(1, 2), (2, 3)]), Complex([(1, 2), (3, 4)])], "f(1)", "f(1)")
    >>> both.formation.theta.round(4).item()  # one of four pairs was joined
    1.0986
    """
    terms, rng = [as_terms(formation), as_terms(persistence)], work.generator(seed)
    observed = steps.observed_steps(complexes, terms[0] + terms[1], covariates)
    with work.settings(n_jobs, progress, effort):
        fits = [
            fitted(data, own, layered, method=method, solver=solver, seed=rng)
            for data, own in zip(observed, terms, strict=True)
        ]
    return Transitions(*fits)

"""`Fit`, `solve` and the ensembles. They share a module because each can return another."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from os import PathLike
from typing import Any

import pandas as pd

from maxent import work
from maxent.ensembles import ensemble, layered
from maxent.ensembles.delta import DeltaEnsemble
from maxent.ensembles.distribution import Distribution
from maxent.estimation.result import Result
from maxent.estimation.solving import estimate
from maxent.inference.trials import Trial
from maxent.models.assignment import assigned
from maxent.models.model import Model
from maxent.models.problem import Group, Problem
from maxent.models.taper import check_taper
from maxent.reports.check import Check
from maxent.reports.posterior import Posterior
from maxent.reports.report import Report, Reported
from maxent.reports.summary import summarise
from maxent.spaces.space import Space, checked
from observables.errors import InputError, as_path, require, whole_number, yes_or_no
from observables.terms.counts import f
from observables.terms.indicators import a
from observables.terms.term import Terms


class Null(Distribution):
    """Any ensemble can be held against data, with no fit."""

    def test(
        self, data: Any, terms: Any, count: int = 999, seed: work.Seed = None, **options: Any
    ) -> pd.DataFrame:
        """z-scores and two-sided Monte Carlo p-values, as `Fit.test` gives them. Options: n_jobs, progress."""
        from maxent.inference.significance import plain_significance

        with work.settings(**options):
            return plain_significance(Trial.of(self, data), terms, count, work.generator(seed))

    def check(
        self, data: Any, terms: Any = None, count: int | None = None, seed: work.Seed = None, **options: Any
    ) -> Check:
        """As `Fit.check`. Nothing was fitted, so a suggested term may be one whose θ should change."""
        from maxent.inference.checking import check

        with work.settings(**options):
            return Check(*check([Trial.of(self, data)], terms, count, work.generator(seed)))


class Ensemble(Null, ensemble.Ensemble):
    __doc__ = ensemble.Ensemble.__doc__


class Layered(Null, layered.Layered):
    __doc__ = layered.Layered.__doc__


class Delta(Null, DeltaEnsemble):
    """Each simplex whose boundary is present appears with its probability, a dimension at a time.

    A sequence `p` gives Kahle's Δ(n; p_1, p_2, …), on the complexes with every vertex and dimension at
    most len(p). A function or a mapping from simplices gives each its own probability, vertices too.

    >>> Delta(3, [0.6, 0.3]).mean("f(1) + f(2)").round(4).tolist()
    [1.8, 0.0648]
    """

    exponential = Ensemble

    def to_lambda(self, **options: Any) -> Fit:
        """Λ: the fit with the same mean f_d (or a_σ), and nothing else fixed. Options go to `solve`."""
        terms = a() if self.per_simplex else [f(d) for d in self.space.free_dims or [0]]
        mean = self.mean(terms)
        return solve(self.space, {terms: mean.to_numpy()} if self.per_simplex else mean, **options)


class Fit(Result, Reported):
    """θ with its errors, and the ensemble that it defines. P(C) = exp(−θ·x(C)) / Z.

    Pooled over several complexes, `target`, `mean`, `log_z` and `entropy` are sums. In a layered fit
    they are conditional: each layer is given the observed skeleton below it.
    """

    delta, layered = Delta, Layered

    def predict(
        self, simplices: Iterable[Iterable[Hashable]] | None = None, seed: work.Seed = 0
    ) -> pd.Series:
        """The probability of each simplex. In a layered fit, that is given the observed skeleton below it.

        For a missing simplex it is given all that was seen. Without a list, the result has every missing one.
        """
        from maxent.inference.prediction import predict

        return predict(self, simplices, seed)

    def check(
        self,
        terms: Any = None,
        count: int | None = None,
        seed: work.Seed = None,
        *,
        given: int | None = None,
        **options: Any,
    ) -> Check:
        """What the model gets wrong and which term would mend it, with the usual statistics or `terms` in a table.

        `count` is by default 200 draws, and fewer on large data. Options: n_jobs, progress.
        """
        from maxent.inference.checking import DEGREES_NOTE, GAPS_NOTE, check

        with work.settings(**options):
            fit = self.completed(rng := work.generator(seed))
            trials, unseen = Trial.all_of(fit, given)
            notes = [DEGREES_NOTE] * bool(self.stats.per_vertex.any()) + [GAPS_NOTE] * (fit is not self)
            return Check(*check(trials, self._pooled(terms), count, rng, notes, unseen))

    def test(
        self,
        terms: Any,
        count: int = 999,
        seed: work.Seed = None,
        *,
        given: int | None = None,
        adjust: bool = True,
        **options: Any,
    ) -> pd.DataFrame:
        """z-scores and two-sided Monte Carlo p-values, adjusted for the fitted statistics unless `adjust=False`."""
        from maxent.inference.significance import significance

        with work.settings(**options):
            return significance(
                self.completed(rng := work.generator(seed)),
                self._pooled(terms),
                whole_number(count, "count", 2),
                rng,
                given,
                yes_or_no(adjust, "adjust"),
            )

    def _pooled(self, terms: Any) -> Terms | None:
        return terms if terms is None or self.observed is None else self.observed.expanded(terms)

    def bootstrap(self, count: int = 200, seed: work.Seed = None, **options: Any) -> pd.DataFrame:
        """θ refitted to `count` draws, a row each. Each layer is redrawn given the observed one below."""
        from maxent.inference.resampling import bootstrap

        with work.settings(**options):
            return bootstrap(self, count, work.generator(seed))

    def posterior(
        self,
        prior_sd: float | Sequence[float] | None = None,
        count: int = 4000,
        seed: work.Seed = None,
        *,
        log_prior: Callable[[Any], Any] | None = None,
        **options: Any,
    ) -> Posterior:
        """`count` draws of θ given the data: by NUTS if this fit is exact, and else by the exchange algorithm.

        The prior is a normal about 0 for each component, by default with sd 2; or `log_prior`, a JAX function
        of θ in the order of `theta`. Draws that have not converged raise ConvergenceError.
        Options: effort, n_jobs, progress.
        """
        from maxent.inference.bayes.sampling import posterior

        with work.settings(**options):
            return Posterior(*posterior(self, prior_sd, log_prior, count, work.generator(seed)))

    def plot_traces(self) -> Any:
        """A matplotlib figure of the final chains."""
        from maxent.plots.traces import plot_traces

        if not (traces := [trace for each in self.estimates for trace in each.traces()]):
            raise InputError("there are no chains to show: this fit is exact, or was loaded from a file")
        return plot_traces(traces)

    def summary(self, full: bool = False) -> Report:
        """What is known, within a screen. `full` lists every parameter, and runs the chains that the totals need."""
        return summarise(self, yes_or_no(full, "full"))

    def report(
        self,
        path: str | PathLike[str],
        check: Check | None = None,
        test: pd.DataFrame | None = None,
        seed: work.Seed = None,
        **options: Any,
    ) -> None:
        """Write one self-contained HTML page. Unless a `check` is passed, the usual one is run.

        `test` adds a table from `test()`. The seed is by default the fit's. Options: n_jobs, progress.
        """
        from maxent.reports.page import write_page

        require(isinstance(check, Check | None), "check must be what fit.check() returns", check)
        tested = isinstance(test, pd.DataFrame) and {"null", "note", "expected", "mean"} <= set(test)
        require(tested or test is None, "test must be the table that fit.test() returns", test)
        path = as_path(path)
        if check is None and self.observed:
            check = self.check(seed=self.seed if seed is None else seed, **options)
        write_page(self, path, check, test)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fit as JSON, for `maxent.load`."""
        from maxent.files.saving import save

        save([self], as_path(path))


def solve(
    space: Space,
    targets: Mapping[Any, Any] | pd.Series,
    *,
    taper: Any = None,
    method: str | None = None,
    solver: Any = None,
    seed: work.Seed = None,
    effort: float | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Fit:
    """The maximum-entropy ensemble on `space` whose means are the targets: −∂lnZ/∂θ = x̄.

    `effort` multiplies the work that chains may do before they give up.

    >>> solve(Space(3), {"f(1)": 1.8, "f(2)": 0.0648}).theta.round(4).tolist()
    [-0.2912, 0.9951]
    """
    stats, target = assigned(targets, checked(space).frame, "targets")
    check_taper(taper, stats.terms)
    seed = work.fixed(seed)
    problem = Problem([Group(Model(space, stats))], target).tapered(taper)
    with work.settings(n_jobs, progress, effort):
        return Fit(stats.terms, [estimate(problem, method, solver, work.generator(seed))], seed=seed)

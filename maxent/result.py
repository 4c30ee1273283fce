"""The result of a fit."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from maxent import nulls, work
from maxent.distribution import Distribution
from maxent.ensemble import phase_table
from maxent.errorbars import Errors
from maxent.estimate import Estimate
from maxent.nulls import Coins
from maxent.observed import Observed
from maxent.report import Report, Reported
from maxent.space import Space
from maxent.summary import summarise
from observables.errors import InputError, as_path, require, whole_number, yes_or_no
from observables.model import Model
from observables.parsing import as_terms
from observables.term import Terms

if TYPE_CHECKING:
    from maxent.inference.checking import Check


class Fit(Reported):
    """θ with its errors, and the ensemble that it defines. P(C) = exp(−θ·x(C)) / Z.

    Pooled over several complexes, `target`, `mean`, `log_z` and `entropy` are sums. In a layered fit
    they are conditional: each layer is given the observed skeleton below it.
    """

    def __init__(
        self,
        terms: Terms,
        estimates: Sequence[Estimate],
        observed: Observed | None = None,
        layers: Sequence[int] | None = None,
        seed: int | None = None,
    ) -> None:
        self.terms, self.estimates, self.observed, self.layers, self.seed = (
            terms,
            estimates,
            observed,
            layers,
            seed,
        )
        self.model, self._order = self._in_order_written()
        self.theta = self.gathered(lambda each: each.theta).rename("theta")
        self.target = self.gathered(lambda each: each.target).rename("target")
        self.mean = self.gathered(lambda each: each.mean).rename("mean")

    def _in_order_written(self) -> tuple[Model, np.ndarray]:
        """The layers' models as one, and where each of its components stands among theirs."""
        stacked = sum((each.model for each in self.estimates[1:]), self.estimates[0].model)
        if self.layers is None or self.observed is None:
            return stacked, np.arange(stacked.size)
        unplaced = list(stacked)
        placed = [
            unplaced.pop([entry[0] for entry in unplaced].index(term))
            for term in self.observed.split(self.terms)
        ]
        terms, statistics, places = zip(*placed, strict=True)
        return Model(terms, statistics, self.estimates[-1].model.frame), np.r_[places]

    def gathered(self, values_of: Callable[[Estimate], np.ndarray]) -> pd.Series:
        """A value per component, from each layer's own."""
        return self.in_order([values_of(each) for each in self.estimates])

    def in_order(self, by_layer: Sequence[np.ndarray]) -> pd.Series:
        return self.model.series(np.concatenate(by_layer)[self._order])

    @cached_property
    def stderr(self) -> pd.Series:
        return self.gathered(lambda each: each.stderr).rename("stderr")

    @property
    def log_z(self) -> float:
        return sum(each.log_z for each in self.estimates)

    @property
    def entropy(self) -> float:
        return sum(each.entropy for each in self.estimates)

    @property
    def log_likelihood(self) -> float:
        return sum(each.log_likelihood for each in self.estimates)

    @property
    def parameters(self) -> int:
        """How many components are neither constant nor combinations of others."""
        return sum(each.parameters for each in self.estimates)

    @property
    def aic(self) -> float:
        return 2 * self.parameters - 2 * self.log_likelihood

    @cached_property
    def error(self) -> Errors:
        """The Monte Carlo standard error of each estimate."""
        totals = pd.DataFrame([each.errors for each in self.estimates]).pow(2).sum() ** 0.5
        return Errors(
            self.gathered(lambda each: each.theta_error),
            self.gathered(lambda each: each.mean_error),
            **totals.to_dict(),
        )

    @cached_property
    def diagnostics(self) -> pd.DataFrame:
        """Effective sample size and R-hat of each sampled component; empty for an exact fit."""
        table = np.concatenate([each.diagnostics for each in self.estimates])[self._order]
        return pd.DataFrame(table, self.model.names, ["ess", "r_hat"]).dropna()

    @property
    def status(self) -> str:
        """One of "converged", "boundary" and "two-phase"."""
        if any(each.on_boundary for each in self.estimates):
            return "boundary"
        return "two-phase" if len(self.phases) > 1 else "converged"

    @cached_property
    def phases(self) -> pd.DataFrame:
        """A row per phase, sparsest first: its weight and its means."""
        mixed = max(self.estimates, key=lambda each: len(each.phases[0]))
        weights, means = mixed.phases
        columns = [
            means if each is mixed else np.tile(each.mean, (len(weights), 1)) for each in self.estimates
        ]
        return phase_table(weights, np.hstack(columns)[:, self._order], self.model.names)

    def intervals(self, level: float = 0.95) -> pd.DataFrame:
        """Wald intervals and p-values. Beside vertex parameters they are centred on the bias-corrected θ.

        They are NaN where that correction is unknown, and in a two-phase fit; `bootstrap` serves there.
        """
        require(
            isinstance(level, float | np.floating) and 0 < level < 1,
            "level must lie between 0 and 1, such as 0.95",
            level,
        )
        corrected = self.theta - self.gathered(lambda each: each.bias)
        stderr = self.stderr * (1 if len(self.phases) == 1 else np.nan)
        reach = ndtri((1 + level) / 2) * stderr
        columns = {
            "theta": self.theta,
            "corrected": corrected,
            "stderr": self.stderr,
            "low": corrected - reach,
            "high": corrected + reach,
        }
        return pd.DataFrame(columns | {"p_value": 2 * ndtr(-abs(corrected / stderr))})

    @cached_property
    def coins(self) -> dict[Estimate, Coins]:
        """The layers that fill their candidates as Δ does."""
        found = {
            each: Coins.of(each, self.layers[k] if self.layers else None)
            for k, each in enumerate(self.estimates)
        }
        return {each: coins for each, coins in found.items() if coins}

    @property
    def is_per_simplex(self) -> bool:
        """Whether every simplex, from the vertices up, has a probability of its own."""
        if self.layers is None or self.layers[0] > 1:
            return False
        own = all(each in self.coins and not self.coins[each].is_uniform for each in self.estimates)
        return own and any(part.dim == 0 for part, _ in self.model.weights)

    def is_kahle(self, estimate: Estimate) -> bool:
        """Whether this layer fixes its number of simplices and nothing else, in closed form."""
        return estimate in self.coins and self.coins[estimate].is_uniform and not estimate.is_sampled

    @cached_property
    def p(self) -> pd.Series:
        """Δ's probabilities: f_d / φ_d for a layer that only counts its simplices, a_σ / b_σ for a(). Else NaN."""
        return self.gathered(
            lambda each: self.coins[each].by_component if each in self.coins else each.target * np.nan
        )

    @property
    def spaces(self) -> Sequence[Space]:
        """The space of each observed complex."""
        return self.observed.spaces if self.observed else [self.estimates[0].problem.groups[0].space]

    @property
    def space(self) -> Space:
        return _only(self.spaces, "space")

    @cached_property
    def ensembles(self) -> list[Distribution]:
        """The fitted ensemble for each observed complex. A layered one redraws every layer that has terms."""
        return nulls.ensembles(self, None)

    @property
    def ensemble(self) -> Any:
        return _only(self.ensembles, "ensemble")

    def null(self, given: int) -> Any:
        """For a layered fit, the ensemble that keeps the observed skeleton of dimension `given`."""
        nulls.null_names(self, given)
        return _only(nulls.ensembles(self, given), "ensemble")

    def predict(self, simplices: Iterable[Iterable[Hashable]], seed: work.Seed = 0) -> pd.Series:
        """The probability of each simplex. In a layered fit, that is given the observed skeleton below it."""
        from maxent.inference.prediction import predict

        return predict(self, simplices, seed)

    def check(
        self,
        terms: Any = None,
        count: int = 200,
        seed: work.Seed = None,
        *,
        given: int | None = None,
        **options: Any,
    ) -> Check:
        """Observed against simulated statistics: the usual ones, or `terms`. Options: n_jobs, progress."""
        from maxent.inference.checking import check

        with work.settings(**options):
            return check(self, self._pooled(terms), count, work.generator(seed), given)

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
                self,
                self._pooled(terms),
                whole_number(count, "count", 2),
                work.generator(seed),
                given,
                yes_or_no(adjust, "adjust"),
            )

    def _pooled(self, terms: Any) -> Terms | None:
        return None if terms is None else as_terms(terms).among([each.base.labels for each in self.spaces])

    def bootstrap(self, count: int = 200, seed: work.Seed = None, **options: Any) -> pd.DataFrame:
        """θ refitted to `count` draws, a row each. Each layer is redrawn given the observed one below."""
        from maxent.inference.resampling import bootstrap

        with work.settings(**options):
            return bootstrap(self, count, work.generator(seed))

    def plot_traces(self) -> Any:
        """A matplotlib figure of the final chains."""
        from maxent.plots.traces import plot_traces

        if not (traces := [trace for each in self.estimates for trace in each.traces()]):
            raise InputError("there are no chains to show: this fit is exact, or was loaded from a file")
        return plot_traces(traces)

    def summary(self) -> Report:
        """The estimates in words and a table."""
        return summarise(self)

    def report(
        self, path: str | PathLike[str], check: Check | None = None, test: pd.DataFrame | None = None
    ) -> None:
        """Write one self-contained HTML page. Unless a `check` is passed, the usual one is run."""
        from maxent.files.page import write_page
        from maxent.inference.checking import Check

        require(isinstance(check, Check | None), "check must be what fit.check() returns", check)
        tested = isinstance(test, pd.DataFrame) and {"null", "note", "expected", "mean"} <= set(test)
        require(tested or test is None, "test must be the table that fit.test() returns", test)
        write_page(
            self, as_path(path), check or (self.check(seed=self.seed) if self.observed else None), test
        )

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fit as JSON, for `maxent.load`."""
        from maxent.files.saving import save

        save(self, as_path(path))


def _only(options: Sequence[Any], name: str) -> Any:
    if any(option is not options[0] for option in options):
        raise InputError(f"the pooled complexes differ, so each has its own {name}: use fit.{name}s[i]")
    return options[0]

"""The estimates of a fit's layers, put together in the order that the terms were written."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from maxent.ensembles.delta import DeltaEnsemble
from maxent.ensembles.distribution import Distribution, described
from maxent.ensembles.ensemble import phase_table
from maxent.ensembles.layered import Layered
from maxent.estimation.estimate import Estimate
from maxent.estimation.nulls import Nulls
from maxent.estimation.observed import Observed
from maxent.spaces.space import Space
from observables.errors import InputError, require
from observables.terms.statistics import Statistics
from observables.terms.term import Terms


class Errors:
    """One standard error for each estimate; all zero for an exact fit.

    Index it by a field's name, or by a component's for the error of its θ.
    """

    FIELDS = "theta", "mean", "log_z", "entropy", "log_likelihood"

    def __init__(self, theta: pd.Series, mean: pd.Series, estimates: Sequence[Estimate]) -> None:
        self.theta, self.mean, self._estimates = theta, mean, estimates

    def _total(self, name: str) -> float:
        return float(np.linalg.norm([each.errors[name] for each in self._estimates]))

    log_z = property(lambda self: self._total("log_z"))
    entropy = property(lambda self: self._total("entropy"))
    log_likelihood = property(lambda self: self._total("log_likelihood"))

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name) if name in self.FIELDS else self.theta[name]

    def __repr__(self) -> str:
        known = self.FIELDS[: 2 if any(each.is_deferred for each in self._estimates) else None]
        return f"Errors({', '.join(f'{name}={self[name]!r}' for name in known)})"


class Result:
    """The numbers and ensembles of a fit, which is all that checks, files and reports need of it."""

    delta: ClassVar[type[DeltaEnsemble]] = DeltaEnsemble
    layered: ClassVar[type[Layered]] = Layered
    """The classes of its ensembles."""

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
        for each in estimates:
            each.settle()
        self.stats, self._order = self._in_order_written()
        self.theta = self.gathered(lambda each: each.theta).rename("theta")
        self.target = self.gathered(lambda each: each.target).rename("target")
        self.mean = self.gathered(lambda each: each.mean).rename("mean")

    def _in_order_written(self) -> tuple[Statistics, np.ndarray]:
        """The layers' models as one, and where each of its components stands among theirs."""
        stacked = sum((each.stats for each in self.estimates[1:]), self.estimates[0].stats)
        if self.layers is None or self.observed is None:
            return stacked, np.arange(stacked.size)
        unplaced = list(stacked)
        placed = [
            unplaced.pop([entry[0] for entry in unplaced].index(term))
            for term in self.observed.split(self.terms)
        ]
        terms, statistics, places = zip(*placed, strict=True)
        return Statistics(terms, statistics, self.estimates[-1].stats.frame), np.r_[places]

    def gathered(self, values_of: Callable[[Estimate], np.ndarray]) -> pd.Series:
        """A value per component, from each layer's own."""
        return self.in_order([values_of(each) for each in self.estimates])

    def in_order(self, by_layer: Sequence[np.ndarray]) -> pd.Series:
        return self.stats.series(np.concatenate(by_layer)[self._order])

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
        return Errors(
            self.gathered(lambda each: each.theta_error),
            self.gathered(lambda each: each.mean_error),
            self.estimates,
        )

    @cached_property
    def diagnostics(self) -> pd.DataFrame:
        """Effective sample size and R-hat of each sampled component; empty for an exact fit."""
        table = np.concatenate([each.diagnostics for each in self.estimates])[self._order]
        return pd.DataFrame(table, self.stats.names, ["ess", "r_hat"]).dropna()

    @property
    def status(self) -> str:
        """One of "converged", "boundary" and "two-phase"."""
        if any(each.on_boundary for each in self.estimates):
            return "boundary"
        return "two-phase" if len(self.phases) > 1 else "converged"

    @cached_property
    def phases(self) -> pd.DataFrame:
        """A row per phase, sparsest first: its weight, its means and, if there are several, a description."""
        mixed = max(self.estimates, key=lambda each: len(each.phases[0]))
        weights, means = mixed.phases
        columns = [
            means if each is mixed else np.tile(each.mean, (len(weights), 1)) for each in self.estimates
        ]
        return described(
            phase_table(weights, np.hstack(columns)[:, self._order], self.stats.names),
            mixed.phase_descriptions,
        )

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
    def nulls(self) -> Nulls:
        return Nulls(self.estimates, self.layers, self.observed, self.delta, self.layered)

    @cached_property
    def p(self) -> pd.Series:
        """Δ's probabilities: f_d / φ_d for a layer that only counts its simplices, a_σ / b_σ for a(). Else NaN."""
        return self.gathered(
            lambda each: (
                self.nulls.coins[each].by_component if each in self.nulls.coins else each.target * np.nan
            )
        )

    @property
    def spaces(self) -> Sequence[Space]:
        """The space of each observed complex."""
        return self.observed.spaces if self.observed else [self.estimates[0].problem.model.space]

    @property
    def space(self) -> Space:
        return _only(self.spaces, "space")

    @cached_property
    def ensembles(self) -> list[Distribution]:
        """The fitted ensemble for each observed complex. A layered one redraws every layer that has terms."""
        return self.nulls.ensembles(None)

    @property
    def ensemble(self) -> Any:
        return _only(self.ensembles, "ensemble")

    @cached_property
    def completions(self) -> list[Distribution]:
        """For each observed complex, the fitted law of the whole of it given what was seen."""
        if not (self.observed and self.observed.has_gaps):
            raise InputError("no simplex is missing from this fit's data, so there is nothing to complete")
        pairs = zip(self.observed.completions, self.spaces, strict=True)
        return [self.nulls.on(own, whole.frame) for own, whole in pairs]

    def completed(self, rng: np.random.Generator) -> Result:
        """The same estimates, with each complex's missing simplices drawn once."""
        if not (self.observed and self.observed.has_gaps):
            return self
        observed = Observed([each.sample(seed=rng)[0] for each in self.completions], self.spaces)
        return type(self)(self.terms, self.estimates, observed, self.layers, self.seed)

    def null(self, given: int) -> Any:
        """For a layered fit, the ensemble that keeps the observed skeleton of dimension `given`."""
        self.nulls.names(given)
        return _only(self.nulls.ensembles(given), "ensemble")


def _only(options: Sequence[Any], name: str) -> Any:
    if any(option is not options[0] for option in options):
        raise InputError(f"the pooled complexes differ, so each has its own {name}: use fit.{name}s[i]")
    return options[0]

"""The result of a fit."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from maxent import diagnosis
from maxent.delta import Delta
from maxent.distribution import Distribution
from maxent.ensemble import Ensemble, phase_table
from maxent.errorbars import Errors
from maxent.estimation import Estimate
from maxent.layered import FittedLayer, Layer, Layered, UniformLayer
from maxent.observed import Observed
from maxent.report import Report, Reported
from maxent.space import Space
from maxent.summary import summarise
from observables.errors import InputError
from observables.model import Model
from observables.term import Terms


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
    ) -> None:
        self.terms, self.estimates, self.observed, self.layers = terms, estimates, observed, layers
        self.model, self._order = self._in_order_written()
        self.theta = self.gathered(lambda each: each.solution.theta).rename("theta")
        self.stderr = self.gathered(lambda each: each.solution.stderr).rename("stderr")
        self.target = self.gathered(lambda each: each.target).rename("target")
        self.mean = self.gathered(lambda each: each.solution.mean).rename("mean")

    @property
    def log_z(self) -> float:
        return sum(each.log_z for each in self.estimates)

    @property
    def entropy(self) -> float:
        return sum(each.entropy for each in self.estimates)

    @property
    def log_likelihood(self) -> float:
        return sum(each.log_likelihood for each in self.estimates)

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
        return diagnosis.diagnostics(self.estimates)

    def plot_traces(self) -> Any:
        """A matplotlib figure of the final chains."""
        from maxent.plots.traces import plot_traces

        if not (traces := diagnosis.traces(self.estimates)):
            raise InputError("this fit is exact, so it ran no chains")
        return plot_traces(traces)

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
        return self.model.series(np.concatenate([values_of(each) for each in self.estimates])[self._order])

    @property
    def parameters(self) -> int:
        """How many components are neither constant nor combinations of others."""
        return sum(each.model.size - len(each.solution.dependent) for each in self.estimates)

    @property
    def aic(self) -> float:
        return 2 * self.parameters - 2 * self.log_likelihood

    @property
    def status(self) -> str:
        """ "converged", "boundary" or "two-phase"."""
        if any(each.solution.sides for each in self.estimates):
            return "boundary"
        return "two-phase" if len(self.phases) > 1 else "converged"

    @cached_property
    def phases(self) -> pd.DataFrame:
        """A row per phase, sparsest first: its weight and its means."""
        mixed = max(self.estimates, key=lambda each: len(each.phases[0]))
        weights, means = mixed.phases
        columns = [
            means if each is mixed else np.tile(each.solution.mean, (len(weights), 1))
            for each in self.estimates
        ]
        return phase_table(weights, np.hstack(columns)[:, self._order], self.model.names)

    @property
    def spaces(self) -> Sequence[Space]:
        """The space of each observed complex."""
        return self.observed.spaces if self.observed else [self.estimates[0].problem.groups[0].space]

    @property
    def space(self) -> Space:
        return self._only(self.spaces, "space")

    @cached_property
    def p(self) -> pd.Series:
        """Δ's probabilities: f_d / φ_d for a layer fitted by f(d) alone, a_σ / b_σ for a(). Else NaN."""
        if self.layers and [term.name for term in self.terms] == ["a()"]:
            return expit(-self.theta)
        return self.gathered(
            lambda each: expit(-each.solution.theta) if self._is_kahle(each) else each.target * np.nan
        )

    def _is_kahle(self, estimate: Estimate) -> bool:
        dims = max((group.space.free_dims for group in estimate.problem.groups), key=len)
        dim = self.layers[self.estimates.index(estimate)] if self.layers else dims[0] if len(dims) == 1 else 0
        return (
            dim > 0
            and not estimate.problem.taper
            and not estimate.sampled
            and list(estimate.model.names) == [f"f({dim})"]
        )

    @cached_property
    def ensembles(self) -> list[Distribution]:
        """The fitted ensemble for each observed complex. A layered one redraws every layer that has terms."""
        if self.layers is None or self.observed is None:
            estimate = self.estimates[0]
            by_space = {id(law.space): Ensemble.of(law) for law in estimate.laws}
            return [by_space[id(space)] for space in self.spaces]
        if len(self.layers) == len(self.spaces) == 1 and not (self.layers[0] == 1 and self.p.notna().any()):
            return [Ensemble.of(self.estimates[0].laws[0])]
        built: dict[Any, Distribution] = {}
        for space, c in (pairs := list(self._layered_spaces())):
            if (id(space), c) not in built:
                built[id(space), c] = self._layered(space, c)
        return [built[id(space), c] for space, c in pairs]

    def _layered_spaces(self) -> Any:
        assert self.layers and self.observed
        for space, c in zip(self.observed.spaces, self.observed.complexes, strict=True):
            yield space, c.skeleton(self.layers[0] - 1) if self.layers[0] else space.base

    def _layered(self, whole: Space, base: Any) -> Distribution:
        assert self.layers
        # A layer that had no candidate tells nothing about filling, so it stays empty.
        p: list[Any] = [
            np.nan_to_num(expit(-each.solution.theta[0])) if self._is_kahle(each) else None
            for each in self.estimates
        ]
        if self.layers[0] == 1 and None not in p:
            return Delta(base.labels, p, attributes=base.attributes)
        if [term.name for term in self.terms] == ["a()"]:
            return self._per_simplex(whole)
        space = Space.around(base, self.layers[0] - 1, self.layers[-1])
        layers: list[Layer] = []
        for dim, each, chance in zip(self.layers, self.estimates, p, strict=True):
            model = Model.of(each.model.terms, space.frame)
            solution = each.solution
            layers.append(
                FittedLayer(
                    dim,
                    model,
                    solution.finite_theta,
                    solution.face,
                    each.problem.taper,
                    each.laws[0] if dim == self.layers[0] and len(self.spaces) == 1 else None,
                )
                if chance is None
                else UniformLayer(dim, space.n, chance)
            )
        return Layered(space, layers)

    def _per_simplex(self, space: Space) -> Delta:
        simplices = [each for d in range(space.max_dim + 1) for each in combinations(space.vertices, d + 1)]
        p = self.p.fillna(0.0).to_numpy(copy=True)
        p[: space.n] = np.where(space.all_vertices, 1.0, p[: space.n])
        return Delta(
            space.base.labels,
            dict(zip(simplices, p, strict=True)),
            max_dim=space.max_dim,
            attributes=space.base.attributes,
        )

    @property
    def ensemble(self) -> Any:
        """The fitted ensemble."""
        return self._only(self.ensembles, "ensemble")

    @staticmethod
    def _only(options: Sequence[Any], name: str) -> Any:
        if any(option is not options[0] for option in options):
            raise InputError(f"the pooled complexes differ, so each has its own {name}: use fit.{name}s[i]")
        return options[0]

    def summary(self) -> Report:
        """The estimates in words and a table."""
        return summarise(self)

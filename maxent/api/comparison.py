"""How two ensembles on one space differ."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from maxent import work
from maxent.api.faces import Fit
from maxent.ensembles.distribution import AVERAGED_DRAWS, Distribution
from maxent.ensembles.sums import compact, exact_distribution, jointly, tabulated
from maxent.reports.report import Report, Reported, with_error
from observables.complexes.complex import Complex
from observables.errors import InputError, TooLargeError, is_collection, require, whole_number, yes_or_no
from observables.terms.counts import f
from observables.terms.statistics import Statistics
from observables.terms.term import Statistic, Term, as_terms

_DIMENSIONS_SHOWN = 3


@dataclass(frozen=True, repr=False)
class Comparison(Reported):
    """Distances between two ensembles, in nats, and each term's two distributions."""

    kl: float
    """KL(first ‖ second)."""
    reverse_kl: float
    total_variation: float
    entropy: pd.Series
    distributions: dict[str, pd.DataFrame]
    """For each component, the probability of each value, with a column per ensemble."""
    error: dict[str, float]
    """Monte Carlo standard errors of the three distances; 0 where they are exact."""
    space: str
    method: str

    @property
    def means(self) -> pd.DataFrame:
        """The mean of each distribution."""
        return self._moment(1)

    def _moment(self, power: int) -> pd.DataFrame:
        rows = {
            name: table.T @ table.index.to_numpy(float) ** power for name, table in self.distributions.items()
        }
        return pd.DataFrame(rows).T

    def summary(self) -> Report:
        first, second = self.entropy.index
        labels = {
            "kl": f"KL({first} ‖ {second})",
            "reverse_kl": f"KL({second} ‖ {first})",
            "total_variation": "Total variation",
        }
        distances: dict[str, Any] = {
            label: with_error(getattr(self, key), self.error[key]) for key, label in labels.items()
        }
        spread = (self._moment(2) - self.means**2).clip(lower=0) ** 0.5
        return Report.of(
            f"{first} against {second}",
            {"Space": self.space, "Method": self.method},
            distances | {f"Entropy of {name}": value for name, value in self.entropy.items()},
            self.means.add_prefix("mean, ").join(spread.add_prefix("sd, ")),
        )

    def plot(self, log: bool = False) -> Any:
        """A matplotlib figure with a panel for each term."""
        from maxent.plots.distributions import plot_comparison

        return plot_comparison(self, yes_or_no(log, "log"))


def compare(
    first: Distribution | Fit,
    second: Distribution | Fit,
    terms: Any = None,
    *,
    names: Sequence[str] = ("first", "second"),
    count: int = AVERAGED_DRAWS,
    seed: work.Seed = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Comparison:
    """Compare two ensembles, or fits, on one space: exactly where it is small, else from `count` draws of each.

    `terms` are those whose distributions are wanted; by default f(1) to f(3).
    """
    pair = [_ensemble(each) for each in (first, second)]
    space = pair[0].space
    if pair[1].space != space:
        raise InputError(
            f"compare needs two ensembles on one space; these are on {space}, and on {pair[1].space}"
        )
    labels = list(names) if is_collection(names) else []
    different = len(labels) == 2 and all(map(pd.api.types.is_hashable, labels)) and labels[0] != labels[1]
    require(different, "names must be two different labels", names)
    dims = range(space.fixed_dim + 1, space.max_dim + 1)[:_DIMENSIONS_SHOWN]
    shown = as_terms([f(d) for d in dims or [0]] if terms is None else terms)
    with work.settings(n_jobs, progress):
        draws = _Draws(
            pair, Statistics.of(shown, space.frame), whole_number(count, "count", 2), work.generator(seed)
        )
        try:
            distances, errors = _exact_distances(*pair), np.zeros(3)
        except TooLargeError:
            distances, errors = _sampled_distances(draws)
        tables = {
            name: table.set_axis(labels, axis=1)
            for term in shown
            for name, table in _distributions(draws, term).items()
        }
        entropy = pd.Series([each.entropy for each in pair], labels, name="entropy")
    error = dict(zip(("kl", "reverse_kl", "total_variation"), errors.tolist(), strict=True))
    method = f"{count:,} draws from each, where no exact sum reaches" if draws.used else "exact"
    kl, reverse_kl, total_variation = distances.tolist()
    return Comparison(kl, reverse_kl, total_variation, entropy, tables, error, str(space), method)


def _ensemble(given: Any) -> Distribution:
    if not isinstance(given, Distribution | Fit):
        raise InputError(f"compare takes an Ensemble, a Delta or a Fit; got {type(given).__name__}")
    return given.ensemble if isinstance(given, Fit) else given


def _as_in(home: Distribution, source: Distribution, c: Complex) -> Complex:
    """A member of `source` with the attributes of `home`, which users' own terms read from the complex."""
    return c if home.space.attributes_key == source.space.attributes_key else home.space.adopt(c)


def _carried(stats: Statistics, home: Distribution, source: Distribution) -> Statistics:
    """A model of `home`, to be measured on members of `source`."""

    def carried(own: Statistic) -> Statistic:
        return replace(own, value=lambda c: own.value(_as_in(home, source, c)))

    if home.space.attributes_key == source.space.attributes_key:
        return stats
    return Statistics.measuring([*map(carried, stats.by_term)], stats.frame)


def _exact_distances(first: Distribution, second: Distribution) -> np.ndarray:
    laws = compact(first.law), compact(second.law)
    _, (log_p, log_q) = jointly(laws, laws[0][0].stats + _carried(laws[1][0].stats, second, first))
    return np.array([_kl(log_p, log_q), _kl(log_q, log_p), abs(np.exp(log_p) - np.exp(log_q)).sum() / 2])


def _kl(log_p: np.ndarray, log_q: np.ndarray) -> float:
    possible = log_p > -np.inf
    ratio = log_p[possible] - log_q[possible]
    return np.inf if np.isinf(ratio).any() else max(float(np.exp(log_p[possible]) @ ratio), 0.0)


class _Draws:
    """For each ensemble, its draws' log-ratio to the other and their query values; drawn when first asked for."""

    def __init__(
        self, pair: list[Distribution], query: Statistics, count: int, rng: np.random.Generator
    ) -> None:
        self.pair, self.query, self.count, self.rng = pair, query, count, rng
        self.used: list[np.ndarray] = []

    def of(self, which: int) -> np.ndarray:
        while len(self.used) <= which:
            own, other = self.pair[len(self.used)], self.pair[1 - len(self.used)]
            self.used.append(own._table(self._log_ratio(own, other) + self.query, self.count, self.rng, None))
        return self.used[which]

    def _log_ratio(self, own: Distribution, other: Distribution) -> Statistics:
        ratio = Statistic(
            ["log ratio"], lambda c: np.array([own._log_prob(c) - other._log_prob(_as_in(other, own, c))])
        )
        return Statistics.measuring([ratio], self.query.frame)


def _sampled_distances(draws: _Draws) -> tuple[np.ndarray, np.ndarray]:
    first, second = draws.pair
    ratios = [draws.of(which)[:, 0] for which in (0, 1)]
    normalising = np.hypot(first.error["log_z"], second.error["log_z"])
    estimates = [
        _sampled_kl(first, second, ratios[0], normalising),
        _sampled_kl(second, first, ratios[1], normalising),
    ]
    # Total variation is the mean of |p − q| / (p + q) under the even mixture, which is bounded.
    gaps = np.tanh(abs(np.array(ratios)) / 2)
    sampling = np.sqrt(gaps.var(axis=1, ddof=1).sum() / draws.count) / 2
    sensitivity = np.mean(np.sign(ratios) * (1 - gaps**2) * [[1], [-1]]) / 2
    estimates.append((gaps.mean(), np.hypot(sampling, sensitivity * normalising)))
    values, errors = np.array(estimates).T
    return values, errors


def _sampled_kl(
    own: Distribution, other: Distribution, ratios: np.ndarray, normalising: float
) -> tuple[float, float]:
    """KL = −S + θ·x̄ + ln Z where the means are exact, and else the draws' mean log-ratio."""
    try:
        if not other.law.model.is_linear:
            raise TooLargeError("H is not linear in the means")
        cross = other.law.log_z - other.law.log_weight(
            own._exact_mean(_carried(other.law.model.stats, other, own))
        )
        return max(cross - own.entropy, 0.0), float(np.hypot(own.error["entropy"], other.error["log_z"]))
    except TooLargeError:
        if np.isinf(ratios).any():
            return np.inf, 0.0
        return max(ratios.mean(), 0.0), np.hypot(ratios.std(ddof=1) / np.sqrt(len(ratios)), normalising)


def _distributions(draws: _Draws, term: Term) -> dict[str, pd.DataFrame]:
    _, statistic, place = next(entry for entry in draws.query if entry[0] == term)
    query, joint = Statistics([term], [statistic], draws.query.frame), []
    for which, ensemble in enumerate(draws.pair):
        try:
            joint.append(exact_distribution(ensemble.law, query))
        except TooLargeError:
            joint.append(
                tabulated(draws.of(which)[:, 1:][:, place], np.full(draws.count, 1 / draws.count), query)
            )
    return {
        name: pd.concat([each.groupby(level=level).sum() for each in joint], axis=1).fillna(0.0).sort_index()
        for level, name in enumerate(query.names)
    }

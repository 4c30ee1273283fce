"""Exact means and distributions of statistics that a law was not given."""

from collections.abc import Callable, Sequence
from math import comb

import numpy as np
import pandas as pd

from maxent.engines.choice import choose_engine
from maxent.engines.exact.engine import census
from maxent.engines.interface import Law
from maxent.models.model import Model
from observables.complexes.rows import subsets
from observables.errors import TooLargeError
from observables.terms.counts import f, phi
from observables.terms.indicators import MAX_INDICATORS
from observables.terms.statistics import Statistics


def exact_mean(law: Law, query: Statistics) -> np.ndarray:
    """Raises TooLargeError where no exact sum reaches."""
    if law.method != "exact":
        raise TooLargeError("this ensemble is known only through its chains")
    if known := law.known_mean(query):
        return known[0]
    law, space = law.reduced, law.model.space
    if (
        query.linear
        and not query.symmetric
        and law.model.stats.symmetric
        and space.symmetric
        and not space.where
    ):

        def count(dim: int, boundary: bool) -> float:
            return float(exact_mean(law, Statistics.of((phi if boundary else f)(dim), space.frame))[0])

        return linear_mean(query, count)
    model, theta = compact(law)
    both = model.padded(model.stats + query, 0)
    family = choose_engine(both, "exact").sums.family
    return family.on(both.face).log_z_and_mean(np.pad(theta, (0, query.size)))[1][len(theta) :]


def exact_distribution(law: Law, query: Statistics) -> pd.Series:
    model, theta = compact(law if law.model.ties else law.reduced)
    rows, (log_chances,) = jointly([(model, theta)], model.stats + query)
    return tabulated(rows[:, len(theta) :], np.exp(log_chances), query)


def compact(law: Law) -> tuple[Model, np.ndarray]:
    """The same law with few components: a long weighted count becomes just θ·x and the face's directions."""
    model, stats = law.model, law.model.stats
    if stats.size <= 16 or not stats.linear or not model.is_linear:
        return model, law.theta
    theta, *face = np.eye(1 + len(model.face))
    return Model(model.space, stats.projected([law.theta, *model.face]), face=face), theta


def jointly(
    laws: Sequence[tuple[Model, np.ndarray]], stats: Statistics
) -> tuple[np.ndarray, list[np.ndarray]]:
    """The values of `stats`, which begin with each law's own in turn, and their log-probabilities under each."""
    table, before, found = census(laws[0][0].space, stats), 0, []
    for model, theta in laws:
        own = model.padded(stats, before)
        theta = np.pad(theta, (before, stats.size - before - len(theta)))
        found.append(table.weighted(own).log_probabilities(theta, own.face))
        before += model.stats.size
    return table.rows[:, :-1], found


def linear_mean(
    query: Statistics,
    count: Callable[[int, bool], float] | None = None,
    marginals: Callable[[np.ndarray, bool], np.ndarray] | None = None,
) -> np.ndarray:
    """The mean of weighted counts, from each simplex's probability or, where labels do not matter, mean f and φ."""
    n, total = len(query.frame.labels), np.zeros(query.size)
    for part, place in query.weights:
        sets = comb(n, part.dim + 1)
        if count and part.constant is not None:
            total[place] += part.constant * count(part.dim, part.boundary)
        elif sets:
            if part.support is None and sets > 4 * MAX_INDICATORS:
                raise TooLargeError(
                    f"there are {sets:,} sets of {part.dim + 1} vertices, too many to sum over"
                )
            rows = subsets(n, part.dim + 1) if part.support is None else part.support
            if count:
                total[place] += part.of(rows).sum(axis=0) * count(part.dim, part.boundary) / sets
            elif marginals:
                total[place] += marginals(rows, part.boundary) @ part.of(rows)
    return total


def tabulated(values: np.ndarray, chances: np.ndarray, query: Statistics) -> pd.Series:
    """The total probability of each distinct row of values. Values equal up to rounding are merged."""
    unit = 10.0 ** np.ceil(np.log10(np.maximum(abs(values).max(axis=0), 1e-200)))
    rounded = pd.DataFrame((values / unit).round(12)[chances > 0])
    groups = rounded.groupby(list(rounded.columns)).ngroup().to_numpy()
    shown = pd.DataFrame(values[chances > 0], columns=query.names).groupby(groups).first()
    if (shown == shown.round()).all(axis=None):
        shown = shown.astype(np.int64)
    index = pd.MultiIndex.from_frame(shown) if query.size > 1 else pd.Index(shown.iloc[:, 0])
    return pd.Series(np.bincount(groups, chances[chances > 0]), index, name="probability")

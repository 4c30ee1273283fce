"""The stock of terms that a check tries, each with words for what it would mend."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from math import comb
from typing import NamedTuple

import numpy as np
import pandas as pd

from maxent.inference.trials import Trial
from observables.chain.change import tabulated
from observables.complexes.anatomy import Anatomy
from observables.errors import InputError
from observables.terms import adjacency, counts, covariates, facets
from observables.terms.interaction import interact
from observables.terms.statistics import Statistics
from observables.terms.term import Frame, Term, Terms

DECAYS = (0, 0.5, 1.5)
SLOW_DECAY = 3
"""Tried too where the mean factor is above it, since the others are then nearly saturated."""
MOST_ATTRIBUTES = 12
MOST_LEVELS = 12
"""Numbers with more values than this are not labels, unless they are whole."""


class Candidate(NamedTuple):
    term: Term
    fewer: str
    more: str
    """What the data have, if the term's value is below the model's and if it is above."""
    value: Callable[[Anatomy], float] | None = None
    """From the parts that a check derives anyway."""
    overshoots: bool = False
    """Whether favouring it tends to split the ensemble into an empty and a full phase."""


def simplices(dim: int) -> str:
    return ("vertices", "edges", "triangles")[dim] if dim < 3 else f"{dim}-simplices"


def stock(trial: Trial, dims: Sequence[int], widest: int) -> list[Candidate]:
    """Those that suit the trial in these dimensions, with at most `widest` components. Simple ones come first."""
    frames = list({id(space): space.frame for space in trial.spaces}.values())
    attributes = list(_attributes(frames))[:MOST_ATTRIBUTES]
    of_complexes = [
        name for name, *_ in attributes if all(each.attribute(name, "").nunique() == 1 for each in frames)
    ]
    attributes = [each for each in attributes if each[0] not in of_complexes]
    of_complexes += ["log_n"] * (len({len(each.labels) for each in frames}) > 1)
    has_degrees = any(each.per_vertex and term.reads == 1 for term, each, _ in trial.fitted_on(frames[0]))
    found: list[Candidate] = []
    for dim in dims:
        found.append(_counting(counts.f(dim), simplices(dim), partial(Anatomy.f, dim=dim)))
        for name in of_complexes:
            for term in Terms((interact(name, counts.f(dim)),)).by_level(frames).terms[:MOST_LEVELS]:
                found.append(_counting(term, f'{simplices(dim)} in some complexes, by "{name}",'))
        for attribute in attributes:
            found += _of_attribute(*attribute, dim, widest)
        if dim > has_degrees:
            found += _of_cofaces(trial, dim)
        if dim == 1:
            words = (
                "less clustering of edges into closed triangles",
                "more clustering of edges into closed triangles",
            )
            found += _decaying(trial, adjacency.gw_s_star, Anatomy.s_star, *words)
        if dim and not trial.spaces[0].margins:
            closed = "closed triangles" if dim == 1 else f"whole boundaries of {simplices(dim + 1)}"
            boundaries = _counting(counts.phi(dim + 1), closed, partial(Anatomy.phi, dim=dim + 1))
            found.append(boundaries._replace(overshoots=True))
    if trial.spaces[0].margins:
        found += [
            _counting(facets.facet_match(name), f'facets within one "{name}"')
            for name, levels, _ in attributes
            if levels
        ]
    return [each for each in found if each.term not in trial.fitted]


def incomplete(trial: Trial) -> list[str]:
    """The attributes that some vertices have and others lack."""
    tables = [space.frame.attributes for space in {id(space): space for space in trial.spaces}.values()]
    whole = [set() if table is None else set(table.dropna(axis=1)) for table in tables]
    some = dict.fromkeys(name for table in tables if table is not None for name in table)
    return [str(name) for name in some if not all(name in each for each in whole)]


def _counting(term: Term, what: str, value: Callable[[Anatomy], float] | None = None) -> Candidate:
    return Candidate(term, f"fewer {what}", f"more {what}", value)


def _attributes(frames: list[Frame]) -> Iterator[tuple[str, int, bool]]:
    """For each that all vertices have: its name, its number of levels if it is a label, and whether it is graded."""
    for name in map(str, () if frames[0].attributes is None else frames[0].attributes):
        try:
            columns = [frame.attribute(name, "") for frame in frames]
            values = pd.Series(np.concatenate([each.to_numpy(object) for each in columns]), dtype=object)
            distinct = values.drop_duplicates()
            hash(tuple(distinct))
            numbers = pd.to_numeric(distinct, errors="coerce").to_numpy(float)
        except (InputError, TypeError):  # incomplete, or not plain values
            continue
        is_numeric = bool(np.isfinite(numbers).all())
        is_label = not is_numeric or len(distinct) <= MOST_LEVELS or not (numbers % 1).any()
        levels = len(distinct) * (is_label and len(distinct) < len(values))
        if len(distinct) > 1 and (levels or is_numeric):
            yield name, levels, is_numeric and levels != 2


def _of_attribute(name: str, levels: int, is_graded: bool, dim: int, widest: int) -> Iterator[Candidate]:
    what = simplices(dim)
    if levels and dim:
        yield _counting(covariates.match(name, dim), f'{what} within one "{name}"')
    if is_graded:
        yield Candidate(
            covariates.total(name, dim), f'more {what} at low "{name}"', f'more {what} at high "{name}"'
        )
    if is_graded and dim:
        words = f"{what} whose vertices are"
        yield Candidate(
            covariates.spread(name, dim), f'{words} closer in "{name}"', f'{words} further apart in "{name}"'
        )
    if 0 < levels <= (min(widest, MOST_LEVELS) if is_graded else widest):
        yield _counting(covariates.activity(name, dim), f'{what} at some levels of "{name}"')
        if dim and comb(levels + dim, dim + 1) <= widest:
            yield _counting(covariates.mix(name, dim), f'{what} in some combinations of "{name}"')


def _of_cofaces(trial: Trial, dim: int) -> Iterator[Candidate]:
    histogram = partial(Anatomy.cofaces, dim=dim)
    if dim == 1:
        return _decaying(trial, adjacency.gw_degree, histogram, "more uneven degrees", "more even degrees")
    upper, lower = simplices(dim), simplices(dim - 1)
    words = f"{upper} more crowded on the same {lower}", f"{upper} spread more evenly over the {lower}"
    return _decaying(trial, partial(adjacency.gw_cofaces, dim), histogram, *words)


def _decaying(
    trial: Trial, make: Callable[[float], Term], histogram: Callable[[Anatomy], np.ndarray], *words: str
) -> Iterator[Candidate]:
    def at(alpha: float) -> Candidate:
        scores = adjacency.geometric(alpha)(np.arange(max(space.n for space in trial.spaces)))
        return Candidate(
            make(alpha), words[0], words[1], lambda a: (own := histogram(a)) @ scores[: len(own)]
        )

    seen = histogram(Anatomy(max(trial.complexes, key=lambda c: c.f(0))))[1:]
    is_dense = seen @ np.arange(1, len(seen) + 1) > SLOW_DECAY * seen.sum()
    return map(at, (*DECAYS, *[SLOW_DECAY] * bool(is_dense)))


class Gauge:
    """Measures the candidates on the complexes of one frame, with a single pass over the rows of each dimension."""

    def __init__(self, candidates: Sequence[Candidate], frame: Frame) -> None:
        self.stats = Statistics.of([each.term for each in candidates], frame)
        self._derived, self._others = [], []
        self._weights: dict[int, list] = {}
        for candidate, (_, statistic, place) in zip(candidates, self.stats, strict=True):
            if candidate.value:
                self._derived.append((candidate.value, place))
            elif statistic.weights and statistic.weights[0].change:
                (part,) = statistic.weights
                self._weights.setdefault(part.dim, []).append((part.change, place))
            else:
                self._others.append((statistic.value, place))

    def __call__(self, anatomy: Anatomy) -> np.ndarray:
        c, values = anatomy.c, np.zeros(self.stats.size)
        for derive, place in self._derived:
            values[place] = derive(anatomy)
        for value, place in self._others:
            values[place] = value(c)
        for dim, changes in self._weights.items():
            weights = tabulated(changes, self.stats.frame.numbered(c, c.rows(dim)), len(values))
            values += np.bincount(weights.indices, weights.data, len(values))
        return values

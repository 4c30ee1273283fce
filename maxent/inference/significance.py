"""Is a feature of the data more than the fitted null explains?

The data match the fitted statistics exactly, while draws scatter about them. That scatter widens a plain test, and
shifts any statistic that is curved in them. So the draws hold the fitted statistics fixed where they can, and a
regression on the scores allows for the rest.

Only the lowest redrawn layer can be held. Holding a count above it would weigh each lower skeleton by that count's
chance among its φ candidates, which depends on θ. Layers above what a statistic reads play no part in its test.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from maxent.ensembles.distribution import Distribution
from maxent.estimation.result import Result
from maxent.inference.adjustment import Ranking, ranked, regressed, varies
from maxent.inference.checking import cut_note
from maxent.inference.fibres import Case, Fibre, fibre_of
from maxent.inference.replicates import Measure, conditioned, replicated
from maxent.inference.trials import Trial
from maxent.spaces.space import Space
from observables.complexes.complex import Complex
from observables.terms.statistics import Statistics
from observables.terms.term import Term, Terms

MOST_SCORES = 30
"""Draws of k scores lie on a shell, √(k/2) of its widths from the data at its centre. Past this, that is about 4."""

EXACT = "exact, given the fitted statistics"
CONSTANT = "no variance under this null"
UNADJUSTED = (
    "too few draws to adjust for the fitted statistics, or none near the data's, so they are ranked as drawn"
)
WITHHELD = "no p-value: the draws cannot hold the fitted degrees, whose scatter biases the plain test too"


def significance(
    fit: Result, terms: Any, count: int, rng: np.random.Generator, given: int | None, adjust: bool
) -> pd.DataFrame:
    query = Statistics.of(terms, fit.spaces[0].frame)
    table = pd.concat(
        _table(_Null(fit, query, kept, count, rng, adjust)).assign(null=name)
        for kept, name in fit.nulls.names(given).items()
    )
    return table[["null", *table.columns[:-1]]]


def plain_significance(trial: Trial, terms: Any, count: int, rng: np.random.Generator) -> pd.DataFrame:
    query = Statistics.of(terms, trial.spaces[0].frame)

    def measure_for(space: Space, *_: Any) -> Measure:
        value = Statistics.of(terms, space.frame).value
        return lambda c: [value(c)]

    table = _plain_table(trial, query, replicated(trial, measure_for, count, rng)[0])
    return table.assign(null=trial.name)[["null", *table.columns]]


class _Null:
    """The fit with the data's skeleton of dimension `kept`, which is None without layers."""

    def __init__(
        self,
        fit: Result,
        query: Statistics,
        kept: int | None,
        count: int,
        rng: np.random.Generator,
        adjust: bool,
    ) -> None:
        self.fit, self.query, self.kept, self.count, self.rng = fit, query, kept, count, rng
        self.adjust, self.trial = adjust, Trial.of_fit(fit, kept)
        self.ensembles = self.trial.ensembles
        dims = fit.layers or [max(space.max_dim for space in fit.spaces)]
        self.layers = {
            d: each for d, each in zip(dims, fit.estimates, strict=True) if kept is None or d > kept
        }
        self.lowest = min(self.layers)
        # For each component of the query, the highest layer that it reads.
        tops = [dims[-1] if term.reads is None or kept is None else term.reads for term in query.terms]
        self.tops = np.repeat(np.minimum(tops, dims[-1]), [len(each.names) for each in query.by_term])

    @cached_property
    def cases(self) -> list[Case]:
        terms = self.layers[self.lowest].stats.terms
        distinct = {id(space): space for space in self.fit.spaces}
        measured = {key: Statistics.of(terms, space.frame) for key, space in distinct.items()}
        cases = []
        for c, space in zip(self.trial.complexes, self.fit.spaces, strict=True):
            stats = measured[id(space)]
            if self.kept is not None:
                space = space.above(c, self.kept, self.lowest)
            cases.append(Case(c, space, stats))
        return cases

    @cached_property
    def fibre(self) -> Fibre | None:
        lowest = self.layers[self.lowest]
        return fibre_of(self.cases, lowest.laws[0].model, lowest.laws[0].theta, self.rng)

    def loose(self, dim: int) -> np.ndarray:
        """Which of a layer's components vary among the draws that the test uses."""
        held = self.fibre if dim == self.lowest else None
        return held.loose if held else np.ones(self.layers[dim].stats.size, bool)

    def overfits(self, top: int) -> bool:
        """Whether vertex parameters are loose, with too few complexes to average their scatter away."""
        loose = [each.stats.per_vertex & self.loose(dim) for dim, each in self.layers.items() if dim <= top]
        return sum(map(np.sum, loose)) > len(self.cases)

    def surrounds(self, top: int) -> bool:
        """Whether draws can come near the data's scores. Leverage does not see a hole in their middle."""
        loose = {dim: self.loose(dim).sum() for dim in self.layers if dim <= top}
        split = any(len(self.layers[dim].phases[0]) > 1 for dim, size in loose.items() if size)
        return sum(loose.values()) <= MOST_SCORES and not self.overfits(top) and not split

    def measure(
        self, terms: Terms, dims: Sequence[int], space: Space, ensemble: Distribution, *_: Any
    ) -> Measure:
        """The terms' values, then the scores of each of these layers."""
        scores = [
            partial(
                _scores,
                Statistics.of(self.layers[dim].stats.terms, space.frame),
                dim,
                self.loose(dim),
                _layers(ensemble).get(dim) if dim > self.lowest else None,
            )
            for dim in dims
        ]
        value = Statistics.of(terms, space.frame).value
        return lambda c: [value(c), *(each(c) for each in scores)]

    @cached_property
    def plain(self) -> list[np.ndarray]:
        """Values on the fitted ensemble's own draws, with scores if there will be no other draws."""
        needed = self.layers if self.adjust and not self.fibre else ()
        dims = [dim for dim in needed if dim <= self.tops.max() and self.surrounds(dim)]
        return replicated(self.trial, partial(self.measure, self.query.terms, dims), self.count, self.rng)

    def conditioned(self, fibre: Fibre, top: int) -> list[np.ndarray]:
        """Values and scores on the fibre's draws, for the components that read up to this layer."""
        terms = Terms(tuple(term for term, _, place in self.query if (self.tops[place] == top).all()))
        dims = [dim for dim in self.layers if dim <= top and self.loose(dim).any() and self.surrounds(top)]
        shared = dict(zip(self.ensembles, self.fit.spaces, strict=True))
        measures = {each: self.measure(terms, dims, space, each) for each, space in shared.items()}
        uppers = [
            [layer for dim, layer in _layers(each).items() if self.lowest < dim <= top]
            for each in self.ensembles
        ]
        return conditioned(fibre, uppers, [measures[each] for each in self.ensembles], self.count, self.rng)

    def ranking(self, top: int) -> Ranking:
        """The adjusted test of the components that read up to this layer."""
        values = self.plain[0][:, self.tops == top]
        if self.overfits(top):
            unknown = np.full(values.shape[1], np.nan)
            return Ranking(unknown, unknown, unknown, ~varies(values), WITHHELD)
        scores, remarks = self.plain[1 : 2 + top - self.lowest], self.fibre.remarks if self.fibre else ()
        if self.fibre:
            values, *scores = self.conditioned(self.fibre, top)
        surrounded = self.surrounds(top)
        held = self.fibre and top == self.lowest and not any(varies(each).any() for each in scores)
        if held and surrounded:
            found = replace(ranked(values), note=EXACT)
        else:
            adjusted = regressed(values, np.hstack(scores)) if surrounded else None
            found = adjusted or replace(ranked(values), note=UNADJUSTED)
        return replace(found, note="; ".join(filter(None, (found.note, *remarks))))


def _layers(ensemble: Distribution) -> dict[int, Any]:
    return dict(zip(ensemble.space.free_dims, getattr(ensemble, "layers", ()), strict=False))


def _scores(stats: Statistics, dim: int, loose: np.ndarray, layer: Any, c: Complex) -> np.ndarray:
    """A layer's statistics, less their means given the skeleton below if that is redrawn too."""
    expected = 0 if layer is None else layer.expected(c) if hasattr(layer, "expected") else None
    return np.zeros(0) if expected is None else (stats.value(c.skeleton(dim)) - expected)[loose]


def _plain_table(trial: Trial, query: Statistics, values: np.ndarray) -> pd.DataFrame:
    plain = ranked(values)
    notes = [_note(trial.spaces, term, each.homology) for term, each, _ in query for _ in each.names]
    columns = {
        "observed": values[0],
        "mean": plain.expected,
        "sd": values[1:].std(axis=0, ddof=1),
        "expected": plain.expected,
        "z": plain.z,
        "p_value": plain.p_value,
        "p_plain": plain.p_value,
        "note": _joined(np.where(plain.determined, CONSTANT, ""), notes),
    }
    return pd.DataFrame(columns, query.names)


def _table(null: _Null) -> pd.DataFrame:
    fit, query, values = null.fit, null.query, null.plain[0]
    plain, table = ranked(values), _plain_table(null.trial, query, values)
    expected, z, p_value, determined = (
        each.copy() for each in (plain.expected, plain.z, plain.p_value, plain.determined)
    )
    methods = np.full(query.size, "", object)
    for top in np.unique(null.tops[null.tops >= null.lowest]).tolist() if null.adjust else ():
        own, found = null.tops == top, null.ranking(top)
        expected[own], z[own], p_value[own] = found.expected, found.z, found.p_value
        determined[own], methods[own] = found.determined, found.note
    is_fitted = [term in fit.terms for term, statistic, _ in query for _ in statistic.names]
    flags = np.select(
        [plain.determined, is_fitted, determined],
        [
            "",
            "fitted, so it cannot test the model",
            "no variance given what is fitted, so it cannot test the model",
        ],
        "",
    )
    z = np.where(determined & ~plain.determined, 0, z)
    return table.assign(expected=expected, z=z, p_value=p_value, note=_joined(flags, methods, table["note"]))


def _joined(*columns: Any) -> list[str]:
    return ["; ".join(filter(None, row)) for row in zip(*columns, strict=True)]


def _note(spaces: Sequence[Space], term: Term, homology: int | None) -> str:
    top = max(space.max_dim for space in spaces)
    if homology is not None:
        return cut_note(spaces, homology)
    return (
        f"Data and draws are cut to dimension {top}."
        if (term.reads or 0) > top and not spaces[0].margins
        else ""
    )

"""Several terms expanded on one frame, as a single vector of statistics."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from observables.complexes.complex import Complex
from observables.terms.term import Frame, Statistic, Term, Terms, Weights, as_terms


class Statistics:
    """x(C): the components of every term, in the order written."""

    def __init__(self, terms: Sequence[Term], statistics: Sequence[Statistic], frame: Frame) -> None:
        self.terms, self.by_term, self.frame = Terms(tuple(terms)), tuple(statistics), frame
        ends = [0, *accumulate(len(statistic.names) for statistic in statistics)]
        self.slices = [slice(*pair) for pair in pairwise(ends)]
        self.size = ends[-1]

    @classmethod
    def of(cls, terms: Any, frame: Frame) -> Statistics:
        parsed = as_terms(terms).terms
        for term in parsed:
            if term.check and frame.exhaustive:
                term.check(frame.index)
        statistics = [
            replace(term.expand(frame), has_unit=True) if term.source else term.expand(frame)
            for term in parsed
        ]
        return cls(parsed, statistics, frame)

    @classmethod
    def measuring(cls, statistics: Sequence[Statistic], frame: Frame) -> Statistics:
        """A model of statistics that were made for this frame and stand for no term."""
        return cls([each.as_term() for each in statistics], statistics, frame)

    def __add__(self, other: Statistics) -> Statistics:
        return Statistics((*self.terms, *other.terms), self.by_term + other.by_term, self.frame)

    def __iter__(self) -> Iterator[tuple[Term, Statistic, slice]]:
        return zip(self.terms, self.by_term, self.slices, strict=True)

    @cached_property
    def names(self) -> pd.Index:
        """A name for each component. Repeats are numbered, so that names can index a Series."""
        names = pd.Index([name for statistic in self.by_term for name in statistic.names], dtype=object)
        if len(self.by_term) == 1 or names.is_unique:
            return names
        seen: Counter[str] = Counter()
        numbered = []
        for name in names:
            seen[name] += 1
            numbered.append(name if seen[name] == 1 else f"{name} #{seen[name]}")
        return pd.Index(numbered, dtype=object)

    def value(self, c: Complex) -> np.ndarray:
        return np.concatenate([statistic.value(c) for statistic in self.by_term], dtype=float)

    def series(self, values: np.ndarray) -> pd.Series:
        return pd.Series(values, self.names, dtype=float)

    @cached_property
    def per_vertex(self) -> np.ndarray:
        """Which components belong to vertices."""
        return self.by_component(lambda each: each.per_vertex)

    @cached_property
    def has_unit(self) -> np.ndarray:
        return self.by_component(lambda each: each.has_unit)

    @cached_property
    def is_covariate(self) -> np.ndarray:
        """Which components sum a measured weight over simplices."""
        return self.has_unit & self.by_component(lambda each: each.weights is not None)

    @cached_property
    def factors(self) -> np.ndarray:
        """What each component's term was multiplied by."""
        return self.by_component(lambda each: each.factor if each.unscaled else 1.0)

    def by_component(self, of: Callable[[Statistic], Any]) -> np.ndarray:
        """A fact about each term, repeated for its components."""
        return np.repeat([*map(of, self.by_term)], [len(each.names) for each in self.by_term])

    def columns_of(self, query: Statistics) -> np.ndarray | None:
        """Where the query's components stand among these, if they all do."""
        own = dict(zip(self.terms, self.slices, strict=True))
        return np.r_[tuple(own[term] for term in query.terms)] if own.keys() >= set(query.terms) else None

    @property
    def symmetric(self) -> bool:
        return all(statistic.symmetric for statistic in self.by_term)

    @property
    def linear(self) -> bool:
        """Whether every term is a weighted count of simplices and boundaries."""
        return all(statistic.weights is not None for statistic in self.by_term)

    @cached_property
    def weights(self) -> list[tuple[Weights, slice]]:
        """Every weighted count on offer, with the components it adds to."""
        return [(part, place) for _, statistic, place in self for part in statistic.weights or ()]

    @property
    def counts_only(self) -> bool:
        """Whether every term is a combination of f_d and φ_d."""
        return self.linear and all(part.constant is not None for part, _ in self.weights)

    def count_matrix(self, top: int) -> np.ndarray:
        """M with x = (f_0 … f_top, φ_0 … φ_top) @ M, for a model of counts only."""
        matrix = np.zeros((2, top + 1, self.size))
        for part, place in self.weights:
            if part.dim <= top and part.constant:
                matrix[int(part.boundary), part.dim, place] += part.constant
        return matrix.reshape(-1, self.size)

    def weight_matrix(
        self, rows: np.ndarray, boundary: bool = False, constants: bool = True
    ) -> sparse.csr_array:
        """What each of these simplices, or its boundary, adds to each component."""
        total, blocks = sparse.csr_array((len(rows), self.size)), []
        for part, place in self.weights:
            if (part.dim + 1, part.boundary) == (rows.shape[1], boundary) and (
                constants or part.constant is None
            ):
                block = part.of(rows)
                shifted = (block.data, block.indices + place.start, block.indptr)
                blocks.append(sparse.csr_array(shifted, total.shape))
        return sum(blocks[1:], blocks[0]) if blocks else total

    def projected(self, vectors: Sequence[np.ndarray]) -> Statistics:
        """For a linear model, the model whose components are vector·x for each vector."""
        sums = ([part.combined(vector[place]) for part, place in self.weights] for vector in vectors)
        return Statistics.measuring(
            [Statistic.linear(["θ·x"], self.frame, weights, False) for weights in sums], self.frame
        )

"""Draws of one layer that share the data's sufficient statistics, and so do not depend on θ."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from maxent.engines.independent.engine import is_independent
from maxent.engines.independent.kinds import kinds_of, vertex_types
from maxent.ensembles.layered import Layer
from maxent.inference.exchanges import Rules, exchanged, spacing
from maxent.models.model import Model
from maxent.spaces.space import Space
from observables.complexes.complex import Complex
from observables.complexes.rows import VERTEX
from observables.errors import TooLargeError
from observables.terms.statistics import Statistics

MOST_RANKED = 2000
"""The rank of more classes' weights than this takes seconds to find."""
SURPLUS = 5
"""Standard deviations by which a class is overdrawn before it is thinned, so that it seldom falls short."""


@dataclass(frozen=True, eq=False)
class Case:
    """An observed complex, and the space and model of the layer that is redrawn."""

    data: Complex
    space: Space
    stats: Statistics

    @property
    def dim(self) -> int:
        return self.space.fixed_dim + 1

    @cached_property
    def rows(self) -> np.ndarray:
        return self.space.bounds.free(self.space.frame.numbered(self.data, self.data.rows(self.dim)))

    @cached_property
    def positions(self) -> np.ndarray:
        """Where the space's vertices stand among the model's."""
        return self.stats.frame.numbered(self.space.base, np.arange(self.space.n)).astype(VERTEX)

    @cached_property
    def _attributes(self) -> pd.DataFrame | None:
        return self.space.base.attributes

    def weights(self, rows: np.ndarray) -> sparse.csr_array:
        """In canonical form, so that equal rows give equal sums to the last bit."""
        found = self.stats.weight_matrix(self.positions[rows])
        found.sum_duplicates()
        found.eliminate_zeros()
        return found

    def grown(self, rows: np.ndarray, upper: Sequence[Layer], rng: np.random.Generator) -> Complex:
        """The complex with these rows as the layer, and fresh draws of the layers above."""
        layers = [*map(self.space.base.rows, range(self.dim)), self.space.bounds.with_kept(rows)]
        for layer in upper:
            if len(layers[-1]) <= len(layers):  # too few faces for any candidate
                break
            layers.append(layer.draw(layers, rng))
        return self.space.completed(Complex.from_rows(self.space.base.labels, layers, self._attributes))


class Fibre(ABC):
    """Under the model, the data and any number of draws are exchangeable."""

    cases: Sequence[Case]
    loose: np.ndarray
    """The components that are not held, and follow the fitted θ instead."""
    remarks: tuple[str, ...] = ()
    """Where more is held than the sufficient statistics. That keeps the level, and can cost power."""

    @abstractmethod
    def draw(self, rng: np.random.Generator) -> list[np.ndarray]:
        """The layer's rows, for each case."""


def fibre_of(
    cases: Sequence[Case], model: Model, theta: np.ndarray, rng: np.random.Generator
) -> Fibre | None:
    """None where no moves are known to hold the statistics."""
    if not all(is_independent(case.space, case.stats) for case in cases):
        return None
    stats, dim = cases[0].stats, max(case.dim for case in cases)
    try:
        if any(stats.per_vertex[place].any() for part, place in stats.weights if part.dim == dim):
            if any(case.space.bounds for case in cases):
                return None
            if len(cases) > 1 and (not model.is_linear or any(case.dim < dim for case in cases)):
                return (
                    None  # a taper weighs each complex's own statistics, which exchanges between them change
                )
            # A face or a taper bends the weight of a component, so that θ alone would not describe it.
            bent = np.any([model.curvature, *model.face], axis=0)
            return Degrees(cases, theta, bent, rng)
        counts = Counts(cases, apart=not model.is_linear)
    except TooLargeError:
        return None
    return counts if counts.are_sufficient else None


class Counts(Fibre):
    """Candidates of equal weight form a class, of which as many are filled as in the data, all choices alike.

    Pooled complexes share their classes, unless they are kept `apart`, as a taper on each one demands.
    """

    def __init__(self, cases: Sequence[Case], apart: bool) -> None:
        self.cases, self.kinds = cases, [kinds_of(case.space, case.stats) for case in cases]
        examples = [case.weights(each.examples) for case, each in zip(cases, self.kinds, strict=True)]
        weights = sparse.vstack(examples, "csr")
        units = _units(weights)
        self.probe, self.loose = _probe(units), np.zeros(len(units), bool)
        self.marks, first = np.unique(weights @ self.probe, return_index=True)
        self.are_sufficient = _independent(weights[first[self.marks != 0]] @ sparse.diags_array(1 / units))
        copies = len(cases) if apart else 1
        self.offsets = np.arange(len(cases)) % copies * len(self.marks)
        self.weightless = np.tile(self.marks == 0, copies)
        self.classes = self._classes([each.examples for each in self.kinds])
        sizes = np.concatenate([each.sizes for each in self.kinds])
        self.sizes = np.bincount(np.concatenate(self.classes), sizes, len(self.weightless))
        self.filled = np.bincount(
            np.concatenate(self._classes([case.rows for case in cases])), minlength=len(self.sizes)
        )
        self.remarks = ("each complex keeps its own counts",) * (copies > 1)

    def _classes(self, layers: Sequence[np.ndarray]) -> list[np.ndarray]:
        return [
            offset + np.searchsorted(self.marks, case.weights(rows) @ self.probe)
            if len(self.marks) > 1
            else np.full(len(rows), offset)
            for case, rows, offset in zip(self.cases, layers, self.offsets, strict=True)
        ]

    def draw(self, rng: np.random.Generator) -> list[np.ndarray]:
        """Independent filling never lists the candidates. It overshoots, and a random few are dropped."""
        wanted = self.filled.copy()
        # The model says of a candidate without weight that it is filled half the time.
        wanted[self.weightless] = rng.binomial(self.sizes[self.weightless].astype(np.int64), 0.5)
        chances = np.minimum((wanted + SURPLUS * (wanted**0.5 + (wanted > 0))) / np.maximum(self.sizes, 1), 1)
        while True:
            layers = [
                each.draw(chances[own], rng) for each, own in zip(self.kinds, self.classes, strict=True)
            ]
            classes = np.concatenate(self._classes(layers))
            drawn = np.bincount(classes, minlength=len(wanted))
            if (drawn >= wanted).all():
                break
        order = rng.permutation(len(classes))
        order = order[np.argsort(classes[order], kind="stable")]
        kept = np.empty(len(classes), bool)
        kept[order] = np.arange(len(classes)) < np.repeat(np.cumsum(drawn) - drawn + wanted, drawn)
        parts = np.split(kept, np.cumsum([len(rows) for rows in layers[:-1]], dtype=int))
        return [rows[part] for rows, part in zip(layers, parts, strict=True)]


class Degrees(Fibre):
    """Exchanges of vertices hold every degree, and each other component that is a count.

    The chain runs from the data to a hub, and from the hub to each draw for as long. It is reversible, so the data
    could be any of the draws, however well it mixes (Besag and Clifford's parallel method).
    """

    def __init__(
        self, cases: Sequence[Case], theta: np.ndarray, bent: np.ndarray, rng: np.random.Generator
    ) -> None:
        self.cases, self.n, others = cases, len(cases[0].stats.frame.labels), ~cases[0].stats.per_vertex
        types, examples = self._kinds()
        weights = sparse.vstack(
            [case.weights(rows) for case, rows in zip(cases, examples, strict=False)], "csr"
        )
        units = _units(weights)
        # Hardly an exchange would keep a sum of real numbers.
        graded = np.isin(np.arange(len(units)), weights.indices[abs(weights.data) != units[weights.indices]])
        self.loose = others & graded & (bent == 0)
        marks, energies = weights @ (_probe(units) * (others & ~self.loose)), weights @ (theta * self.loose)
        self.rules, rows = (
            Rules.of(types, self._joined(examples), marks, energies),
            self._joined([case.rows for case in cases]),
        )
        self.steps, settled = spacing(rows, self.rules, rng)
        self.hub = exchanged(rows, self.rules, self.steps, rng)
        remarks = {
            "each complex keeps its number of simplices": len(cases) > 1,
            "draws are those that exchanges of vertices reach": cases[0].dim > 1,
            "the draws may still resemble the data, which weakens the test": not settled,
        }
        self.remarks = tuple(text for text, applies in remarks.items() if applies)

    def _kinds(self) -> tuple[np.ndarray, list[np.ndarray]]:
        """A type for each vertex, and a candidate for each combination of types: per case, or once if they agree."""
        first, count = self.cases[0], len(self.cases)
        rest = Statistics.measuring(
            [each for each in first.stats.by_term if not each.per_vertex], first.stats.frame
        )
        alike = all(case.stats is first.stats and case.space.n == self.n for case in self.cases)
        if alike and first.dim == 1 and (types := vertex_types(rest, 1)) is not None:
            return np.r_[types, [self.n] * count], [kinds_of(first.space, rest).examples]
        return np.arange(self.n + count), [case.space.base.candidates(case.dim) for case in self.cases]

    def _joined(self, layers: Sequence[np.ndarray]) -> np.ndarray:
        """Pooled simplices get one more vertex, which names their complex, so exchanges pass between complexes."""
        rows = [case.positions[each] for case, each in zip(self.cases, layers, strict=False)]
        if len(self.cases) > 1:
            rows = [np.insert(each, each.shape[1], self.n + i, axis=1) for i, each in enumerate(rows)]
        return np.concatenate(rows)

    def draw(self, rng: np.random.Generator) -> list[np.ndarray]:
        rows = exchanged(self.hub, self.rules, self.steps, rng)
        layers = [rows]
        if len(self.cases) > 1:
            rows = rows[np.argsort(rows[:, -1], kind="stable")]
            layers = np.split(
                rows[:, :-1], np.searchsorted(rows[:, -1], self.n + np.arange(1, len(self.cases)))
            )
        return [
            each if case.space.n == self.n else np.searchsorted(case.positions, each).astype(VERTEX)
            for case, each in zip(self.cases, layers, strict=True)
        ]


def _units(weights: sparse.csr_array) -> np.ndarray:
    """Each component's largest weight, or 1 if it has none."""
    units = np.zeros(weights.shape[1])
    np.maximum.at(units, weights.indices, abs(weights.data))
    return np.where(units > 0, units, 1)


def _probe(units: np.ndarray) -> np.ndarray:
    """A generic direction: sums of weights that agree along it agree in every component."""
    return np.random.default_rng(0).uniform(1, 2, len(units)) / units


def _independent(weights: sparse.csr_array) -> bool:
    """Whether the rows are linearly independent, so that the statistics determine each class's count."""
    count = weights.shape[0]
    if len(np.unique(weights.indices)) == weights.nnz:  # no two classes share a component
        return True
    return count <= min(weights.shape[1], MOST_RANKED) and count == np.linalg.matrix_rank(
        (weights @ weights.T).toarray(), hermitian=True
    )

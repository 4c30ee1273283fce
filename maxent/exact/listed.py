"""The census of any terms, by visiting every complex, or every shape where labels do not matter."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
import pandas as pd

from maxent import work
from maxent.engine import Sampler
from maxent.exact.census import Census, fingerprints, merged
from maxent.exact.count_table import pick
from maxent.exact.layout import Layout, weighted_counts
from maxent.exact.shapes import Shapes, has_few_shapes
from observables.complex import Complex
from observables.counts import f
from observables.custom import check_symmetry
from observables.errors import InputError, TooLargeError
from observables.model import Model
from observables.term import Statistic, Term

MAX_CALLS = 2**21
MAX_CALLS_GIVEN = 2**25
MAX_CELLS = 2**26
_SPOT_CHECKS = 300


class Listed(Census):
    def __init__(self, layout: Layout, model: Model) -> None:
        self.layout, space = layout, layout.space
        self.shapes = Shapes(layout) if has_few_shapes(layout) else None
        condition = space.where and (space.where, space.where.expand(model.frame))
        symmetric = model.symmetric and (not condition or condition[1].symmetric)
        self.by_shape = self.shapes is not None and symmetric
        self.method = f"exact, summed over every {'shape' if self.by_shape else 'complex'}"
        self.multiplicity: np.ndarray | None
        self.words, self.multiplicity = (
            self.shapes.representatives() if self.shapes and symmetric else (layout.words, None)
        )
        if condition:
            self._keep(self._called(*condition)(slice(None))[0] != 0)
        columns_of = self._columns(model + Model.of(f(1), model.frame))
        pieces = work.slices(len(self.words), 2**16)
        hashes = work.parallel(lambda part: fingerprints(columns_of(part)), pieces, "Listing complexes")
        self.row_of, examples = merged(np.concatenate(list(hashes)))
        if len(examples) * model.size > MAX_CELLS:
            raise TooLargeError(
                f"these terms take {len(examples):,} different values on the {space}; "
                f"with {model.size} components that passes the limit of {MAX_CELLS:,} table cells"
            )
        self.rows = np.ascontiguousarray(columns_of(examples).T)
        self.counts = np.bincount(self.row_of, self.multiplicity).astype(float)

    def _keep(self, wanted: np.ndarray) -> None:
        if not wanted.any():
            raise InputError(f"the space is empty: there are no {self.layout.space}")
        self.words = self.words[wanted]
        self.multiplicity = None if self.multiplicity is None else self.multiplicity[wanted]

    def _columns(self, model: Model) -> Callable[[slice | np.ndarray], np.ndarray]:
        """A function from positions in `words` to their statistics, as (components, words)."""
        masks, matrix = self.layout.weights(model)
        called = [(place, self._called(term, each)) for term, each, place in model if each.weights is None]

        def columns_of(part: slice | np.ndarray) -> np.ndarray:
            columns = weighted_counts(self.words[part], masks, matrix)
            for place, values_of in called:
                columns[place] = values_of(part)
            return columns

        return columns_of

    def _called(self, term: Term, statistic: Statistic) -> Callable[[slice | np.ndarray], np.ndarray]:
        """The same for one function, which is called once for each input that it can tell apart."""
        layout, seen = self.layout, self.layout.up_to(term.reads)
        which, inputs = np.arange(len(self.words)), self.words
        if seen != layout.up_to(None):
            which, inputs = pd.factorize(self.words & seen)
        if statistic.symmetric and self.shapes and (inputs is not self.words or not self.by_shape):
            shape_of, inputs = pd.factorize(self.shapes.canonical(inputs, layout.space.n))
            which = shape_of[which]
        limit = MAX_CALLS_GIVEN if layout.space.fixed_dim > 0 else MAX_CALLS
        if len(inputs) > limit:
            hint = "" if statistic.symmetric else " If labels do not matter to it, declare it symmetric=True."
            raise TooLargeError(
                f"{term.name} would be called on {len(inputs):,} {layout.space}, past the limit of "
                f"{limit:,} calls.{hint} If it ignores high dimensions, declare reads="
            )
        if statistic.symmetric and term.source is not None:
            rng = np.random.default_rng(0)
            some = rng.permutation(inputs)[:_SPOT_CHECKS]
            check_symmetry(
                term, statistic, map(layout.complex, np.resize(some, _SPOT_CHECKS)), rng, layout.space.frame
            )
        words = work.tracked(inputs, len(inputs), f"Evaluating {term.name}")
        row = np.dtype((float, (len(statistic.names),)))
        values = np.fromiter((statistic.value(layout.complex(word)) for word in words), row, len(inputs))
        return lambda part: values[which[part]].T

    def weighted_sampler(self, weights: np.ndarray) -> Sampler:
        chances = (
            weights[self.row_of] if self.multiplicity is None else weights[self.row_of] * self.multiplicity
        )
        return word_sampler(self.layout, self.words, chances, self.shapes if self.by_shape else None)


def word_sampler(
    layout: Layout, words: np.ndarray, chances: np.ndarray, shapes: Shapes | None = None
) -> Sampler:
    build = lru_cache(maxsize=1024)(layout.complex)

    def draw(count: int, rng: np.random.Generator) -> list[Complex]:
        drawn = words[pick(chances, rng, count)]
        return [build(shapes.shuffled(word, rng) if shapes else word) for word in drawn]

    return draw

"""The census of any terms, by visiting every complex, or every shape where labels do not matter."""

from collections.abc import Callable

import numpy as np

from maxent import work
from maxent.engines.exact.census import Census
from maxent.engines.merging import fingerprints, merged
from maxent.engines.summed import Draws
from maxent.spaces.count_table import pick
from maxent.spaces.layout import Layout, weighted_counts
from maxent.spaces.listing import Listing
from maxent.spaces.shapes import Shapes
from observables.complexes.complex import Complex
from observables.errors import TooLargeError
from observables.terms.counts import f
from observables.terms.statistics import Statistics

MAX_CELLS = 2**26
_MOST_BUILT = 1024


class Listed(Listing, Census):
    def __init__(self, layout: Layout, stats: Statistics) -> None:
        super().__init__(layout, stats.symmetric, stats.frame)
        space, self.description = (
            layout.space,
            f"exact, summed over every {'shape' if self.by_shape else 'complex'}",
        )
        columns_of = self._columns(stats + Statistics.of(f(1), stats.frame))
        pieces = work.slices(len(self.words), 2**16)
        hashes = work.parallel(lambda part: fingerprints(columns_of(part)), pieces, "Listing complexes")
        self.row_of, examples = merged(np.concatenate(list(hashes)))
        if len(examples) * stats.size > MAX_CELLS:
            raise TooLargeError(
                f"these terms take {len(examples):,} different values on the {space}; "
                f"with {stats.size} components that passes the limit of {MAX_CELLS:,} table cells"
            )
        self.rows = np.ascontiguousarray(columns_of(examples).T)
        self.counts = np.bincount(self.row_of, self.multiplicity).astype(float)

    def _columns(self, stats: Statistics) -> Callable[[slice | np.ndarray], np.ndarray]:
        """A function from positions in `words` to their statistics, as (components, words)."""
        masks, matrix = self.layout.weights(stats)
        called = [(place, self.values(term, each)) for term, each, place in stats if each.weights is None]

        def columns_of(part: slice | np.ndarray) -> np.ndarray:
            columns = weighted_counts(self.words[part], masks, matrix)
            for place, values_of in called:
                columns[place] = values_of(part)
            return columns

        return columns_of

    def weighted_sampler(self, weights: np.ndarray) -> Draws:
        chances = (
            weights[self.row_of] if self.multiplicity is None else weights[self.row_of] * self.multiplicity
        )
        return word_sampler(self.layout, self.words, chances, self.shapes if self.by_shape else None)


def word_sampler(
    layout: Layout, words: np.ndarray, chances: np.ndarray, shapes: Shapes | None = None
) -> Draws:
    built: dict[np.uint64, Complex] = {}  # unlike an lru_cache, this can go to a worker

    def build(word: np.uint64) -> Complex:
        if (c := built.get(word)) is None:
            if len(built) >= _MOST_BUILT:
                built.clear()
            c = built[word] = layout.complex(word)
        return c

    def draw(count: int, rng: np.random.Generator) -> list[Complex]:
        drawn = words[pick(chances, rng, count)]
        return [build(shapes.shuffled(word, rng) if shapes else word) for word in drawn]

    return draw

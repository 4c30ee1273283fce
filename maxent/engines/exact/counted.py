"""The census of a model of f and φ alone, read off the count tables."""

from typing import Any

import numpy as np

from maxent.engines.exact.census import Census
from maxent.engines.merging import fingerprints, merged
from maxent.engines.summed import Draws
from maxent.spaces.count_table import (
    counted_parts,
    has_count_table,
    pick,
)
from maxent.spaces.space import Space
from maxent.spaces.tallies import F
from observables.complexes.complex import Complex
from observables.terms.statistics import Statistics


def can_count(space: Space, stats: Statistics) -> bool:
    return stats.counts_only and has_count_table(space, _triangles_suffice(space, stats))


def _triangles_suffice(space: Space, stats: Statistics) -> bool:
    """Whether the table of 2-complexes can stand for the space, and sees all that the model counts."""
    seen = [part.dim for part, _ in stats.weights if part.dim <= space.max_dim + part.boundary]
    return (space.max_dim <= 2 or space.flag) and max(seen, default=0) <= 2


class Counted(Census):
    description = "exact, from a table of (f, φ) counts"

    def __init__(self, space: Space, stats: Statistics) -> None:
        self.space = space
        self.tables, self.kept, counts = map(
            list, zip(*counted_parts(space, _triangles_suffice(space, stats)), strict=True)
        )
        blocks = []
        for table, kept in zip(self.tables, self.kept, strict=True):
            rows = table.rows[kept]
            blocks.append(
                np.column_stack([rows.reshape(len(rows), -1) @ stats.count_matrix(table.top), rows[:, F, 1]])
            )
        if not space.all_vertices:  # the complex with no vertex comes last
            blocks.append(np.zeros((1, stats.size + 1)))
            counts.append(np.ones(1))
        rows = np.concatenate(blocks)
        which, examples = merged(fingerprints(np.ascontiguousarray(rows.T)))
        self.rows, self.counts = rows[examples], np.bincount(which, np.concatenate(counts))
        self.row_of = np.split(which, np.cumsum([len(block) for block in blocks])[:-1])
        self._block_counts = counts

    def weighted_sampler(self, weights: np.ndarray) -> Draws:
        chances = np.array(
            [weights[rows] @ counts for rows, counts in zip(self.row_of, self._block_counts, strict=True)]
        )
        labels, attributes = self.space.base.labels, self.space.base.attributes
        samplers: dict[int, Any] = {}  # unlike a functools cache, this can go to a worker

        def sampler_for(block: int) -> Any:
            if block not in samplers:
                own = np.zeros(len(self.kept[block]))
                own[self.kept[block]] = weights[self.row_of[block]]
                samplers[block] = self.tables[block].sampler(own)
            return samplers[block]

        def draw(count: int, rng: np.random.Generator) -> list[Complex]:
            drawn = []
            for block, times in zip(*np.unique(pick(chances, rng, count), return_counts=True), strict=True):
                if block == len(self.tables):
                    drawn += [Complex()] * times
                    continue
                for simplices in sampler_for(block)(times, rng):
                    names = rng.permutation(self.space.n)[: self.tables[block].n].tolist()
                    drawn.append(self.space.completed(_assembled(simplices, names, labels, attributes)))
            return [drawn[i] for i in rng.permutation(count)]

        return draw


def _assembled(
    simplices: list[tuple[int, ...]], names: list[int], labels: np.ndarray, attributes: object
) -> Complex:
    layers: list[list[list[int]]] = [[[name] for name in names]] + [[] for _ in names]
    for simplex in simplices:
        if len(simplex) > 1:
            layers[len(simplex) - 1].append(sorted(names[vertex] for vertex in simplex))
    return Complex.from_rows(
        labels, [np.array(sorted(rows), np.int32) for rows in layers if rows], attributes
    )

"""The census of a model of f and φ alone, read off the count tables."""

from functools import cache
from math import comb

import numpy as np

from maxent.engine import Sampler
from maxent.exact.census import Census, fingerprints, merged
from maxent.exact.count_table import (
    MAX_COMPLEX_VERTICES,
    MAX_GRAPH_VERTICES,
    CountTable,
    count_table,
    pick,
)
from maxent.exact.tallies import PHI, F
from maxent.space import Space
from observables.complex import Complex
from observables.model import Model


def can_count(space: Space, model: Model) -> bool:
    if space.where or not (space.symmetric and model.counts_only):
        return False
    return space.n <= (MAX_GRAPH_VERTICES if _triangles_suffice(space, model) else MAX_COMPLEX_VERTICES)


def _triangles_suffice(space: Space, model: Model) -> bool:
    """Whether the table of 2-complexes can stand for the space, and sees all that the model counts."""
    seen = [part.dim for part, _ in model.weights if part.dim <= space.max_dim + part.boundary]
    return (space.max_dim <= 2 or space.flag) and max(seen, default=0) <= 2


class Counted(Census):
    method = "exact, from a table of (f, φ) counts"

    def __init__(self, space: Space, model: Model) -> None:
        self.space = space
        graphs = _triangles_suffice(space, model)
        sizes = [space.n] if space.all_vertices else range(1, space.n + 1)
        self.tables = [count_table(size, graphs and size > 1) for size in sizes]
        self.kept = [self._in_space(table) for table in self.tables]
        blocks, counts = [], []
        for table, kept in zip(self.tables, self.kept, strict=True):
            rows = table.rows[kept]
            blocks.append(
                np.column_stack([rows.reshape(len(rows), -1) @ model.count_matrix(table.top), rows[:, F, 1]])
            )
            counts.append(table.counts[kept] * comb(space.n, table.n))
        if not space.all_vertices:  # the complex with no vertex comes last
            blocks.append(np.zeros((1, model.size + 1)))
            counts.append(np.ones(1))
        rows = np.concatenate(blocks)
        which, examples = merged(fingerprints(np.ascontiguousarray(rows.T)))
        self.rows, self.counts = rows[examples], np.bincount(which, np.concatenate(counts))
        self.row_of = np.split(which, np.cumsum([len(block) for block in blocks])[:-1])
        self._block_counts = counts

    def _in_space(self, table: CountTable) -> np.ndarray:
        f, phi = table.rows[:, F], table.rows[:, PHI]
        space = self.space
        forced = slice(2, space.max_dim + 1) if space.flag else slice(0, space.fixed_dim + 1)
        return (f[:, space.max_dim + 1 :] == 0).all(axis=1) & (f[:, forced] == phi[:, forced]).all(axis=1)

    def weighted_sampler(self, weights: np.ndarray) -> Sampler:
        chances = np.array(
            [weights[rows] @ counts for rows, counts in zip(self.row_of, self._block_counts, strict=True)]
        )
        labels, attributes = self.space.base.labels, self.space.base.attributes

        @cache
        def sampler_for(block: int) -> object:
            own = np.zeros(len(self.kept[block]))
            own[self.kept[block]] = weights[self.row_of[block]]
            return self.tables[block].sampler(own)

        def draw(count: int, rng: np.random.Generator) -> list[Complex]:
            drawn = []
            for block, times in zip(*np.unique(pick(chances, rng, count), return_counts=True), strict=True):
                if block == len(self.tables):
                    drawn += [Complex()] * times
                    continue
                for simplices in sampler_for(block)(times, rng):  # type: ignore[operator]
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

"""How many complexes have each (f, φ): all complexes to n = 7, and 2-complexes to n = 10."""

from collections.abc import Callable, Iterator
from functools import cache, cached_property
from itertools import combinations
from math import comb

import numpy as np
from scipy import sparse

from maxent import work
from maxent.spaces import tallies
from maxent.spaces.cache import Arrays, cached
from maxent.spaces.definition import Definition
from maxent.spaces.layout import WORD, Layout
from maxent.spaces.shapes import Shapes
from maxent.spaces.tallies import OPTIONAL, PHI, F

MAX_COMPLEX_VERTICES = 7
MAX_GRAPH_VERTICES = 10

Simplices = list[tuple[int, ...]]
_BINOMIAL = np.array([[comb(n, k) for k in range(121)] for n in range(121)], float)


class CountTable:
    """The table on exactly n vertices; with `graphs`, for complexes of dimension at most 2."""

    def __init__(self, n: int, graphs: bool) -> None:
        self.n, self.graphs, self.top = n, graphs, 2 if graphs else 6
        self.radices = np.ones((3, self.top + 1), np.int64)
        for d in range(1, self.top + 1):
            self.radices[F, d] = comb(n, d + 1) + 1
            self.radices[PHI, d] = comb(n, d + 1) + 1 if d > 1 else 1
            self.radices[OPTIONAL, d] = comb(n, 3) + 1 if graphs else comb(n - 1, d) + 1
        places = (np.cumprod(self.radices) // self.radices.ravel()).reshape(self.radices.shape)
        self.places = np.where(self.radices > 1, places, 0)
        name = f"{'graphs' if graphs else 'complexes'}-{n}"
        self._arrays = cached(name, self._compute) if n > 5 else self._compute()
        self.counts = self._arrays["counts"]

    def digits(self, keys: np.ndarray, kind: int, dim: int) -> np.ndarray:
        return keys // max(self.places[kind, dim], 1) % self.radices[kind, dim]

    @cached_property
    def rows(self) -> np.ndarray:
        """An array of shape (rows, 2, top + 1): f and φ by dimension."""
        keys = self._arrays["row_keys"]
        rows = np.array([[self.digits(keys, kind, d) for d in range(self.top + 1)] for kind in (F, PHI)])
        rows[:, 0], rows[PHI, 1] = self.n, comb(self.n, 2)
        return np.moveaxis(rows, 2, 0)

    def _compute(self) -> Arrays:
        parents, multiplicity = self._parents()
        parts = self._over(
            parents,
            lambda part: tallies.tally(parents[part], multiplicity[part], *self._kind, tallies.buffers()),
            f"Counting the {'graphs' if self.graphs else 'complexes'} on {self.n} vertices",
        )
        leaf_keys, which = np.unique(np.concatenate([keys for keys, _ in parts]), return_inverse=True)
        counts = np.bincount(which, np.concatenate([counts for _, counts in parts]))
        stages = self._stages(leaf_keys)
        for _, choices, _ in stages:
            counts = counts @ choices
        return {
            "parents": parents,
            "multiplicity": multiplicity,
            "leaf_keys": leaf_keys,
            "row_keys": stages[-1][2],
            "counts": counts,
        }

    @property
    def _kind(self) -> tuple[int, bool, np.ndarray]:
        return self.n, self.graphs, self.places

    def _parents(self) -> tuple[np.ndarray, np.ndarray]:
        size = self.n - 1 - self.graphs
        if size == 0:
            return np.array([0 if self.graphs else 1], WORD), np.ones(1)
        shapes = Shapes(Layout(Definition(size, max_dim=1 if self.graphs else None)))
        words, multiplicity = shapes.representatives()
        if self.graphs:
            return words, multiplicity
        by_subset = np.full_like(words, 1 + sum(1 << (1 << vertex) for vertex in range(size)))
        for bit, subset in enumerate(shapes.vertex_sets.tolist()):
            by_subset |= (words >> WORD(bit) & WORD(1)) << WORD(subset)
        return by_subset, multiplicity

    @staticmethod
    def _over(parents: np.ndarray, function: Callable[[slice], object], description: str) -> list:
        return list(work.parallel(function, work.slices(len(parents), 512), description))

    def _stages(self, keys: np.ndarray) -> list[tuple[int, sparse.csr_array, np.ndarray]]:
        """Settle the optional simplices, a dimension at a time: (dimension, ways, the keys after).

        Entry k of a row of `ways` leads to the key with k of them added, in binomial(optional, k) ways.
        """
        stages = []
        for dim in range(1, self.top + 1):
            optional = self.digits(keys, OPTIONAL, dim)
            starts = np.concatenate([[0], np.cumsum(optional + 1)])
            source = np.repeat(np.arange(len(keys)), optional + 1)
            added = np.arange(len(source)) - starts[source]
            settled = (keys - optional * self.places[OPTIONAL, dim])[source] + added * self.places[F, dim]
            keys, target = np.unique(settled, return_inverse=True)
            ways = sparse.csr_array((_BINOMIAL[optional[source], added], target, starts))
            stages.append((dim, ways, keys))
        return stages

    def sampler(self, weights: np.ndarray) -> Callable[[int, np.random.Generator], list[Simplices]]:
        """Draws that weigh each complex by its row's entry in `weights`, up to a random relabelling."""
        parents, leaf_keys = self._arrays["parents"], self._arrays["leaf_keys"]
        steps = []
        for dim, ways, _ in reversed(self._stages(leaf_keys)):
            steps.append((dim, ways, weights))
            weights = ways @ weights
        table = tallies.keyed(leaf_keys, weights)
        parts = self._over(
            parents,
            lambda part: tallies.parent_weights(parents[part], *self._kind, tallies.buffers(), table),
            "Weighing shapes",
        )
        chances = np.concatenate(parts) * self._arrays["multiplicity"]

        def draw(count: int, rng: np.random.Generator) -> list[Simplices]:
            links, keys = tallies.buffers()
            drawn = []
            chosen, repeats = np.unique(pick(chances, rng, count), return_counts=True)
            for parent, times in work.tracked(
                zip(parents[chosen], repeats, strict=True), len(chosen), "Drawing"
            ):
                found = tallies.leaves(parent, *self._kind, links, keys)
                for leaf in pick(tallies.leaf_weights(keys[:found], table), rng, times):
                    simplices, optional = self._leaf(int(parent), int(leaf), int(links[leaf]))
                    state = np.searchsorted(leaf_keys, keys[leaf])
                    for dim, ways, after in reversed(steps):
                        row = slice(*ways.indptr[state : state + 2])
                        choices = [simplex for simplex in optional if len(simplex) == dim + 1]
                        added = pick(ways.data[row] * after[ways.indices[row]], rng, 1)[0] if choices else 0
                        simplices += (
                            [choices[i] for i in rng.permutation(len(choices))[:added]] if added else []
                        )
                        state = ways.indices[row][added]
                    drawn.append(simplices)
            return drawn

        return draw

    def _leaf(self, parent: int, leaf: int, link: int) -> tuple[Simplices, Simplices]:
        """A leaf's simplices, and its optional ones."""
        last = self.n - 1
        if not self.graphs:
            optional = int(tallies.optional_cones(WORD(parent), WORD(link)))
            present = _subsets(parent) + [(*face, last) for face in _subsets(link)]
            return present, [(*face, last) for face in _subsets(optional)]
        size = self.n - 2
        edges = {(u, v) for v in range(size) for u in range(v) if parent >> (comb(v, 2) + u) & 1}
        edges |= {(u, size + new) for new in (0, 1) for u in _bits((leaf >> (new * size)) % 2**size, size)}
        edges |= {(size, last)} if leaf >> (2 * size) else set()
        closed = [
            corners
            for corners in combinations(range(self.n), 3)
            if edges.issuperset(combinations(corners, 2))
        ]
        return sorted(edges), list(closed)


count_table = cache(CountTable)


def pick(weights: np.ndarray, rng: np.random.Generator, count: int) -> np.ndarray:
    """`count` independent indices, each with chance proportional to its weight."""
    cumulative = np.cumsum(weights)
    return np.searchsorted(cumulative, rng.random(count) * cumulative[-1], side="right")


@cache
def _bits(word: int, width: int) -> tuple[int, ...]:
    return tuple(bit for bit in range(width) if word >> bit & 1)


def _subsets(word: int) -> Simplices:
    return [_bits(subset, 6) for subset in range(1, 64) if word >> subset & 1]


def has_count_table(space: Definition, graphs: bool) -> bool:
    return (
        not space.where
        and space.symmetric
        and space.n <= (MAX_GRAPH_VERTICES if graphs else MAX_COMPLEX_VERTICES)
    )


def counted_parts(space: Definition, graphs: bool) -> Iterator[tuple[CountTable, np.ndarray, np.ndarray]]:
    """For each number of vertices but 0: its table, the rows that are in the space, and their numbers of members."""
    forced = slice(2, space.max_dim + 1) if space.flag else slice(0, space.fixed_dim + 1)
    for size in [space.n] if space.all_vertices else range(1, space.n + 1):
        table = count_table(size, graphs and size > 1)
        f, phi = table.rows[:, F], table.rows[:, PHI]
        kept = (f[:, space.max_dim + 1 :] == 0).all(axis=1) & (f[:, forced] == phi[:, forced]).all(axis=1)
        yield table, kept, table.counts[kept] * comb(space.n, size)

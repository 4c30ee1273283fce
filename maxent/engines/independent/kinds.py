"""A layer's candidates, sorted into kinds whose members all weigh the same."""

from abc import ABC, abstractmethod

import numpy as np
import pandas as pd

from maxent.spaces.space import Space
from observables.compiled import kernel, random_stream, uniform
from observables.complexes.closure import MAX_ENTRIES
from observables.complexes.filling import candidates
from observables.complexes.labels import joint_codes
from observables.complexes.rows import VERTEX, locate, unique_rows
from observables.errors import TooLargeError
from observables.terms.statistics import Statistics

MAX_KINDS = 30_000_000


class Kinds(ABC):
    examples: np.ndarray
    """One candidate of each kind."""
    sizes: np.ndarray

    @abstractmethod
    def draw(self, chances: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Sorted rows, with each candidate kept by its kind's chance."""


def kinds_of(space: Space, stats: Statistics) -> Kinds:
    dim = space.fixed_dim + 1
    varying = [
        part for part, _ in stats.weights if part.dim == dim and not part.boundary and part.constant is None
    ]
    if dim in space.bounds.listed:
        return Listed(space)
    if dim > space.max_dim or (dim and not varying):
        kinds: AllAlike | Blocks = AllAlike(space)
    elif dim == 1 and (types := vertex_types(stats, dim)) is not None:
        kinds = Blocks(pd.factorize(types[stats.frame.numbered(space.base, np.arange(space.n))])[0])
    else:
        return Listed(space)
    return Unforced(kinds, space) if space.bounds else kinds


def vertex_types(stats: Statistics, dim: int) -> np.ndarray | None:
    """Numbers from 0 that are equal for vertices which this dimension's weights cannot tell apart, if known."""
    varying = [
        part for part, _ in stats.weights if part.dim == dim and not part.boundary and part.constant is None
    ]
    known = [part.types for part in varying if part.types is not None]
    return (
        joint_codes([np.zeros(len(stats.frame.labels), int), *known]) if len(known) == len(varying) else None
    )


def _check(count: int, what: str) -> None:
    if count > MAX_KINDS:
        raise TooLargeError(f"the layer has {count:,} {what}, past the limit of {MAX_KINDS:,}")


class AllAlike(Kinds):
    def __init__(self, space: Space) -> None:
        self.lower, self.n, dim = space.base.rows(space.fixed_dim), space.n, space.fixed_dim + 1
        total = space.base.phi(dim) if dim <= space.max_dim else 0
        self.examples = np.arange(dim + 1)[None][: min(total, 1)]
        self.sizes = np.full(len(self.examples), float(total))

    def draw(self, chances: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return candidates(self.lower, self.n, chances.sum(), rng)

    def counts(self, rows: np.ndarray) -> np.ndarray:
        """How many of these candidates are of each kind."""
        return np.full(len(self.sizes), len(rows))


class Unforced(Kinds):
    """Other kinds, less the simplices that every member has."""

    def __init__(self, kinds: "AllAlike | Blocks", space: Space) -> None:
        self.kinds, self.bounds = kinds, space.bounds
        left = kinds.sizes - kinds.counts(space.bounds.kept(space.fixed_dim + 1))
        self.used = left > 0
        self.examples, self.sizes = kinds.examples[self.used], left[self.used]

    def draw(self, chances: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        every = np.zeros(len(self.used))
        every[self.used] = chances
        return self.bounds.free(self.kinds.draw(every, rng))


class Listed(Kinds):
    """Every candidate is a kind of its own."""

    def __init__(self, space: Space) -> None:
        _check(space.capacity, "candidates")
        base, dim = space.base, space.fixed_dim
        self.examples = space.bounds.choices(base.rows(dim)) if space.all_vertices else base.rows(0)
        self.sizes = np.ones(len(self.examples))

    def draw(self, chances: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return self.examples.compress(rng.random(len(chances)) < chances, axis=0)


class Blocks(Kinds):
    """Edges, by the types of their two ends."""

    def __init__(self, types: np.ndarray) -> None:
        counts = np.bincount(types)
        _check(len(counts) * (len(counts) + 1) // 2, "kinds of vertex pair")
        self.members, self.starts = (
            np.argsort(types, kind="stable").astype(VERTEX),
            np.r_[0, np.cumsum(counts)],
        )
        first, second = np.triu_indices(len(counts))
        sizes = np.where(
            first == second, counts[first] * (counts[first] - 1) // 2, counts[first] * counts[second]
        )
        self.pairs, self.sizes = np.column_stack([first, second])[sizes > 0], sizes[sizes > 0].astype(float)
        places = self.starts[self.pairs]
        places[:, 1] += self.pairs[:, 0] == self.pairs[:, 1]
        self.examples, self.types = np.sort(self.members[places], axis=1), types

    def counts(self, rows: np.ndarray) -> np.ndarray:
        found = locate(self.pairs, np.sort(self.types[rows], axis=1), len(self.starts))
        return np.bincount(found, minlength=len(self.pairs))

    def draw(self, chances: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        expected, stream = chances @ self.sizes, random_stream(rng)
        if 2 * expected > MAX_ENTRIES:
            raise TooLargeError(
                f"a draw would have about {expected:,.0f} edges, past the limit of {MAX_ENTRIES // 2:,}"
            )
        edges = np.empty(
            (int(expected + 40 * expected**0.5 + 100), 2), VERTEX
        )  # 40 standard deviations of room
        return unique_rows(
            edges[: _draw_blocks(self.members, self.starts, self.pairs, chances, stream, edges)],
            len(self.members),
        )


@kernel(_nrt=False)
def _draw_blocks(
    members: np.ndarray,
    starts: np.ndarray,
    pairs: np.ndarray,
    chances: np.ndarray,
    stream: np.ndarray,
    edges: np.ndarray,
) -> int:
    """Skip from one edge to the next in each rectangle of pairs; a square keeps those above its diagonal."""
    count = 0
    for block in range(len(pairs)):
        first, second = starts[pairs[block, 0]], starts[pairs[block, 1]]
        width = starts[pairs[block, 1] + 1] - second
        cells, log_miss, cell = (starts[pairs[block, 0] + 1] - first) * width, np.log1p(-chances[block]), -1
        while chances[block] > 0 and count < len(edges):
            cell += 1 + int(min(np.log(1.0 - uniform(stream)) / log_miss, 2.0**62))
            if cell >= cells:
                break
            u, v = members[first + cell // width], members[second + cell % width]
            if first != second or u < v:
                edges[count, 0], edges[count, 1] = min(u, v), max(u, v)
                count += 1
    return count

"""A layer's candidates, sorted into kinds whose members all weigh the same."""

from __future__ import annotations

from abc import ABC, abstractmethod
from math import comb

import numpy as np
import pandas as pd

from maxent.spaces.bounds import Bounds
from maxent.spaces.space import Space
from observables.compiled import kernel, random_stream, uniform
from observables.complexes.closure import MAX_ENTRIES
from observables.complexes.filling import candidates
from observables.complexes.labels import joint_codes
from observables.complexes.rows import VERTEX, locate, unique_rows
from observables.errors import TooLargeError
from observables.terms.statistics import Statistics
from observables.terms.term import Weights

MAX_KINDS = 30_000_000


class Kinds(ABC):
    examples: np.ndarray
    """One candidate of each kind."""
    sizes: np.ndarray

    @abstractmethod
    def draw(self, chances: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Sorted rows, with each candidate kept by its kind's chance."""


def kinds_of(space: Space, stats: Statistics) -> Kinds:
    """All of them at once. `pieces` gives them a few at a time."""
    dim = space.fixed_dim + 1
    if is_uniform(space, stats):
        kinds: AllAlike | Blocks = AllAlike(space)
    elif (types := edge_types(space, stats)) is not None:
        kinds = Blocks.of(types)
    else:
        return Listed.of(space)
    return Unforced(kinds, space.bounds, space.bounds.kept(dim)) if space.bounds else kinds


def varying(stats: Statistics, dim: int) -> list[Weights]:
    """The weights that tell the simplices of a dimension apart."""
    return [
        part for part, _ in stats.weights if part.dim == dim and not part.boundary and part.constant is None
    ]


def is_uniform(space: Space, stats: Statistics) -> bool:
    dim = space.fixed_dim + 1
    return dim not in space.bounds.listed and (dim > space.max_dim or (dim > 0 and not varying(stats, dim)))


def edge_types(space: Space, stats: Statistics) -> np.ndarray | None:
    """The types of the space's own vertices, if any pair may be an edge and its weights depend on those alone."""
    if space.fixed_dim != 0 or 1 in space.bounds.listed or (types := vertex_types(stats, 1)) is None:
        return None
    return pd.factorize(types[stats.frame.numbered(space.base, np.arange(space.n))])[0]


def vertex_types(stats: Statistics, dim: int) -> np.ndarray | None:
    """Numbers from 0 that are equal for vertices which this dimension's weights cannot tell apart, if known."""
    parts = varying(stats, dim)
    known = [part.types for part in parts if part.types is not None]
    return joint_codes([np.zeros(len(stats.frame.labels), int), *known]) if len(known) == len(parts) else None


def require_few(count: int, what: str, most: int = MAX_KINDS) -> None:
    if count > most:
        raise TooLargeError(f"the layer has {count:,} {what}, past the limit of {most:,}")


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
    """Other kinds, less the simplices that every member has. `forced` lists those that are of these kinds."""

    def __init__(self, kinds: AllAlike | Blocks, bounds: Bounds, forced: np.ndarray) -> None:
        self.kinds, self.bounds = kinds, bounds
        left = kinds.sizes - kinds.counts(forced)
        self.used = left > 0
        self.examples, self.sizes = kinds.examples.compress(self.used, axis=0), left[self.used]

    def draw(self, chances: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        every = np.zeros(len(self.used))
        every[self.used] = chances
        return self.bounds.free(self.kinds.draw(every, rng))


class Listed(Kinds):
    """Every candidate is a kind of its own."""

    def __init__(self, examples: np.ndarray) -> None:
        self.examples, self.sizes = examples, np.ones(len(examples))

    @classmethod
    def of(cls, space: Space) -> Listed:
        require_few(space.capacity, "candidates")
        base, dim = space.base, space.fixed_dim
        return cls(space.bounds.choices(base.rows(dim)) if space.all_vertices else base.rows(0))

    def draw(self, chances: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return self.examples.compress(rng.random(len(chances)) < chances, axis=0)


def grouped(types: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The vertices in order of type, and where each type starts among them."""
    return np.argsort(types, kind="stable").astype(VERTEX), np.r_[0, np.cumsum(np.bincount(types))]


class Blocks(Kinds):
    """Edges, by the types of their two ends. The lesser type lies in `firsts`."""

    def __init__(self, types: np.ndarray, members: np.ndarray, starts: np.ndarray, firsts: range) -> None:
        self.types, self.members, self.starts = types, members, starts
        self.pairs, self.sizes, self.examples = _blocks(members, starts, firsts.start, firsts.stop)

    @classmethod
    def of(cls, types: np.ndarray) -> Blocks:
        count = int(types.max()) + 1
        require_few(comb(count + 1, 2), "kinds of vertex pair")
        return cls(types, *grouped(types), range(count))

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


@kernel
def _blocks(members: np.ndarray, starts: np.ndarray, low: int, high: int) -> tuple[np.ndarray, ...]:
    """Each pair of types that has edges, their number, and one of them."""
    types, count = len(starts) - 1, 0
    room = (high - low) * (2 * types - low - high + 1) // 2
    pairs, sizes, examples = np.empty((room, 2), VERTEX), np.empty(room), np.empty((room, 2), VERTEX)
    for first in range(low, high):
        own = starts[first + 1] - starts[first]
        for second in range(first + (own == 1), types):
            u, v = members[starts[first]], members[starts[second] + (first == second)]
            sizes[count] = (
                own * (own - 1) // 2 if first == second else own * (starts[second + 1] - starts[second])
            )
            pairs[count, 0], pairs[count, 1] = first, second
            examples[count, 0], examples[count, 1] = min(u, v), max(u, v)
            count += 1
    return pairs[:count], sizes[:count], examples[:count]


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

"""A layer with too many kinds of candidate to hold, cut into pieces that are made when needed."""

from collections.abc import Callable, Iterator
from functools import partial
from math import comb

import numpy as np

from maxent.engines.independent.kinds import (
    Blocks,
    Kinds,
    Listed,
    Unforced,
    edge_types,
    grouped,
    is_uniform,
    require_few,
    varying,
)
from maxent.spaces.space import Space
from observables.complexes.filling import candidates_from, row_starts
from observables.complexes.rows import keys
from observables.terms.statistics import Statistics

MOST_HELD = 2**18
"""Up to this many kinds are kept in memory."""
MAX_STREAMED = 5_000_000_000
"""The pairs of 100,000 vertices. Each sum over so many takes minutes."""
PIECE = 2**17

Piece = Callable[[], Kinds]


def pieces_of(space: Space, stats: Statistics) -> list[Piece] | None:
    """None for a layer that is better held: a small one, or one whose weights Python would have to compute again."""
    dim = space.fixed_dim + 1
    is_slow = any(part.types is None and part.support is None for part in varying(stats, dim))
    if not dim or is_slow or is_uniform(space, stats):
        return None
    types = edge_types(space, stats)
    count = space.capacity if types is None else comb(int(types.max()) + 2, 2)
    if count <= MOST_HELD:
        return None
    if types is None:
        require_few(count, "candidates", MAX_STREAMED)
        return _of_listed(space) if dim in space.bounds.listed else _of_candidates(space)
    require_few(count, "kinds of vertex pair (rounding the attributes would leave fewer)", MAX_STREAMED)
    return _of_blocks(space, _in_order(types, space, stats))


def _in_order(types: np.ndarray, space: Space, stats: Statistics) -> np.ndarray:
    """Renumbered so that neighbours have like attributes. An evenly spaced sample of the pairs is then stratified."""
    vertices = stats.frame.numbered(space.base, np.unique(types, return_index=True)[1])
    values = [part.types[vertices] for part in varying(stats, 1) if part.types is not None]
    return np.argsort(np.lexsort(sorted(values, key=lambda each: -len(np.unique(each)))))[types]


def _cuts(sizes: np.ndarray) -> Iterator[range]:
    """Runs of items that fill a piece, or single items that overflow one."""
    totals, start = np.r_[0, np.cumsum(sizes)], 0
    while start < len(sizes):
        stop = max(int(np.searchsorted(totals, totals[start] + PIECE, "right")) - 1, start + 1)
        yield range(start, stop)
        start = stop


def _of_blocks(space: Space, types: np.ndarray) -> list[Piece]:
    (members, starts), forced = grouped(types), space.bounds.kept(1)
    forced = forced[np.argsort(types[forced].min(axis=1))]
    forced_starts = row_starts(np.sort(types[forced], axis=1), len(starts) - 1)

    def piece(firsts: range) -> Kinds:
        blocks = Blocks(types, members, starts, firsts)
        own = forced[forced_starts[firsts.start] : forced_starts[firsts.stop]]
        return Unforced(blocks, space.bounds, own) if len(own) else blocks

    return [partial(piece, each) for each in _cuts(np.arange(len(starts) - 1, 0, -1))]


def _of_listed(space: Space) -> list[Piece]:
    rows = space.bounds.choices(space.base.rows(space.fixed_dim))
    return [partial(Listed, rows[start : start + PIECE]) for start in range(0, len(rows), PIECE)]


def _of_candidates(space: Space) -> list[Piece]:
    lower = space.base.rows(space.fixed_dim)
    most = _most_begun(lower, space.n)

    def piece(rows: range) -> Kinds:
        room = int(most[rows.start : rows.stop].sum())
        return Listed(space.bounds.free(candidates_from(lower, space.n, rows.start, rows.stop, room)))

    return [partial(piece, each) for each in _cuts(most)]


def _most_begun(lower: np.ndarray, n: int) -> np.ndarray:
    """A bound on the candidates that begin with each row.

    Each needs a later row that differs only in its last vertex, and a row that begins with the second vertex.
    """
    if lower.shape[1] == 1:
        return np.arange(len(lower))[::-1]
    stems = keys(lower[:, :-1], n)
    siblings = np.searchsorted(stems, stems, "right") - np.arange(1, len(lower) + 1)
    return np.minimum(siblings, np.diff(row_starts(lower, n))[lower[:, 1]])

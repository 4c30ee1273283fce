"""Which records hold which simplices, and how often."""

from collections import defaultdict
from collections.abc import Hashable
from math import comb
from typing import Any, NamedTuple

import numpy as np

from observables.complexes.closure import MAX_ENTRIES
from observables.complexes.labels import label_array, number
from observables.complexes.rows import VERTEX, faces, keys, no_rows
from observables.errors import TooLargeError

_SMALL = 6  # a record with no more members has few enough faces to list them all
_MOST_OVERLAPS = 500_000


class Block(NamedTuple):
    """The records that have one number of distinct members."""

    rows: np.ndarray
    records: np.ndarray


class Occurrences(NamedTuple):
    """Distinct simplices, with a pair of `places` and `records` for each time that a record holds one."""

    rows: np.ndarray
    places: np.ndarray
    records: np.ndarray

    def totals(self, by_record: np.ndarray) -> np.ndarray:
        return np.bincount(self.places, by_record[self.records], len(self.rows)).astype(by_record.dtype)


class SimplexCounts(dict[tuple[Hashable, ...], float]):
    """A count for each simplex. Its vertices may be given in any order, and one that was never seen has 0."""

    __name__ = "counts"

    def __missing__(self, simplex: Any) -> float:
        members = simplex if isinstance(simplex, tuple | list | set | frozenset) else [simplex]
        return self.get(tuple(number(label_array(members))[0].tolist()), 0)

    def __call__(self, simplex: tuple[Hashable, ...]) -> float:
        """For `weighted`, which asks about millions, so the usual order is tried without numpy."""
        try:
            return self.get(simplex) or self.get(tuple(sorted(simplex)), 0)  # type: ignore[type-var]
        except TypeError:
            return self.__missing__(simplex)


def blocks_of(members: np.ndarray, sizes: np.ndarray, n: int) -> list[Block]:
    """A vertex repeated in a record counts once."""
    pairs = np.sort(np.repeat(np.arange(len(sizes)) * max(n, 1), sizes) + members)
    owners, members = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], max(n, 1))
    sizes = np.bincount(owners, minlength=len(sizes))
    starts = np.cumsum(sizes) - sizes
    return [
        Block(
            members[starts[sizes == size, None] + np.arange(size)].astype(VERTEX),
            np.flatnonzero(sizes == size),
        )
        for size in np.unique(sizes[sizes > 0]).tolist()
    ]


def distinct(rows: np.ndarray, records: np.ndarray, n: int) -> Occurrences:
    _, firsts, places = np.unique(keys(rows, n), return_index=True, return_inverse=True)
    return Occurrences(rows[firsts], places, records)


def occurrences(blocks: list[Block], dim: int, n: int) -> Occurrences:
    held = [(rows, records, comb(rows.shape[1], dim + 1)) for rows, records in blocks if rows.shape[1] > dim]
    if (dim + 1) * (total := sum(len(rows) * each for rows, _, each in held)) > MAX_ENTRIES:
        raise TooLargeError(
            f"the records hold {total:,} simplices of dimension {dim}, too many to count; the largest has "
            f"{held[-1][0].shape[1]} members. Use a lower dimension, or leave the largest out"
        )
    return distinct(
        np.concatenate([no_rows(dim), *(faces(rows, dim + 1) for rows, _, _ in held)]),
        np.concatenate([np.zeros(0, int), *(np.repeat(records, each) for _, records, each in held)]),
        n,
    )


def frequent(
    blocks: list[Block], repeats: np.ndarray, least: float, max_dim: int | None, n: int
) -> list[np.ndarray]:
    """Rows whose closure, cut to `max_dim`, has just the simplices that are counted at least `least` times."""
    found, largest = [], max((rows.shape[1] for rows, _ in blocks), default=0)
    top = largest - 1 if max_dim is None else max_dim
    if top > 2 and largest > _SMALL:
        found = _overlaps(blocks, repeats, least, n)
        blocks = [each for each in blocks if each.rows.shape[1] <= _SMALL]
    for dim in range(1, min(top + 1, _SMALL)):
        seen = occurrences(blocks, dim, n)
        found.append(seen.rows[seen.totals(repeats) >= least])
    return found


def _overlaps(blocks: list[Block], repeats: np.ndarray, least: float, n: int) -> list[np.ndarray]:
    """The same inside large records, without their faces: each is cut down to its overlaps until they are frequent."""
    weights, holding = dict[frozenset[int], float](), defaultdict(set)
    for block in blocks:
        seen = distinct(*block, n)
        weights |= zip(map(frozenset, seen.rows.tolist()), seen.totals(repeats).tolist(), strict=True)
    for group in weights:
        for vertex in group:
            holding[vertex].add(group)
    pending = [group for group in weights if len(group) > _SMALL]
    visited, found = set(pending), []
    while pending:
        group = pending.pop()
        near = [holding[vertex] for vertex in group]
        if sum(weights[each] for each in set.intersection(*near)) >= least:
            found.append(np.array([sorted(group)], VERTEX))
            continue
        smaller = {both for other in set.union(*near) if len(both := group & other) > 1} - visited
        visited |= smaller
        pending += smaller
        if len(visited) > _MOST_OVERLAPS:
            raise TooLargeError("the large groups overlap in too many ways for min_count; pass max_dim=2")
    return found

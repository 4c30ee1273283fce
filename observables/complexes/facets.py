"""A complex kept by its facets, whose faces are made only when they are asked for."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import overload

import numpy as np

from observables.compiled import first_not_below, kernel
from observables.complexes.closure import MAX_ENTRIES, Groups, entries, layer_of, refuse_past_limit
from observables.complexes.rows import VERTEX, no_rows


class Facets(Sequence[np.ndarray]):
    """It stands for the list of a complex's rows by dimension. The groups are distinct, of two vertices or more."""

    def __init__(self, groups: Groups, n: int, are_maximal: bool = False) -> None:
        self.groups, self.n, self._made = dict(sorted(groups.items())), n, dict[int, np.ndarray]()
        if are_maximal:
            self.by_size = self.groups

    def __len__(self) -> int:
        return max(self.groups, default=1)

    @overload
    def __getitem__(self, dim: int) -> np.ndarray: ...
    @overload
    def __getitem__(self, dim: slice) -> list[np.ndarray]: ...
    def __getitem__(self, dim: int | slice) -> np.ndarray | list[np.ndarray]:
        if isinstance(dim, slice):
            return [self[each] for each in range(len(self))[dim]]
        if (dim := range(len(self))[dim]) not in self._made:
            self._made[dim] = layer_of(self.by_size, dim, self.n, self._made.get(dim + 1))
            self._made[dim].setflags(write=False)
        return self._made[dim]

    @cached_property
    def by_size(self) -> Groups:
        """The groups that lie in no other."""
        nested = _nested(*(incidence := end_to_end(self.groups)), *by_vertex(*incidence, self.n))
        ends = np.cumsum([len(rows) for rows in self.groups.values()])
        kept = zip(self.groups.items(), np.split(~nested, ends), strict=False)
        return {size: rows[own] for (size, rows), own in kept if own.any()}

    @cached_property
    def incidence(self) -> tuple[np.ndarray, np.ndarray]:
        return end_to_end(self.by_size)

    def require(self, top: int) -> None:
        """Refuse now if the faces up to this dimension are too many."""
        if entries(self.groups, min(top + 1, len(self))) > MAX_ENTRIES:
            refuse_past_limit(self.by_size, min(top + 1, len(self)))

    def facet_rows(self, dim: int) -> np.ndarray:
        if dim:
            return self.by_size.get(dim + 1, no_rows(dim))
        return np.flatnonzero(np.bincount(self.incidence[0], minlength=self.n) == 0).astype(VERTEX)[:, None]

    def holds(self, row: Sequence[int]) -> bool:
        members, starts = self.incidence
        hits = np.searchsorted(starts, np.flatnonzero(np.isin(members, row)), "right")
        return len(row) == 1 or np.bincount(hits).max(initial=0) == len(row)


def end_to_end(groups: Groups) -> tuple[np.ndarray, np.ndarray]:
    """The vertices of each group in turn, and where each group starts, with the end."""
    sizes = np.repeat(np.array([*groups], int), [len(rows) for rows in groups.values()])
    members = np.concatenate([np.zeros(0, VERTEX), *(rows.ravel() for rows in groups.values())])
    return members, np.concatenate([[0], np.cumsum(sizes)])


@kernel
def by_vertex(members: np.ndarray, starts: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each vertex's places in `members`, in order; where its list starts; and the group at each place."""
    firsts, places = np.zeros(n + 2, np.int64), np.empty(len(members), np.int32)
    group_at = np.empty(len(members), np.int32)
    for vertex in members:
        firsts[vertex + 2] += 1
    firsts = np.cumsum(firsts)
    for group in range(len(starts) - 1):
        for place in range(starts[group], starts[group + 1]):
            places[firsts[members[place] + 1]], group_at[place] = place, group
            firsts[members[place] + 1] += 1
    return places, firsts[:-1], group_at


@kernel
def _nested(
    members: np.ndarray, starts: np.ndarray, places: np.ndarray, firsts: np.ndarray, group_at: np.ndarray
) -> np.ndarray:
    """Groups are sorted by size, and each is looked for among the larger ones of its rarest vertex."""
    nested = np.zeros(len(starts) - 1, np.bool_)
    for group in range(len(nested)):
        start, end, rarest = starts[group], starts[group + 1], members[starts[group]]
        for vertex in members[start:end]:
            if firsts[vertex + 1] - firsts[vertex] < firsts[rarest + 1] - firsts[rarest]:
                rarest = vertex
        for entry in range(firsts[rarest + 1] - 1, firsts[rarest] - 1, -1):
            other = group_at[places[entry]]
            low, high, place = starts[other], starts[other + 1], start
            if nested[group] or high - low <= end - start:
                break
            while place < end:
                low = first_not_below(members, low, high, members[place])
                if low == high or members[low] != members[place]:
                    break
                place += 1
            nested[group] = place == end
    return nested

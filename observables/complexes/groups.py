"""Groups as they were recorded, before closure."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping
from copy import copy
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from observables.complexes import times as clock
from observables.complexes.closure import by_size
from observables.complexes.complex import Complex, Simplex, flattened
from observables.complexes.labels import aligned, label_array, number
from observables.complexes.occurrences import (
    Block,
    Occurrences,
    SimplexCounts,
    blocks_of,
    frequent,
    occurrences,
)
from observables.complexes.rows import VERTEX
from observables.errors import TooLargeError, is_collection, require, whole_number

MAX_WINDOWS = 1_000_000


class Groups:
    """Records of groups: each has members, and may have a time and a number of repeats.

    Times are numbers or dates. `vertices` adds some that are in no group, and `attributes` is as for a Complex.

    >>> groups = Groups([(1, 2, 3), (1, 2), (3, 4)], times=[10, 20, 30], repeats=[1, 4, 1])
    >>> groups.counts(1)[2, 1], groups.until(20).complex()
    (5, Complex([(1, 2, 3)]))
    """

    labels: np.ndarray
    """In canonical order. A part of the records shares the labels of the whole, and need not use them all."""
    positions: np.ndarray
    """The members of each record in turn, as places in `labels`."""
    sizes: np.ndarray
    times: np.ndarray | None
    """None if the records have none."""

    def __init__(
        self,
        groups: Iterable[Iterable[Hashable]] | np.ndarray = (),
        times: Iterable[Any] | None = None,
        repeats: Iterable[float] | None = None,
        *,
        vertices: Iterable[Hashable] = (),
        attributes: pd.DataFrame | Mapping[str, Any] | None = None,
    ) -> None:
        require(not isinstance(groups, pd.DataFrame), "groups must list each record's members", groups)
        members, sizes = flattened(groups)
        require(times is None or is_collection(times), "times must be a list", times)
        require(repeats is None or is_collection(repeats), "repeats must be a list", repeats)
        moments = None if times is None else clock.ordered(clock.parsed(times), "Groups")
        counts = None if repeats is None else np.array(list(repeats))
        for name, each in (("times", moments), ("repeats", counts)):
            require(
                each is None or each.shape == sizes.shape,
                f"{name} needs one entry per record, {len(sizes):,} in all",
                each,
            )
        require(
            counts is None or (counts.dtype.kind in "iuf" and ((counts > 0) & (counts < np.inf)).all()),
            "repeats must be positive numbers",
            counts,
        )
        self._hold(members, sizes, label_array(vertices), None, moments, counts, attributes)

    @classmethod
    def from_arrays(
        cls,
        members: np.ndarray,
        sizes: np.ndarray,
        vertices: np.ndarray | None = None,
        *,
        labels: np.ndarray | None = None,
        times: np.ndarray | None = None,
        repeats: np.ndarray | None = None,
        attributes: pd.DataFrame | None = None,
        missing: Any = (),
    ) -> Groups:
        """From members laid end to end. With `labels`, they and `vertices` are places in it. Nothing is checked."""
        built = cls.__new__(cls)
        declared = np.zeros(0, VERTEX) if vertices is None else vertices
        built._hold(members, sizes, declared, labels, times, repeats, attributes, missing)
        return built

    def _hold(
        self,
        members: np.ndarray,
        sizes: np.ndarray,
        declared: np.ndarray,
        labels: np.ndarray | None,
        times: np.ndarray | None,
        repeats: np.ndarray | None,
        attributes: Any,
        missing: Any = (),
    ) -> None:
        if labels is None:
            labels, places = number(np.concatenate([label_array(members), label_array(declared)]))
            members, declared = places[: len(members)], places[len(members) :]
        if repeats is not None and (repeats % 1 == 0).all() and repeats.sum(dtype=float) < 2**53:
            repeats = repeats.astype(np.int64)
        self.labels, self.positions, self.sizes, self.times = labels, members, sizes, times
        self._declared, self._repeats, self._missing = declared, repeats, missing
        self._attributes = aligned(attributes, labels)
        self._max_dim: int | None = None
        self._min_count: float = 1

    def _replaced(self, **fields: Any) -> Groups:
        other = copy(self)
        for cached in ("_used", "_blocks", "vertices"):
            vars(other).pop(cached, None)
        vars(other).update(fields)
        return other

    @cached_property
    def _used(self) -> np.ndarray:
        return number(np.concatenate([self.positions, self._declared]))[0]

    @cached_property
    def _blocks(self) -> list[Block]:
        return blocks_of(self.positions, self.sizes, len(self.labels))

    @cached_property
    def vertices(self) -> tuple[Hashable, ...]:
        return tuple(self.labels[self._used].tolist())

    @property
    def attributes(self) -> pd.DataFrame | None:
        return None if self._attributes is None else self._attributes.iloc[self._used].copy()

    @property
    def members(self) -> list[Simplex]:
        """Each record's distinct members, in canonical order."""
        found: list[Simplex] = [()] * len(self)
        for rows, records in self._blocks:
            for record, row in zip(records.tolist(), self.labels[rows].tolist(), strict=True):
                found[record] = tuple(row)
        return found

    @property
    def repeats(self) -> np.ndarray:
        """How many times each record counts."""
        return np.ones(len(self), np.int64) if self._repeats is None else self._repeats

    def __len__(self) -> int:
        return len(self.sizes)

    def __iter__(self) -> Iterator[Simplex]:
        return iter(self.members)

    def to_pandas(self) -> pd.DataFrame:
        """A row per record, with its members, its time if it has one, and its repeats."""
        times = {} if self.times is None else {"time": self.times}
        return pd.DataFrame({"members": self.members, **times, "repeats": self.repeats})

    def with_records(
        self, positions: np.ndarray, sizes: np.ndarray, times: np.ndarray | None, repeats: np.ndarray | None
    ) -> Groups:
        """Other records under the same labels. Nothing is checked."""
        return self._replaced(positions=positions, sizes=sizes, times=times, _repeats=repeats)

    def with_attributes(self, attributes: Any, vertices: Iterable[Hashable] = ()) -> Groups:
        """The same records with another attribute table, and with these vertices too."""
        labels, places = number(label_array(np.concatenate([self.labels[self._used], label_array(vertices)])))
        positions, declared = (
            places[np.searchsorted(self._used, each)] for each in (self.positions, self._declared)
        )
        return self._replaced(
            labels=labels,
            positions=positions,
            _declared=np.concatenate([declared, places[len(self._used) :]]),
            _attributes=aligned(attributes, labels),
        )

    def with_limits(self, max_dim: int | None, min_count: float) -> Groups:
        """The same records, whose `complex` always keeps within these."""
        return self._replaced(_max_dim=max_dim, _min_count=min_count)

    def parts(self, places: np.ndarray, count: int) -> list[Groups]:
        """The records by their places, from 0 to `count` − 1. Those at any later place are left out."""
        order, ends = (
            np.argsort(places, kind="stable"),
            np.cumsum(np.bincount(places, minlength=count))[:count],
        )
        positions = self.positions[np.argsort(np.repeat(places, self.sizes), kind="stable")]
        stops = np.r_[0, np.cumsum(self.sizes[order])][ends]
        return [
            self.with_records(
                own,
                self.sizes[rows],
                None if self.times is None else self.times[rows],
                None if self._repeats is None else self._repeats[rows],
            )
            for rows, own in zip(np.split(order, ends)[:count], np.split(positions, stops), strict=False)
        ]

    def until(self, time: Any) -> Groups:
        """The records up to and including this time. A vertex that is first seen later is left out."""
        times = clock.ordered(self.times, "until")
        return self.parts((times > clock.moment(time, times)).astype(np.int8), 1)[0]

    def split(self, window: Any) -> list[Groups]:
        """Consecutive spans of this length from the earliest time, empty ones too. Each keeps every vertex.

        For dates, the length is in seconds, or is a timedelta or text such as "6h".
        """
        places = clock.windows(clock.ordered(self.times, "split"), window)[0]
        if (count := int(places.max(initial=-1)) + 1) > MAX_WINDOWS:
            raise TooLargeError(f"the records span {count:,} such windows, past the limit of {MAX_WINDOWS:,}")
        return self._replaced(_declared=self._used).parts(places.astype(np.int64), count)

    def occurrences(self, dim: int) -> Occurrences:
        """The d-simplices that the records hold, as rows of places in `labels`, with the records of each."""
        return occurrences(self._blocks, whole_number(dim, "a dimension"), len(self.labels))

    def counts(self, dim: int) -> SimplexCounts:
        """For each d-simplex, how many records hold it, with their repeats. It can be the weights of `weighted`."""
        seen = self.occurrences(dim)
        simplices = zip(*self.labels[seen.rows.T].tolist(), strict=True)
        return SimplexCounts(zip(simplices, seen.totals(self.repeats).tolist(), strict=True))

    def complex(self, max_dim: int | None = None, min_count: float = 1) -> Complex:
        """The closure. With `min_count`, it has every vertex, and the simplices whose `counts` reach that."""
        limits = [whole_number(each, "max_dim") for each in (max_dim, self._max_dim) if each is not None]
        max_dim, least = min(limits, default=None), max(checked_count(min_count), self._min_count)
        positions, sizes, declared = self.positions, self.sizes, self._declared
        if least > 1:
            kept = frequent(self._blocks, self.repeats, least, max_dim, len(self.labels))
            positions, declared = (
                np.concatenate([positions[:0], *(rows.ravel() for rows in kept)]),
                self._used,
            )
            sizes = np.repeat(np.array([rows.shape[1] for rows in kept], int), [len(rows) for rows in kept])
        shape = Complex.from_groups(positions, sizes, declared, max_dim=max_dim)
        c = shape.with_labels(label_array(self.labels[shape.labels]))
        if self._attributes is not None:
            c = c.with_attributes(self._attributes.iloc[shape.labels])
        c = c.with_missing(self._missing)
        return c if max_dim is None else c.skeleton(max_dim)

    def simpliciality(self) -> pd.Series:
        """Three measures, from 0 to 1, of how far the subsets of the records are records too.

        They are those of Landry, Young and Eikmeier (2024). Repeats and single vertices play no part, and
        without a group of three they are NaN.
        """
        from observables.complexes.simpliciality import simpliciality

        return simpliciality(by_size(self.positions, self.sizes, len(self.labels)), len(self.labels))

    def __str__(self) -> str:
        n = len(self._used)
        text = f"{len(self):,} record{'s' * (len(self) != 1)} on {n:,} {'vertex' if n == 1 else 'vertices'}"
        if (total := self.repeats.sum()) != len(self):
            text += f", {total:,.10g} with repeats"
        if self.times is not None and self.times.dtype != object and len(self):
            first, last = pd.Series(self.times).agg(["min", "max"])
            text += f", from {first} to {last}"
        return text

    def __repr__(self) -> str:
        return f"<Groups: {self}>"


def checked_count(min_count: Any) -> float:
    is_number = isinstance(min_count, Real) and not isinstance(min_count, bool)
    require(is_number and min_count >= 1, "min_count must be a number, at least 1", min_count)
    return min_count

"""What a reader finds in a file, before closure."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from maxent.files import headers
from maxent.files.source import Options
from maxent.files.text import typed
from maxent.spaces.definition import MAX_VERTICES
from observables.complexes import times as clock
from observables.complexes.gaps import ties_and_gaps
from observables.complexes.groups import Groups
from observables.complexes.labels import label_array
from observables.errors import InputError, TooLargeError

UNDIRECTED = "directions dropped"


def merged(count: int, things: str) -> list[str]:
    return [f"{count:,} {things} merged"] * (count > 1)


def integers(cells: Sequence[str], line: int) -> list[int]:
    if not all(cell.isdecimal() and len(cell) < 19 for cell in cells):
        raise InputError(f"line {line} should hold whole numbers; got {' '.join(cells)[:40]!r}")
    return [*map(int, cells)]


def declared(count: int, used: np.ndarray | None = None) -> np.ndarray:
    """The vertices 1 to `count`, which must include those that the file has `used`."""
    if count > MAX_VERTICES // 10:
        raise TooLargeError(f"the file declares {count:,} vertices, past the limit of {MAX_VERTICES // 10:,}")
    if used is not None and ((used < 1) | (used > count)).any():
        raise InputError(f"it names a vertex outside the {count:,} that it declares")
    return np.arange(1, count + 1)


def described(records: Sequence[Mapping[str, Any]], options: Options) -> dict[str, Any]:
    """The `times` and `weights` of records that each have their own attributes."""
    if not options.in_full:
        return {}
    names = [*dict.fromkeys(str(name) for each in records for name in each)]
    time = headers.time_among(names) if options.time is None else options.time
    weight = next(filter(headers.is_weight, names), None)
    times, weights = (
        np.fromiter((each.get(str(name)) for each in records), object) if name in names else None
        for name in (time, weight)
    )
    return {"times": times, "weights": None if weights is None else pd.to_numeric(weights, errors="coerce")}


def one_way(cells: list[tuple[int, int, float]]) -> list[tuple[int, int, float]]:
    """The row, column and value of a matrix's ties; each once, if the matrix is symmetric."""
    is_symmetric = Counter(cells) == Counter((column, row, value) for row, column, value in cells)
    return [each for each in cells if each[0] <= each[1]] if is_symmetric else cells


def _rows(pairs: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Two 32-bit numbers are picked several times faster as one word."""
    if pairs.dtype != np.int32 or not pairs.flags.c_contiguous:
        return pairs[kept]
    return pairs.view(np.int64)[:, 0][kept].view(np.int32).reshape(-1, 2)


@dataclass
class Records:
    """Groups of labels laid end to end, with whatever else the file said."""

    members: np.ndarray
    sizes: np.ndarray
    vertices: np.ndarray | None = None
    """Vertices that the file declares, whether or not they are in a group."""
    attributes: pd.DataFrame | None = None
    unit: str = "group"
    """What one group is called in the line that says how the file was read."""
    dropped: dict[str, int] = field(default_factory=dict)
    labels: np.ndarray | None = None
    """If set, `members` are positions among these sorted labels."""
    notes: Sequence[str] = ()
    """What else the line that says how the file was read should tell."""
    missing: Any = ()
    """The simplices that were not observed, by label."""
    times: np.ndarray | None = None
    """For each group, as the file writes it."""
    weights: np.ndarray | None = None
    are_contacts: bool = False
    """Whether the pairs of one moment form groups."""

    @property
    def has_signs(self) -> bool:
        """Whether some weights cannot be numbers of repeats."""
        return self.weights is not None and bool(((self.weights <= 0) | np.isinf(self.weights)).any())

    def groups(self) -> Groups:
        return Groups.from_arrays(
            self.members,
            self.sizes,
            self.vertices,
            labels=self.labels,
            times=None if self.times is None else clock.parsed(self.times),
            repeats=None if self.weights is None or self.has_signs else np.nan_to_num(self.weights, nan=1),
            attributes=self.attributes,
            missing=self.missing,
        )

    @classmethod
    def of_edges(
        cls,
        pairs: np.ndarray,
        vertices: np.ndarray | None = None,
        attributes: pd.DataFrame | None = None,
        notes: Sequence[str] = (),
        times: np.ndarray | None = None,
        weights: np.ndarray | None = None,
    ) -> "Records":
        """Self-loops are dropped, and with them any undeclared vertex that is seen nowhere else."""
        loops = pairs[:, 0] == pairs[:, 1]
        dropped = {"self-loop": int(loops.sum())}
        if loops.any():
            looped, pairs = (
                np.unique(pairs[loops, 0]) if vertices is None else (),
                _rows(pairs, ~loops),
            )
            times, weights = (None if each is None else each[~loops] for each in (times, weights))
            dropped["vertex seen only in self-loops"] = (
                int(np.isin(looped, pairs, invert=True).sum()) if len(looped) else 0
            )
        return cls(
            pairs.ravel(),
            np.full(len(pairs), 2, np.int32),
            vertices,
            attributes,
            "edge",
            dropped,
            notes=notes,
            times=times,
            weights=weights,
        )

    @classmethod
    def of_matrix(cls, values: np.ndarray, labels: np.ndarray, notes: Sequence[str] = ()) -> "Records":
        """An edge wherever either cell has a tie. NaN is unobserved. Unless it is symmetric, the two weights add up."""
        is_tie, gaps = ties_and_gaps(cells := np.argwhere(values), values[values != 0], len(labels))
        ties = np.zeros(values.shape, bool)
        ties[tuple(cells[is_tie].T)] = True
        notes = [*notes, *[UNDIRECTED] * bool((ties != ties.T).any())]
        pairs = np.argwhere(np.triu(ties | ties.T))
        there, back = values[tuple(pairs.T)], values.T[tuple(pairs.T)]
        is_symmetric = not (abs(there - back) > 0).any()
        weights = np.fmax(there, back) if is_symmetric else np.nansum([there, back], axis=0)
        found = cls.of_edges(labels[pairs], labels, notes=notes, weights=weights)
        found.missing = labels[gaps]
        return found

    @classmethod
    def of_neighbours(cls, lists: Sequence[Sequence[str]], notes: Sequence[str] = ()) -> "Records":
        """From the text of each vertex, followed by those that it is joined to."""
        cells, sizes = (
            typed(np.array([*chain.from_iterable(lists)], object)),
            np.fromiter(map(len, lists), np.int64),
        )
        starts = np.cumsum(sizes) - sizes
        pairs = np.column_stack([np.repeat(cells[starts], sizes - 1), np.delete(cells, starts)])
        return cls.of_edges(pairs, cells[starts], notes=notes)

    @classmethod
    def of_groups(
        cls, groups: Sequence[Sequence[int]], vertices: np.ndarray, attributes: pd.DataFrame | None = None
    ) -> "Records":
        return cls(
            label_array([*chain.from_iterable(groups)]),
            np.fromiter(map(len, groups), np.int64),
            vertices,
            attributes,
        )

    @classmethod
    def of_memberships(
        cls, groups: np.ndarray, members: np.ndarray, times: Any = None, weights: Any = None, **rest: Any
    ) -> "Records":
        """A group has the time at which its last member joins, and a weight if all its members' agree."""
        codes = pd.factorize(groups)[0]
        order, sizes = np.argsort(codes, kind="stable"), np.bincount(codes)
        lasts = np.cumsum(sizes) - 1
        if times is not None:
            moments = clock.parsed(times)
            times = times[(order if moments.dtype == object else np.lexsort((moments, codes)))[lasts]]
        if weights is not None:
            shared = weights[order[lasts]]
            weights = shared if np.array_equal(shared[codes], weights, equal_nan=True) else None
        return cls(members[order], sizes, times=times, weights=weights, **rest)

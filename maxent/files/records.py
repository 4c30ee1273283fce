"""What a reader finds in a file, before closure."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from maxent.files.text import typed
from maxent.spaces.definition import MAX_VERTICES
from observables.complexes.complex import Complex
from observables.complexes.gaps import ties_and_gaps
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

    def closure(self, max_dim: int | None) -> Complex:
        c = Complex.from_groups(
            self.members, self.sizes, self.vertices, max_dim=max_dim, attributes=self.attributes
        )
        if self.labels is not None:
            return c.with_labels(label_array(self.labels[c.labels]))
        return c.with_missing(self.missing).skeleton(len(c.labels) if max_dim is None else max_dim)

    @classmethod
    def of_edges(
        cls,
        pairs: np.ndarray,
        vertices: np.ndarray | None = None,
        attributes: pd.DataFrame | None = None,
        notes: Sequence[str] = (),
    ) -> "Records":
        """Self-loops are dropped, and with them any undeclared vertex that is seen nowhere else."""
        loops = pairs[:, 0] == pairs[:, 1]
        dropped = {"self-loop": int(loops.sum())}
        if loops.any():
            looped, pairs = (
                np.unique(pairs[loops, 0]) if vertices is None else (),
                _rows(pairs, ~loops),
            )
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
        )

    @classmethod
    def of_matrix(cls, values: np.ndarray, labels: np.ndarray, notes: Sequence[str] = ()) -> "Records":
        """An edge wherever either cell has a tie. NaN is unobserved."""
        is_tie, gaps = ties_and_gaps(cells := np.argwhere(values), values[values != 0], len(labels))
        ties = np.zeros(values.shape, bool)
        ties[tuple(cells[is_tie].T)] = True
        notes = [*notes, *[UNDIRECTED] * bool((ties != ties.T).any())]
        found = cls.of_edges(labels[np.argwhere(np.triu(ties | ties.T))], labels, notes=notes)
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
    def of_memberships(cls, groups: np.ndarray, members: np.ndarray, **rest: object) -> "Records":
        codes = pd.factorize(groups)[0]
        return cls(members[np.argsort(codes, kind="stable")], np.bincount(codes), **rest)  # type: ignore[arg-type]

"""Counts by dimension."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from observables.errors import TooLargeError


class Counts(tuple[int, ...]):
    """Counts by dimension, listed up to the complex's own. Any higher dimension can be indexed too."""

    _count: Callable[[int], int]

    @classmethod
    def of(cls, count: Callable[[int], int], dim: int) -> Counts:
        counts = cls(map(count, range(max(dim, 0) + 1)))
        counts._count = count
        return counts

    def __reduce__(self) -> tuple[type, tuple[tuple[int, ...]]]:
        return tuple, (tuple(self),)

    def __getitem__(self, index: Any) -> Any:
        if not isinstance(index, slice) and index >= len(self):
            return self._count(index)
        return super().__getitem__(index)


class LazyCounts(Sequence[int]):
    """The same where there may be too many faces for all: each is counted when it is asked for."""

    def __init__(self, count: Callable[[int], int], dim: int, require: Callable[[int], Any]) -> None:
        """`require` refuses at once if the faces up to a dimension are too many."""
        self._count, self._dims, self._require = count, range(dim + 1), require

    def __len__(self) -> int:
        return len(self._dims)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return tuple(self._listed(self._dims[index]))
        return self._count(index if index >= 0 else self._dims[index])

    def __iter__(self) -> Iterator[int]:
        return self._listed(self._dims)

    def _listed(self, dims: range) -> Iterator[int]:
        self._require(max(dims, default=0))
        return map(self._count, dims)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, LazyCounts) and other._count == self._count:
            return True
        return (
            isinstance(other, tuple | LazyCounts) and len(self) == len(other) and tuple(self) == tuple(other)
        )

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __repr__(self) -> str:
        with suppress(TooLargeError):
            return repr(tuple(self))
        return f"({self[0]}, {self[1]}, …)"

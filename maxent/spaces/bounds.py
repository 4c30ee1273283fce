"""What every member of a space holds above the shared skeleton, and what else it may."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from observables.complexes.complex import Complex
from observables.complexes.filling import candidates, count_candidates
from observables.complexes.rows import no_rows
from observables.complexes.sets import joined, supported, without


@dataclass(frozen=True, eq=False)
class Bounds:
    """Rows on `n` vertices, by dimension. With none, which is false, any simplex whose boundary is present may be."""

    n: int
    forced: Mapping[int, np.ndarray] = field(default_factory=dict)
    listed: Mapping[int, np.ndarray] = field(default_factory=dict)
    """In these dimensions, the only other simplices that are allowed."""

    def __bool__(self) -> bool:
        return bool(self.forced or self.listed)

    def limits(self, dim: int) -> bool:
        return dim in self.forced or dim in self.listed

    def kept(self, dim: int) -> np.ndarray:
        return self.forced.get(dim, no_rows(dim))

    def free(self, rows: np.ndarray) -> np.ndarray:
        """Those of the rows that may come and go."""
        dim = rows.shape[1] - 1
        if dim in self.listed:
            return without(rows, without(rows, self.listed[dim], self.n), self.n)
        return without(rows, self.kept(dim), self.n)

    def choices(
        self, lower: np.ndarray, p: float = 1.0, rng: np.random.Generator | None = None
    ) -> np.ndarray:
        """The simplices that are free to be added on top of the rows `lower`, each with probability `p`."""
        if (dim := lower.shape[1]) not in self.listed:
            return self.free(candidates(lower, self.n, p, rng))
        rows = supported(self.listed[dim], lower, self.n)
        return rows if rng is None else rows[rng.random(len(rows)) < p]

    def count(self, lower: np.ndarray) -> int:
        """How many such simplices there are."""
        if (dim := lower.shape[1]) in self.listed:
            return len(self.choices(lower))
        return count_candidates(lower, self.n) - len(self.kept(dim))

    def with_kept(self, rows: np.ndarray) -> np.ndarray:
        return joined(rows, self.kept(rows.shape[1] - 1), self.n)

    def filled(self, lower: np.ndarray, p: float = 1.0, rng: np.random.Generator | None = None) -> np.ndarray:
        """The next dimension's rows: the forced ones, and the choices."""
        return self.with_kept(self.choices(lower, p, rng))

    def raised(self, layers: Sequence[np.ndarray]) -> list[np.ndarray]:
        """The layers with every forced simplex added."""
        higher = map(no_rows, range(len(layers), max(self.forced, default=0) + 1))
        return [*map(self.with_kept, (*layers, *higher))]

    def above(self, lower: np.ndarray, top: int) -> Bounds:
        """Given the skeleton that ends in the rows `lower`, up to dimension `top`."""
        dims = range(lower.shape[1], top + 1)
        forced, listed = (
            {d: rows for d, rows in own.items() if d in dims} for own in (self.forced, self.listed)
        )
        if dims.start in listed:
            listed[dims.start] = self.choices(lower)
        return Bounds(self.n, forced, listed)

    def numbered(self, positions: Callable[[np.ndarray], np.ndarray], n: int) -> Bounds:
        """Among `n` vertices, in the same order."""
        return Bounds(
            n, *({d: positions(rows) for d, rows in own.items()} for own in (self.forced, self.listed))
        )

    def objection(self, c: Complex) -> str | None:
        for dim, rows in self.forced.items():
            for simplex in c.named(without(rows, c.rows(dim), self.n)[:1]):
                return f"it lacks {simplex}, which every member has"
        for dim, rows in self.listed.items():
            for simplex in c.named(without(c.rows(dim), self.with_kept(rows), self.n)[:1]):
                return f"it has {simplex}, which no member has"
        return None

    @cached_property
    def key(self) -> Hashable:
        return tuple(tuple((d, own[d].tobytes()) for d in sorted(own)) for own in (self.forced, self.listed))

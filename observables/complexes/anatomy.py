"""The structure of one complex, each part derived once however many statistics read it."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from observables.complexes.complex import Complex
from observables.complexes.factors import s_star_factors, t_star_from
from observables.complexes.filling import face_positions
from observables.complexes.homology import from_boundaries


class Anatomy:
    """The methods named for a factor give its histogram.

    Draws that share a skeleton share its anatomy too: `base`, which holds up to dimension `shared`.
    """

    def __init__(self, c: Complex, base: Anatomy | None = None, shared: int = -1) -> None:
        self.c, self._base, self._shared = c, base, shared
        self._known: dict[Hashable, Any] = {}

    def _once(self, name: str, reads: int, find: Callable[[Anatomy], Any]) -> Any:
        own = self._base if self._base and reads <= self._shared else self
        if (name, reads) not in own._known:
            own._known[name, reads] = find(own)
        return own._known[name, reads]

    def _faces(self, dim: int) -> np.ndarray:
        if dim == 1:
            return self.c.rows(1)
        return self._once("faces", dim, lambda a: face_positions(a.c.rows(dim - 1), a.c.rows(dim), a.c.f(0)))

    def _s_star(self) -> np.ndarray:
        return self._once("each S*", 1, lambda a: s_star_factors(a.c))

    def cofaces(self, dim: int) -> np.ndarray:
        """Of the number of d-simplices on a (d−1)-simplex."""
        return self._once(
            "cofaces", dim, lambda a: np.bincount(np.bincount(a._faces(dim).ravel(), None, a.c.f(dim - 1)))
        )

    def s_star(self) -> np.ndarray:
        return self._once("S*", 1, lambda a: np.bincount(a._s_star()))

    def t_star(self) -> np.ndarray:
        return self._once("T*", 1, lambda a: np.bincount(t_star_from(a.c, a._s_star())))

    def facet_size(self) -> np.ndarray:
        return np.array([0, *(self.cofaces(dim + 1)[0] for dim in range(self.c.dim + 1))])

    def f(self, dim: int) -> int:
        return self.c.f(dim)

    def phi(self, dim: int) -> int:
        if dim == 2:
            return int(self.s_star() @ np.arange(len(self.s_star()))) // 3
        return self._once(f"phi({dim})", max(dim - 1, 0), lambda a: a.c.phi(dim))

    def betti(self) -> list[int]:
        if self.c.dim < 0:
            return []
        return from_boundaries(self.c.layers(), [self._faces(dim) for dim in range(1, self.c.dim + 1)])

"""Δ: complexes whose simplices appear independently, each given its boundary."""

from collections.abc import Hashable, Iterable, Sequence
from math import comb, log

import numpy as np
from scipy.special import entr

from maxent.layered import Layered, UniformLayer
from maxent.space import Space
from observables.errors import InputError
from observables.model import Model


class Delta(Layered):
    """Kahle's Δ(n; p_1, p_2, …): each d-simplex whose boundary is present appears with probability p_d."""

    def __init__(
        self, vertices: int | Iterable[Hashable], p: Sequence[float], attributes: object = None
    ) -> None:
        self.p = np.array(p, float)
        if self.p.ndim != 1 or not ((self.p >= 0) & (self.p <= 1)).all():
            raise InputError(f"p must list probabilities from 0 to 1; got {p!r}")
        space = Space(vertices, len(self.p), attributes=attributes)
        super().__init__(space, [UniformLayer(d, space.n, self.p[d - 1]) for d in space.free_dims])

    def _count(self, dim: int, boundary: bool) -> float:
        p = self.p[: dim - boundary]
        if dim >= self.space.n or len(p) < dim - boundary or not p.all():
            return 0.0
        logs = (comb(dim + 1, k + 1) * log(each) for k, each in enumerate(p, 1))
        return float(np.exp(log(comb(self.space.n, dim + 1)) + sum(logs)))

    def _mean(self, query: Model) -> np.ndarray:
        if not query.counts_only:
            return super()._mean(query)
        top = self.space.max_dim + 1
        return [
            self._count(d, boundary) for boundary in (False, True) for d in range(top + 1)
        ] @ query.count_matrix(top)

    @property
    def entropy(self) -> float:
        return float(sum(self._count(d, True) * (entr(p) + entr(1 - p)) for d, p in enumerate(self.p, 1)))

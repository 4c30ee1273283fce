"""The classic random complexes, each a Δ."""

from __future__ import annotations

import numpy as np

from maxent.api.faces import Delta
from maxent.ensembles.delta import Vertices, probabilities
from maxent.spaces.space import Space
from observables.errors import whole_number


def erdos_renyi(n: Vertices, p: float) -> Delta:
    """The random graph G(n, p)."""
    return Delta(n, [p])


def random_flag(n: Vertices, p: float, max_dim: int | None = None) -> Delta:
    """X(n, p): G(n, p) with every clique filled, up to `max_dim`."""
    space = Space(n, max_dim)
    chances = np.ones(space.max_dim)
    chances[:1] = probabilities([p])
    return Delta(space.base.labels, chances)


def linial_meshulam(n: Vertices, p: float, d: int = 1) -> Delta:
    """Y_d(n, p): the complete d-skeleton, with each (d+1)-simplex present with probability p."""
    return Delta(n, [1.0] * whole_number(d, "d") + [p])

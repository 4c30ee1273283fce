"""The weights of very many candidates, with all the terms' kernels run in one pass."""

import numpy as np
from scipy import sparse

from maxent.spaces.space import Space
from observables.chain.change import Change, tabulated
from observables.terms.statistics import Statistics


class Weigher:
    """`Statistics.weight_matrix` for the space's candidates, without a sum of sparse matrices for each term."""

    def __init__(self, space: Space, stats: Statistics) -> None:
        dim, self.stats = space.fixed_dim + 1, stats
        own = [(part, place) for part, place in stats.weights if part.dim == dim and not part.boundary]
        changes = [
            (part.change if part.constant is None else Change(None, [dim], scale=part.constant), place)
            for part, place in own
        ]
        self.changes = [(change, place) for change, place in changes if change]
        self.is_compiled = len(self.changes) == len(own)
        is_whole = space.n == len(stats.frame.labels)
        self.positions = None if is_whole else stats.frame.numbered(space.base, np.arange(space.n))

    def __call__(self, rows: np.ndarray) -> sparse.csr_array:
        rows = rows if self.positions is None else self.positions[rows]
        return (
            tabulated(self.changes, rows, self.stats.size)
            if self.is_compiled
            else self.stats.weight_matrix(rows)
        )

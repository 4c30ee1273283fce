"""Which pairs to propose as new edges: each about as often as the weights on edges favour it."""

import numpy as np
from scipy.special import expit

from maxent.engines.independent.kinds import Blocks, vertex_types
from observables.terms.statistics import Statistics

_MOST_TYPES = 1000


class Pairs:
    def __init__(self, stats: Statistics) -> None:
        types = vertex_types(stats, 1)
        if types is None or types.max() >= _MOST_TYPES:
            types = np.zeros(len(stats.frame.labels), int)
        self.types, self.blocks = types.astype(np.int32), Blocks.of(types)
        self.weights = stats.weight_matrix(self.blocks.examples)

    def pair_table(self, theta: np.ndarray | None) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The last four fields of `Proposals`. Every block has a ticket, so every pair can be drawn."""
        blocks, counts = self.blocks, np.diff(self.blocks.starts)
        pairs = blocks.pairs if len(blocks.pairs) else np.zeros((1, 2), int)
        tickets = np.ones(len(pairs), int)
        if len(pairs) > 1:
            shares = blocks.sizes * (1 if theta is None else expit(-(self.weights @ theta)) + 1e-300)
            tickets += (shares / shares.sum() * max(4 * len(pairs), 1000)).astype(int)
        first, second = pairs.T
        chance = np.zeros((len(counts), len(counts)))
        chance[first, second] = tickets / tickets.sum() / (counts[first] * counts[second])
        stretches = np.column_stack(
            [blocks.starts[first], counts[first], blocks.starts[second], counts[second]]
        )
        return (
            np.repeat(stretches.astype(np.int32), tickets, axis=0),
            blocks.members,
            self.types,
            chance + chance.T,
        )

"""Sums over all subcomplexes, or all supercomplexes, of every word in a listing at once."""

from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from maxent.spaces.definition import Definition
from maxent.spaces.layout import Layout, layout_of, mask_totals
from observables.compiled import kernel


class Zeta:
    """Zeta transforms on the members of a layout, ordered by inclusion."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self.words = layout, layout.words

    def __reduce__(self) -> tuple[Any, ...]:
        """The covers can fill a gigabyte. A worker builds its own, once."""
        return _zeta_on, (self.layout.space,)

    @cached_property
    def _covers(self) -> list[np.ndarray]:
        """For each bit, the positions of the pairs of words that differ in it alone."""
        needs, bits = self.layout.needs, [np.uint64(1 << bit) for bit in range(len(self.layout.needs))]
        cofaces = [
            np.uint64(sum(int(other) for other, need in zip(bits, needs, strict=True) if need & bit))
            for bit in bits
        ]
        return [_pairs(self.words, *each) for each in zip(bits, needs, cofaces, strict=True)]

    def below(self, values: np.ndarray, frozen: int = 0) -> np.ndarray:
        """In place: each word gets the total over its subcomplexes that keep its `frozen` bits."""
        for bit, (smaller, larger) in enumerate(self._covers):
            if not frozen >> bit & 1:
                _add(values, larger, smaller)
        return values

    def above(self, values: np.ndarray, frozen: int = 0) -> np.ndarray:
        """In place: each word gets the total over the words that hold it and add no `frozen` bit."""
        for bit, (smaller, larger) in reversed(list(enumerate(self._covers))):
            if not frozen >> bit & 1:
                _add(values, smaller, larger)
        return values

    def holding(self, values: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """The total over the words that hold each mask. It may overwrite `values`."""
        if masks.ndim == 1:  # for so few, a plain pass is quicker than a transform
            return mask_totals(self.words, values, np.zeros(len(values), np.uint8), masks)[0]
        return self.above(values)[self.positions(masks)]

    def positions(self, masks: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.words, masks)


zeta_of = lru_cache(maxsize=2)(Zeta)


def _zeta_on(space: Definition) -> Zeta:
    return zeta_of(layout_of(space))


@kernel
def _pairs(words: np.ndarray, bit: np.uint64, need: np.uint64, cofaces: np.uint64) -> np.ndarray:
    """Adding a bit keeps words in order, so the i-th that can gain it pairs with the i-th that can lose it."""
    pairs = np.empty((2, len(words) // 2 + 1), np.uint32)
    gaining = losing = 0
    for position, word in enumerate(words):
        pairs[0, gaining] = pairs[1, losing] = position
        gaining += word & (bit | need) == need
        losing += word & (bit | cofaces) == bit
    return pairs[:, :losing].copy()


@kernel
def _add(values: np.ndarray, targets: np.ndarray, sources: np.ndarray) -> None:
    for i in range(len(targets)):
        values[targets[i]] += values[sources[i]]

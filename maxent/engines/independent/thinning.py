"""Exact draws from a layer that is too large to list, at a cost that follows the size of the draw."""

from collections.abc import Callable, Sequence

import numpy as np

from maxent import work
from maxent.engines.independent.pieces import PIECE, Piece
from maxent.spaces.space import Space
from observables.complexes.rows import no_rows
from observables.complexes.sets import joined

_MOST_LIKELY = 2**20
_STEP = 1.25


class Thinning:
    """Candidates are proposed at one `rate`, and thinned to their own chance.

    The few whose chance is above the rate are listed, and get a second try that makes up the difference.
    """

    def __init__(
        self, space: Space, pieces: Sequence[Piece], chances: Callable[[np.ndarray], np.ndarray]
    ) -> None:
        self.space, self.chances = space, chances
        # Weighing a proposal costs some twenty times as much as a second try, and this rate is where they balance.
        self.rate = min(_MOST_LIKELY / 20 / max(space.capacity, 1), 1.0)
        rows, own = no_rows(space.fixed_dim + 1), np.zeros(0)
        for piece in work.tracked(pieces, len(pieces), "Preparing to draw"):
            kinds = piece()
            new = chances(kinds.examples)
            while (own > self.rate).sum() + kinds.sizes @ (new > self.rate) > self._room:
                self.rate = min(self.rate * _STEP, 1.0)
                rows, own = rows.compress(own > self.rate, axis=0), own[own > self.rate]
            if (new > self.rate).any():
                listed = kinds.draw(
                    1.0 * (new > self.rate), np.random.default_rng(0)
                )  # nothing is left to chance
                rows, own = np.concatenate([rows, listed]), np.concatenate([own, chances(listed)])
        self.likely, self.second_chances = rows, (own - self.rate) / (1 - self.rate)

    @property
    def _room(self) -> float:
        """The most candidates to list. Raising the rate saves no memory once the proposals outnumber them."""
        return max(_MOST_LIKELY, self.rate * self.space.capacity)

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        space = self.space
        proposed = space.bounds.choices(space.base.rows(space.fixed_dim), self.rate, rng)
        kept = np.empty(len(proposed), bool)
        for part in work.slices(len(proposed), PIECE):
            chances = self.chances(proposed[part])
            kept[part] = rng.random(len(chances)) * self.rate < chances
        again = rng.random(len(self.likely)) < self.second_chances
        return joined(proposed.compress(kept, axis=0), self.likely.compress(again, axis=0), space.n)

"""One θ to find: the spaces, the model on each, and the target."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from maxent.space import Space
from maxent.taper import Taper
from maxent.ties import Ties
from observables.complex import Complex
from observables.model import Model


@dataclass(frozen=True)
class Group:
    """A space, the model expanded on it, and the complexes observed in it, if any."""

    space: Space
    model: Model
    observed: Sequence[Complex] = ()

    @property
    def copies(self) -> int:
        return len(self.observed) or 1


@dataclass(frozen=True, eq=False)
class Problem:
    """The target is summed over every observed complex."""

    groups: Sequence[Group]
    target: np.ndarray
    taper: Taper | None = None

    @property
    def model(self) -> Model:
        return self.groups[0].model

    @property
    def settings(self) -> list[tuple[Space, Model]]:
        return [(group.space, group.model) for group in self.groups]

    def tied(self, ties: Ties | None) -> "Problem":
        if ties is None:
            return self
        groups = [replace(self.groups[0], model=ties.reduced)]
        return Problem(groups, ties.summed(self.target), self.taper and self.taper.tied(ties))

    def ties(self) -> Ties | None:
        first = self.groups[0]
        taus = [self.taper.tau] if self.taper else []
        return Ties.of(first.space, first.model, self.target, *taus) if len(self.groups) == 1 else None

    @property
    def copies(self) -> list[int]:
        return [group.copies for group in self.groups]

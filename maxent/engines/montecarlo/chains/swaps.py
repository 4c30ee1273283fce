"""Two vertices trade all their simplices. Where only degrees tell vertices apart, that changes nothing else.

Single moves take thousands of sweeps to replace one member of a dense cluster; a swap does it at once.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from maxent.models.taper import Taper
from observables.chain.mutable import MutableComplex
from observables.compiled import kernel, uniform
from observables.terms.statistics import Statistics

_REACH = 6
"""A swap joins classes up to this far apart in the order of their degrees."""


class Swaps:
    def __init__(self, classes: np.ndarray, place: slice) -> None:
        self.classes, self.place = classes, place
        self.members = np.argsort(classes, kind="stable")
        self.starts = np.r_[0, np.cumsum(np.bincount(classes))]

    @classmethod
    def of(cls, stats: Statistics) -> Swaps | None:
        labelled = [(statistic, place) for _, statistic, place in stats if not statistic.symmetric]
        if len(labelled) != 1 or not labelled[0][0].per_vertex:
            return None
        (statistic, place), *_ = labelled
        part, *_ = statistic.weights or [None]
        if (
            part is None
            or part.dim != 1
            or part.types is None
            or part.change is None
            or part.change.scale != 1
        ):
            return None
        return cls(part.types, place) if part.types.any() else None

    def under(
        self, theta: np.ndarray, taper: Taper
    ) -> Callable[[MutableComplex, np.ndarray, np.ndarray], None] | None:
        """A round of swaps, as a function of a chain's complex, statistics and random stream."""
        if taper.tau[self.place].any():
            return None
        tau, centre = (
            taper.degrees[self.members].T if len(taper.degrees) else np.zeros((2, len(self.members)))
        )
        order = np.lexsort([-theta[self.place], centre[self.starts[:-1]]])
        linear = np.repeat(theta[self.place], np.diff(self.starts)) - 2 * tau * centre
        return partial(self._round, order, linear, np.array(tau))

    def _round(
        self,
        order: np.ndarray,
        linear: np.ndarray,
        quadratic: np.ndarray,
        state: MutableComplex,
        x: np.ndarray,
        stream: np.ndarray,
    ) -> None:
        degrees = state.arrays["degree"]
        state.rename(_shuffled(degrees, self.members, self.starts, order, linear, quadratic, stream))
        x[self.place] = np.bincount(self.classes, degrees)


@kernel
def _shuffled(
    degrees: np.ndarray,
    members: np.ndarray,
    starts: np.ndarray,
    order: np.ndarray,
    linear: np.ndarray,
    quadratic: np.ndarray,
    stream: np.ndarray,
) -> np.ndarray:
    """Each vertex's new number, after Metropolis swaps. Degree k costs a member linear·k + quadratic·k²."""
    held = members.copy()  # the vertex whose simplices each of `members` now has
    for _ in range(min(len(members), 100 * len(order))):
        rank = int(uniform(stream) * (len(order) - 1))
        a, b = order[rank], order[rank + 1 + int(uniform(stream) * min(_REACH, len(order) - 1 - rank))]
        i = starts[a] + int(uniform(stream) * (starts[a + 1] - starts[a]))
        j = starts[b] + int(uniform(stream) * (starts[b + 1] - starts[b]))
        was, becomes = degrees[held[i]], degrees[held[j]]
        rise = (becomes - was) * (linear[i] - linear[j] + (quadratic[i] - quadratic[j]) * (becomes + was))
        if uniform(stream) * (1 + np.exp(rise)) < 1:
            held[i], held[j] = held[j], held[i]
    new = np.empty(len(members), np.int32)
    new[held] = members
    return new

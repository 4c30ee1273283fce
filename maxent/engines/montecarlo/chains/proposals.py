"""The kinds of move that a model allows, besides adding and removing simplices at random."""

from __future__ import annotations

from functools import cached_property

from maxent.engines.montecarlo.chains.dense import EdgesAndTriangles
from maxent.engines.montecarlo.chains.pairs import Pairs
from maxent.engines.montecarlo.chains.programme import Programme
from maxent.engines.montecarlo.chains.swaps import Swaps
from maxent.spaces.space import Space


class Proposals:
    def __init__(self, programme: Programme, space: Space) -> None:
        self.programme, self.space = programme, space

    @cached_property
    def pairs(self) -> Pairs:
        return Pairs(self.programme.stats)

    @cached_property
    def swaps(self) -> Swaps | None:
        return (
            Swaps.of(self.programme.stats) if self.space.symmetric and self.programme.dims[0] == 1 else None
        )

    @cached_property
    def dense_form(self) -> EdgesAndTriangles | None:
        return (
            EdgesAndTriangles.of(self.programme)
            if self.space.n == len(self.programme.stats.frame.labels) and not self.space.bounds
            else None
        )

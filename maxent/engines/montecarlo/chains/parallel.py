"""Several chains at once."""

from __future__ import annotations

import copy
from collections.abc import Callable
from functools import partial
from typing import TypeVar

import numpy as np

from maxent import work
from maxent.engines.montecarlo.chains.chain import Chain

T = TypeVar("T")
_WORTH_A_THREAD = 300_000  # moves
_MOVE_SECONDS = 5e-8


def each_chain(task: Callable[[int, Chain], T], chains: list[Chain], effort: float) -> list[T]:
    """task(index, chain) for each chain, in parallel if `effort` repays it. Chains that travelled are put back."""
    if effort < _WORTH_A_THREAD:
        return [task(*numbered) for numbered in enumerate(chains)]
    work.status()
    done = work.parallel(partial(_with_chain, task), [*enumerate(chains)], None, cost=effort * _MOVE_SECONDS)
    chains[:], results = zip(*done, strict=True)
    return list(results)


def _with_chain(task: Callable[[int, Chain], T], numbered: tuple[int, Chain]) -> tuple[Chain, T]:
    return numbered[1], task(*numbered)


def branched(chain: Chain, rng: np.random.Generator) -> Chain:
    """A copy that goes its own way."""
    shared = (getattr(chain, name, None) for name in ("programme", "form", "pairs", "swaps"))
    twin = copy.deepcopy(chain, {id(each): each for each in shared})
    twin.stream[:] = rng.bit_generator.random_raw(1)
    return twin

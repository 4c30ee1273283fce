"""A kernel for another kernel's changes, measured from other origins and in other units."""

from collections.abc import Sequence

import numpy as np

from observables.chain.change import Change
from observables.chain.mutable import MAX_DIM
from observables.chain.state import State, call, emit, numbers_at

_ENTRY = MAX_DIM + 3


def stepped(change: Change, steps: Sequence[tuple[int, float, np.ndarray]]) -> Change:
    """Each step is a component, its unit, and its origin for a proposal of each dimension."""
    known = [dim in change.dims for dim in range(MAX_DIM + 1)]
    data = np.concatenate([[len(steps)], known, *(np.r_[step] for step in steps)])
    return Change(_stepped, range(MAX_DIM + 1), data, inner=change)


def _stepped(c: State) -> float:
    own, first = c.data, MAX_DIM + 2
    end = first + _ENTRY * int(own[0])
    if own[c.size]:
        c.data = numbers_at(np.int64(own[end + 1]))
        emit(c, 0, call(np.int64(own[end]), c))
        c.data = own
    for entry in range(first, end, _ENTRY):
        emit(c, int(own[entry]), -own[entry + 1 + c.size])
        c.delta[c.offset + int(own[entry])] /= own[entry + 1]
    return 0.0

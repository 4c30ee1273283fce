"""Change statistics: what a term gains when the proposed simplex is added."""

from __future__ import annotations

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numba
import numpy as np
from scipy import sparse

from observables.chain.mutable import Workspace
from observables.chain.state import STATE, State, call, clear_changes, emit, numbers_at, state_at
from observables.compiled import inlined, kernel, stamped
from observables.errors import InputError

STEP = np.dtype(
    [(name, np.int64) for name in ("function", "data", "offset", "width", "least_shared")]
    + [("scale", np.float64)]
)
"""One call in a chain's programme. Without a function, the change is simply `scale`."""


@dataclass(frozen=True, eq=False)
class Change:
    """A kernel `function(c) -> float`, run for proposals of the dimensions `dims`.

    What it returns goes to the term's first component; it may `emit` to any. It reads `data` as `c.data`.
    """

    function: Callable[[State], float] | None
    dims: Container[int]
    data: np.ndarray = field(default_factory=lambda: np.zeros(1))
    scale: float = 1.0
    least_shared: int = 0
    """The change is 0, and the kernel is not run, for an edge that closes fewer triangles than this."""
    inner: Change | None = None
    """A weight that the kernel runs on larger simplices; its addresses follow `data`."""

    def step(self, place: slice, alive: list[Any]) -> tuple[int, int, int, int, int, float]:
        """The entry for a programme. What the addresses point to is added to `alive`."""
        data = np.ascontiguousarray(self.data, float)
        if self.inner is not None:
            data = np.r_[data, self.inner.step(place, alive)[:2]].astype(float)
        alive.append(data)
        scale = self.scale * (self.inner.scale if self.inner else 1)
        return (
            address_of(self.function),
            data.ctypes.data,
            place.start,
            place.stop - place.start,
            self.least_shared,
            scale,
        )

    def on_rows(self, rows: np.ndarray, components: int) -> sparse.csr_array:
        """For a kernel that reads only the proposal's vertices: its values on each of these rows."""
        return tabulated([(self, slice(0, components))], rows, components)


def tabulated(changes: Sequence[tuple[Change, slice]], rows: np.ndarray, components: int) -> sparse.csr_array:
    """The same for several such kernels in one pass, each with the components that it adds to."""
    workspace, alive = Workspace(components, rows.shape[1]), list[Any]()
    steps = np.array([change.step(place, alive) for change, place in changes], STEP)
    room = np.minimum(steps["width"], rows.shape[1]).sum()  # a weight has at most one entry per vertex
    found = _tabulate(workspace.address, steps, np.ascontiguousarray(rows, np.int32), len(rows) * int(room))
    return sparse.csr_array(found, (len(rows), components))


def address_of(function: Any) -> int:
    if function is None:
        return 0
    return function.address if hasattr(function, "address") else _compiled(function).address


@cache
def _compiled(function: Any) -> Any:
    plain, signature = getattr(function, "py_func", function), numba.float64(STATE)
    if str(plain.__module__).startswith("observables."):  # a user's helpers may change without numba noticing
        try:
            return numba.cfunc(signature, cache=True, error_model="numpy")(stamped(plain))
        except RuntimeError:  # numba found no folder it can write to
            pass
    try:
        return numba.cfunc(signature, error_model="numpy")(plain)
    except (numba.NumbaError, TypeError, KeyError) as error:  # KeyError: no such field of the state
        raise InputError(
            f"the change statistic {plain.__name__}(c) does not compile with numba: {error}"
        ) from None


@inlined
def run_steps(c: State, steps: Sequence[Any], start: int, stop: int) -> None:
    """Leave in `c.delta` the changes from these steps of a programme."""
    clear_changes(c)
    for index in range(start, stop):
        step = steps[index]
        if c.shared < step.least_shared:
            continue
        c.data, c.offset, c.width, c.scale = numbers_at(step.data), step.offset, step.width, step.scale
        emit(c, 0, call(step.function, c) if step.function else 1.0)


@kernel
def _tabulate(
    address: int, steps: np.ndarray, rows: np.ndarray, room: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    c = state_at(address)
    c.size, used = rows.shape[1], 0
    values, columns, starts = np.empty(room), np.empty(room, np.int32), np.zeros(len(rows) + 1, np.int32)
    for row in range(len(rows)):
        for i in range(c.size):
            c.simplex[i] = rows[row, i]
        run_steps(c, steps, 0, len(steps))
        for entry in range(c.entries):
            if c.delta[c.touched[entry]]:
                values[used], columns[used] = c.delta[c.touched[entry]], c.touched[entry]
                used += 1
        starts[row + 1] = used
    return values[:used], columns[:used], starts

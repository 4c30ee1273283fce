"""The arrays behind a chain's complex."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from observables.chain.editing import load, rename_neighbours
from observables.chain.state import HEADER, LANES, POINTERS
from observables.complexes.rows import VERTEX, unique_rows

MAX_DIM = 30  # one simplex there has more faces than memory holds
MAX_LINKED = 512
"""The most common neighbours whose adjacency matrix `links` can hold."""
_FEW_VERTICES, _HUB_DEGREE, _MOST_WORDS = 4096, 32, 1 << 20


class Workspace:
    """A state record with room for one proposal and its changes: all that a simplex's weight needs."""

    def __init__(self, components: int, size: int = 2 * MAX_DIM) -> None:
        self.header = np.zeros((), HEADER)
        self.arrays: dict[str, np.ndarray] = {}
        self.allocate(simplex=size, delta=components + 1, touched=components + 2, marked=components + 1)

    def allocate(self, **contents: Any) -> None:
        """Point fields at new arrays: given ones, or zeros of a given length."""
        for name, content in contents.items():
            kind = POINTERS[name]
            array = (
                np.zeros(content, kind) if np.ndim(content) == 0 else np.require(content, kind, ["C", "W"])
            )
            self.arrays[name], self.header[name] = array, array.ctypes.data

    @property
    def address(self) -> int:
        return self.header.ctypes.data

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A copy's arrays lie elsewhere, so its pointers are set again."""
        vars(self).update(state, header=state["header"].copy())
        self.allocate(**self.arrays)


class MutableComplex(Workspace):
    """A complex on `n` possible vertices, up to dimension `top`, with room to double, or to reach the counts `full`."""

    def __init__(
        self,
        n: int,
        layers: Sequence[np.ndarray],
        top: int,
        components: int,
        full: np.ndarray | None = None,
        most_degrees: np.ndarray | None = None,
    ) -> None:
        super().__init__(components)
        self.n, self.top = n, max(top, 1)
        counts = np.zeros(self.top + 1, np.int64)
        counts[: len(layers)] = [len(rows) for rows in layers]
        capacity = (2 * counts if full is None else full) + 64
        capacity[:2] = 0, min(capacity[1] + n, n * (n - 1) // 2 + 1)
        first = np.r_[0, np.cumsum(capacity)]
        corner_start = np.r_[0, np.cumsum(capacity * np.arange(1, self.top + 2))]
        degrees = np.bincount(layers[1].ravel() if counts[1] else [], minlength=n)
        spare = 0 if full is None else n if most_degrees is None else most_degrees
        room = np.minimum(2 * degrees + spare + 4, max(n, 4)).astype(int)
        slots, pool = 1 << int(3 * first[-1] * (top > 1)).bit_length(), 2 * room.sum() + 6 * n
        row, words = _bit_rows(degrees)
        self.allocate(count=self.top + 2, first=first, corner_start=corner_start, corners=corner_start[-1])
        self.allocate(order=np.arange(first[-1]), slot=np.arange(first[-1]), cofaces=first[-1])
        self.allocate(salt=salts(n), keys=slots, ids=np.full(slots, -1, np.int32), alive=n, degree=n, hints=n)
        self.allocate(start=np.cumsum(room) - room, room=room, neighbours=pool + LANES, edges=pool)
        self.allocate(row=row, bits=row.max(initial=0) + words, links=min(n, MAX_LINKED) * MAX_LINKED // 64)
        self.allocate(
            partners=capacity[1],
            place=2 * capacity[1],
            common=n + 1,
            sides=2 * n + 2,
            scratch=4 * n + MAX_DIM,
        )
        for name, value in {
            "n": n,
            "keyed": top > 1,
            "mask": slots - 1,
            "words": words,
            "pool_used": room.sum(),
            "pool_size": pool,
        }.items():
            self.header[name] = value
        for rows in layers:
            load(self.address, rows.astype(VERTEX).ravel(), rows.shape[1])

    @property
    def counts(self) -> np.ndarray:
        return self.arrays["count"][:-1]

    def rename(self, new: np.ndarray) -> None:
        """Give vertex v the number `new[v]`. Its salt goes with it, so every key stays as it is."""
        arrays = self.arrays
        rename_neighbours(self.address, new)
        arrays["corners"][:] = new[arrays["corners"]]
        for name in ("salt", "alive", "degree", "start", "room", "hints", "row"):
            arrays[name][new] = arrays[name].copy()

    def layers(self) -> list[np.ndarray]:
        """The simplices now, as sorted rows by dimension."""
        arrays = self.arrays
        layers = [np.flatnonzero(arrays["alive"]).astype(VERTEX)[:, None]]
        for dim in range(1, np.count_nonzero(self.counts)):
            first = arrays["first"][dim]
            corners = arrays["corners"][slice(*arrays["corner_start"][dim : dim + 2])].reshape(-1, dim + 1)
            layers.append(
                unique_rows(
                    np.sort(corners[arrays["order"][first : first + self.counts[dim]] - first]), self.n
                )
            )
        return layers


def _bit_rows(degrees: np.ndarray) -> tuple[np.ndarray, int]:
    """Where each vertex's row of bits starts, or -1; and a row's length, or 0 if there are none."""
    n, words = len(degrees), -(-len(degrees) // 64)
    chosen = np.flatnonzero(degrees >= _HUB_DEGREE * (n > _FEW_VERTICES))
    chosen = chosen[np.argsort(-degrees[chosen], kind="stable")[: _MOST_WORDS // max(words, 1)]]
    row = np.full(n, -1)
    row[chosen] = words * np.arange(len(chosen))
    return row, words * bool(len(chosen))


def salts(n: int) -> np.ndarray:
    """A fixed random word per vertex. Two simplices share a key with probability 2⁻⁶⁴."""
    return np.random.default_rng(0).bit_generator.random_raw(n)

"""The calls that give a model's changes, for a proposal of each dimension."""

import ctypes
from collections.abc import Iterator
from functools import cached_property, lru_cache
from math import comb
from typing import Any

import numpy as np

from maxent.spaces.bounds import Bounds
from observables.chain.change import STEP, Change
from observables.chain.completions import of_boundaries, of_cliques
from observables.chain.mutable import MAX_DIM, MutableComplex, salts
from observables.chain.state import State, emit, key_of
from observables.compiled import first_not_below
from observables.complexes.complex import Complex
from observables.complexes.rows import VERTEX, locate, no_rows, subsets, unique_rows
from observables.errors import TooLargeError
from observables.terms.statistics import Statistics
from observables.terms.term import Statistic, Term, Weights

MAX_TABULATED = 5_000_000
RECOMPUTING_WORK = 1500
"""One call of a plain function costs about as much as this many compiled proposals."""


class Programme:
    """`steps[starts[d] : starts[d + 1]]` serve proposals of dimension d, from `dims`.

    With `cliques_to`, the complex is a flag complex of that dimension, and only its graph is held.
    """

    def __init__(
        self, stats: Statistics, dims: range, cliques_to: int | None = None, bounds: Bounds | None = None
    ) -> None:
        self.stats, self.dims, self.cliques_to = stats, dims, cliques_to
        self.bounds = bounds or Bounds(len(stats.frame.labels))
        self.changes = [
            (change, place) for term, each, place in stats for change in self._changes(term, each)
        ]

    @cached_property
    def limits(self) -> tuple[np.ndarray, ...]:
        """The bounds, as the last five fields of `Rates`."""
        bounds, dims = self.bounds, range(max(self.dims.stop, 2))
        lists = [bounds.listed.get(dim, no_rows(dim)) for dim in dims]
        width, lengths = min(max(bounds.listed, default=0) + 1, len(dims)), np.array([*map(len, lists)])
        padded = [np.pad(rows, [(0, 0), (0, width - rows.shape[1])]) for rows in lists[:width]]
        return (
            np.array([len(bounds.kept(dim)) for dim in dims]),
            np.concatenate(padded).astype(VERTEX),
            np.cumsum(lengths) - lengths,
            np.where(np.isin(dims, [*bounds.listed]), lengths, -1),
            lists[1] @ np.array([bounds.n, 1]),
        )

    def _changes(self, term: Term, statistic: Statistic) -> Iterator[Change | tuple[Term, Statistic]]:
        """Compiled changes where the term offers them; else the term itself, to be recomputed."""
        sees_cliques = self.cliques_to is not None and (term.reads is None or term.reads > 1)
        if statistic.weights is not None:
            yield from filter(None, map(self._of_weights, statistic.weights))
        elif statistic.change is not None and not sees_cliques:
            yield statistic.change
        else:
            yield term, statistic

    def _of_weights(self, part: Weights) -> Change | None:
        top = self.dims[-1] if self.cliques_to is None else self.cliques_to
        if not self.dims[0] <= part.dim - part.boundary <= min(top, MAX_DIM):
            return None
        weight = (
            Change(None, [part.dim], scale=part.constant)
            if part.constant is not None
            else part.change or self._tabulated(part)
        )
        if self.cliques_to is not None and part.dim > 1:
            return of_cliques(part.dim + 1, weight)
        return of_boundaries(part.dim, weight) if part.boundary else weight

    def _tabulated(self, part: Weights) -> Change:
        """Any weights at all, looked up by the top 53 bits of a simplex's key."""
        n = len(self.stats.frame.labels)
        if part.support is None and comb(n, part.dim + 1) > MAX_TABULATED:
            raise TooLargeError(
                f"a chain tabulates a weight function on at most {MAX_TABULATED:,} simplices, and there are "
                f"{comb(n, part.dim + 1):,} of dimension {part.dim}; give the term a compiled change="
            )
        rows = subsets(n, part.dim + 1) if part.support is None else part.support
        entries = part.of(rows).tocoo()
        keys = (salts(n)[rows].sum(axis=1) >> np.uint64(11)).astype(float)[entries.row]
        order = np.argsort(keys)
        table = np.r_[len(keys), keys[order], np.inf, entries.col[order], entries.data[order]]
        return Change(_looked_up, [part.dim], table)

    def bound_to(self, state: MutableComplex, alive: list[Any]) -> tuple[np.ndarray, np.ndarray]:
        """The steps and their starts, for this process. `alive` gets what must outlive them."""
        steps: list[list[Any]] = [[] for _ in range(self.dims.stop)]
        for change, place in self.changes:
            if not isinstance(change, Change):
                alive.append(Recomputed(self, *change, state, place))
                change = Change(
                    alive[-1], range(self.dims.stop if change[0].reads is None else change[0].reads + 1)
                )
            step = change.step(place, alive)
            for dim in self.dims:
                steps[dim] += [step] if dim in change.dims else []
        return np.array(sum(steps, []), STEP), np.cumsum([0, *map(len, steps)])

    def complex(self, layers: list[np.ndarray], reads: int | None = None) -> Complex:
        """The complex that these rows stand for, at least as far as `reads`."""
        frame = self.stats.frame
        c = Complex.from_rows(frame.labels, layers, frame.attributes)
        top = self.cliques_to or 0
        return c.with_cliques(top if reads is None else min(top, reads))


def _looked_up(c: State) -> float:
    """The data is the number of entries; their keys, with an end mark; their components; and their weights."""
    key, count = float(key_of(c) >> np.uint64(11)), int(c.data[0])
    entry = first_not_below(c.data, 1, count + 1, key)
    while c.data[entry] == key:
        emit(c, int(c.data[entry + count + 1]), c.data[entry + 2 * count + 1])
        entry += 1
    return 0.0


class Recomputed:
    """A plain function behind the same door as a kernel: it is called with and without the proposal."""

    def __init__(
        self, programme: Programme, term: Term, statistic: Statistic, state: MutableComplex, place: slice
    ) -> None:
        self.state, self.place = state, place
        self.error: BaseException | None = None
        self._callback = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_void_p)(self)
        self.address = ctypes.cast(self._callback, ctypes.c_void_p).value

        def value(*layers: bytes) -> np.ndarray:
            rows = [np.frombuffer(each, VERTEX).reshape(-1, dim + 1) for dim, each in enumerate(layers)]
            return statistic.value(programme.complex(rows, term.reads))

        self._value = lru_cache(maxsize=max(10**6 // state.n**2, 8))(value)
        self._reads = MAX_DIM if term.reads is None else term.reads

    def __call__(self, _: State) -> float:
        try:
            self._emit()
        except BaseException as error:  # nothing can be raised through compiled code, so the chain is told
            self.error, self.state.header["halt"] = error, 1
        return 0.0

    def _emit(self) -> None:
        state, arrays = self.state, self.state.arrays
        row, layers = (
            np.sort(arrays["simplex"][None, : state.header["size"]]),
            state.layers()[: self._reads + 1],
        )
        dim, now = row.shape[1] - 1, [rows.tobytes() for rows in layers]
        own = layers[dim] if dim < len(layers) else row[:0]
        if state.header["present"]:
            toggled, sign = np.delete(own, locate(own, row, state.n), axis=0), -1
        else:
            toggled, sign = unique_rows(np.concatenate([own, row]), state.n), 1
        after = [*now[:dim], toggled.tobytes(), *now[dim + 1 :]]
        arrays["delta"][self.place] = sign * (self._value(*after) - self._value(*now))
        arrays["marked"][self.place] = 1
        touched = np.arange(self.place.start, self.place.stop)
        arrays["touched"][state.header["entries"] :][: len(touched)] = touched
        state.header["entries"] += len(touched)
        state.header["work"] += RECOMPUTING_WORK + sum(map(len, layers)) * 10

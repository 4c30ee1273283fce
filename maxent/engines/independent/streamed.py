"""Independent choices that are too many to hold. Each sum makes them again, a block at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial, reduce
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np

from maxent import work
from maxent.engines.independent.kinds import require_few
from maxent.engines.independent.logistic import Choices, Logistic, entries
from observables.compiled import kernel
from solvers.families.family import Family, Moments

if TYPE_CHECKING:
    from solvers.families.partition import LogZ

T = TypeVar("T")
Maker = Callable[[], Logistic]

_SKETCH_ROWS, _SKETCH_ROWS_PER_COMPONENT = 2**17, 500
_RUN = 16  # blocks that a thread takes at a time
_MOST_THREADS = 4  # each one holds a block, so more would cost memory
_MOST_SHARED = 1000  # and so would their covariances, with more components than this
_TIES = 256  # of each block, enough to sharpen a direction
_GOLDEN = (5**0.5 - 1) / 2


class _Survey(NamedTuple):
    """What does not depend on θ. One pass finds it all."""

    rows: int
    ends: np.ndarray
    strides: np.ndarray
    gram: np.ndarray
    samples: list[Logistic]

    def joined(self, other: _Survey) -> _Survey:
        strides = np.maximum(self.strides, other.strides)
        return _Survey(
            self.rows + other.rows,
            self.ends + other.ends,
            strides,
            self.gram + other.gram,
            self.samples + other.samples,
        )


class Streamed(Choices):
    """The sum of independent blocks, each with an offset of its own."""

    def __init__(self, makers: Sequence[Maker], size: int) -> None:
        self._makers, self.size = makers, size

    @property
    def makers(self) -> Sequence[Maker]:
        return self._makers

    def mapped(self, change: Callable[[Logistic], Logistic]) -> Streamed:
        makers = [partial(_changed, change, make) for make in self.makers]
        return Streamed(makers, change(Logistic.empty(np.zeros(self.size))).size)

    def shifted(self, by: np.ndarray) -> Streamed:
        return Streamed([*self.makers, partial(Logistic.empty, by)], self.size)

    def pooled(self, parts: Sequence[Family], copies: Sequence[float]) -> Family:
        alike = [part for part in parts if isinstance(part, Choices)]
        return stacked(alike, copies) if len(alike) == len(parts) else super().pooled(parts, copies)

    def merged(self, most: int) -> Logistic | None:
        """With equal rows as one, if that leaves no more than `most`."""
        found = Logistic.empty(np.zeros(self.size))
        for block in self.blocks():
            both = _joined([found, block])
            found = Logistic.merged(both.weights, both.trials, both.offset)
            if len(found.trials) > most:
                return None
        return found

    @property
    def log_z(self) -> LogZ:
        require_few(self._survey.rows, "kinds of candidate, which a ln Z in JAX must hold together")
        return _joined([*self.blocks()]).log_z

    def _runs(self, job: Callable[[Iterator[Logistic]], T]) -> Iterator[T]:
        """The job on each run of blocks, in threads. The runs, and so the sums, do not depend on how many there are."""
        runs = [Streamed(self.makers[each], self.size) for each in work.slices(len(self.makers), _RUN)]
        most = 1 if self.size > _MOST_SHARED else _MOST_THREADS
        with work.settings(n_jobs=min(work.n_jobs(), most)):
            return work.parallel(lambda run: job(run.blocks()), runs, "Summing over the candidates")

    def _total(self, of: Callable[[Logistic], np.ndarray]) -> np.ndarray:
        return reduce(np.add, self._runs(lambda blocks: reduce(np.add, map(of, blocks))))

    def log_z_and_mean(self, theta: np.ndarray) -> tuple[float, np.ndarray]:
        found = self._total(lambda block: np.hstack(block.log_z_and_mean(theta)))
        return float(found[0]), found[1:]

    def moments(self, theta: np.ndarray) -> Moments:
        def job(blocks: Iterator[Logistic]) -> Moments:
            log_z, mean, covariance = 0.0, np.zeros(self.size), np.zeros((self.size, self.size))
            for block in blocks:
                own_log_z, own_mean, variances = block.sums(theta)
                log_z, mean = log_z + own_log_z, mean + own_mean
                block.add_gram(variances, covariance)
            return Moments(np.array(log_z), mean, covariance)

        return reduce(lambda first, second: Moments(*map(np.add, first, second)), self._runs(job))

    def lowest(self, direction: np.ndarray) -> np.ndarray:
        return self._total(lambda block: block.lowest(direction))

    def restrict(self, direction: np.ndarray) -> Streamed:
        return self.mapped(lambda block: block.restrict(direction)) if direction.any() else self

    def sharpened(self, direction: np.ndarray, blur: np.ndarray) -> np.ndarray:
        ties = [block.near_ties(direction, blur, _TIES) for block in self.blocks()]
        return _joined(ties).sharpened(direction, blur)

    @cached_property
    def _survey(self) -> _Survey:
        share = max(_SKETCH_ROWS, _SKETCH_ROWS_PER_COMPONENT * self.size) / len(self.makers)

        def job(blocks: Iterator[Logistic]) -> _Survey:
            rows, ends, strides = 0, np.zeros((2, self.size)), np.zeros(self.size)
            gram, samples = np.zeros((self.size, self.size)), []
            for index, block in enumerate(blocks, 1):
                rows, ends = rows + len(block.trials), ends + block.bounds
                strides = np.maximum(strides, block.strides)
                block.add_gram(np.ones(len(block.trials)), gram)
                samples.append(_sample(block, share, index * _GOLDEN % 1))
            return _Survey(rows, ends, strides, gram, [_joined(samples)])

        return reduce(_Survey.joined, self._runs(job))

    @cached_property
    def spread(self) -> tuple[np.ndarray, np.ndarray]:
        return self._survey.ends.mean(axis=0), self._survey.gram

    @cached_property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        return self._survey.ends[0], self._survey.ends[1]

    @property
    def strides(self) -> np.ndarray:
        return self._survey.strides

    @cached_property
    def sketch(self) -> Logistic:
        return _joined(self._survey.samples)


def stacked(parts: Sequence[Choices], copies: Sequence[float]) -> Choices:
    """Independent draws from each part under one θ. They are held if all the parts are."""
    held = [part for part in parts if isinstance(part, Logistic)]
    if len(held) == len(parts):
        return Logistic.stacked(held, copies)
    makers = [
        partial(_changed, partial(Logistic.repeated, copies=times), make)
        for part, times in zip(parts, copies, strict=True)
        for make in part.makers
    ]
    return Streamed(makers, parts[0].size)


def _joined(blocks: Sequence[Logistic]) -> Logistic:
    return Logistic.stacked(blocks, [1] * len(blocks))


def _changed(change: Callable[[Logistic], Logistic], make: Maker) -> Logistic:
    return change(make())


def _sample(block: Logistic, count: float, phase: float) -> Logistic:
    """About `count` rows, weighted to stand for all. Half are shared out by component, so that a rare one is seen."""
    weights, (low, high) = block.weights, block.bounds
    used = high > low
    shares = np.divide(count / 2 / max(used.sum(), 1), high - low, out=np.zeros(block.size), where=used)
    even = count / 2 / max(block.trials.sum(), 1e-300)
    rows, trials = _systematic(*entries(weights), block.trials, shares, even, phase)
    return Logistic(weights[rows], trials, block.offset)


@kernel
def _systematic(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    trials: np.ndarray,
    shares: np.ndarray,
    even: float,
    phase: float,
) -> tuple[np.ndarray, np.ndarray]:
    """A row is taken whenever the running total of the chances passes a whole number."""
    rows, stands_for, count = np.empty(len(trials), np.int64), np.empty(len(trials)), 0
    for row in range(len(trials)):
        chance = even
        for i in range(starts[row], starts[row + 1]):
            chance += abs(values[i]) * shares[columns[i]]
        chance = min(chance * trials[row], 1.0)
        phase += chance
        if phase >= 1:
            rows[count], stands_for[count] = row, trials[row] / chance
            phase, count = phase - 1, count + 1
    return rows[:count].copy(), stands_for[:count].copy()

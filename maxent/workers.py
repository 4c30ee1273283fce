"""Where pieces of work run: on threads here, or on joblib's processes if that repays the journey.

The clock decides only where a piece runs. Each has its own seed, so no result depends on it.
"""

import pickle
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from math import ceil
from typing import Any, NamedTuple, TypeVar

import numpy as np

from maxent import parcels

T = TypeVar("T")

WORTH_PROCESSES = 2.0
"""Seconds of work. A new worker takes about as long to import the libraries."""
BYTES_PER_SECOND = 30e6
"""What may be sent for each second of work: some five times less than a local network carries."""
_MOST_BYTES = 2**30  # every worker holds a copy
_TASK_SECONDS = 0.2, 5.0
"""A shorter task is mostly scheduling; a longer one stalls the progress bar, and runs on after Ctrl-C."""
_FEW, _MANY = 4, 16
"""How many pieces there must be to spare one, and two, for timing."""


class Rehearsal(NamedTuple):
    """A piece whose result is thrown away, and its size as a share of a real one."""

    piece: Any
    share: float


def configured() -> int:
    """The n_jobs of `joblib.parallel_config`, or else every core."""
    from joblib.parallel import get_active_backend

    return get_active_backend(prefer=None, require=None)[1] or -1  # given a hint, joblib may answer 1


def _backend() -> Any:
    from joblib.parallel import get_active_backend

    return get_active_backend(prefer="threads")[0]


def are_processes() -> bool:
    return not getattr(_backend(), "uses_threads", False)


def available(n_jobs: int) -> int:
    """How many pieces may run at once. Dask answers with its whole cluster, whatever is asked."""
    if n_jobs < 0:
        return max(_backend().effective_n_jobs(-1) + 1 + n_jobs, 1)
    return 1 if n_jobs == 1 else min(_backend().effective_n_jobs(n_jobs), n_jobs)


def on_threads(function: Callable[[Any], T], pieces: Sequence[Any], count: int) -> Iterator[T]:
    from joblib import Parallel, cpu_count, delayed

    threads = min(count, cpu_count()) if are_processes() else count
    run = Parallel(threads, prefer="threads", require="sharedmem", return_as="generator")
    return run([delayed(function)(piece) for piece in pieces])


def on_processes(
    function: Callable[[Any], T],
    pieces: Sequence[Any],
    count: int,
    cost: float | Rehearsal | None,
    at_home: Callable[[Sequence[Any]], Iterator[T]],
) -> Iterator[T]:
    """The results in order, from `count` processes, or from `at_home` where that should be sooner."""
    if isinstance(cost, Rehearsal):
        function(cost.piece)  # the first call may compile
        seconds = _timed(function, cost.piece)[1] / cost.share
    elif cost is None:
        seconds, spared = 0.0, (len(pieces) >= _FEW) + (len(pieces) >= _MANY)
        for piece in pieces[:spared]:  # the first also builds what the rest will share
            result, seconds = _timed(function, piece)
            yield result
        pieces = pieces[spared:]
    else:
        seconds = cost
    parcel = _parcel(function, pieces, seconds * len(pieces))
    yield from at_home(pieces) if parcel is None else _sent(parcel, batches(pieces, count, seconds), count)


def _timed(function: Callable[[Any], T], piece: Any) -> tuple[T, float]:
    """The result, and the seconds that another process would save this one, which must still unpack it."""
    begun = time.perf_counter()
    result = function(piece)
    done = time.perf_counter()
    try:
        size = len(contents := parcels.packed(result))
        pickle.loads(contents)
    except Exception as error:  # a user's object may raise anything
        _warn(error)
        return result, 0.0
    return result, max(done - begun - (time.perf_counter() - done) - size / BYTES_PER_SECOND, 1e-9)


def _parcel(function: Any, pieces: Sequence[Any], seconds: float) -> parcels.Parcel | None:
    """The function, ready to send, unless so many seconds of work are too few for it and its pieces."""
    if seconds <= WORTH_PROCESSES:
        return None
    limit = min(seconds * BYTES_PER_SECOND, _MOST_BYTES)
    try:
        return parcels.parcel(function, limit - len(parcels.packed(pieces, limit)))
    except parcels.OverweightError:
        pass
    except Exception as error:
        _warn(error)
    return None


def _warn(error: Exception) -> None:
    warnings.warn(f"this work cannot be sent to other processes, so it runs here: {error}", stacklevel=2)


def batches(pieces: Sequence[T], count: int, seconds: float) -> Iterator[Sequence[T]]:
    """Runs of pieces that take `seconds` each. They shrink towards the end, so that `count` workers end together."""
    least, most = (ceil(each / seconds) for each in _TASK_SECONDS)
    start, least = 0, min(least, ceil(len(pieces) / count))
    while (left := len(pieces) - start) > 0:
        size = min(max(left // (2 * count), least), most)
        yield pieces[start : start + size]
        start += size


def _sent(parcel: parcels.Parcel, runs: Iterator[Sequence[Any]], count: int) -> Iterator[Any]:
    from joblib import Parallel, delayed

    # Holding tasks back until a worker is free keeps the load even, and is all that binds Dask to n_jobs.
    run = Parallel(
        count,
        batch_size=1,
        pre_dispatch=count,
        return_as="generator" if _backend().supports_return_generator else "list",
    )
    tasks = [delayed(_task)(*parcel, parcels.packed(some)) for some in runs]
    return chain.from_iterable(map(pickle.loads, run(tasks)))


def _task(label: str, contents: np.ndarray, pieces: bytes) -> bytes:
    return parcels.packed([*map(parcels.opened(label, contents), pickle.loads(pieces))])

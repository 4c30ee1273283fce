"""Long work in small pieces: in parallel, with a progress bar, and open to Ctrl-C between pieces."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from observables.errors import InputError, TooLargeError, yes_or_no

T = TypeVar("T")
Seed = int | np.random.Generator | None

MAX_BYTES = 8 * 2**30
"""The most memory that the draws of one call may take."""
_QUIET_SECONDS = 1.0


@dataclass(frozen=True)
class _Settings:
    n_jobs: int = -1
    progress: bool | None = None


_current = ContextVar("settings", default=_Settings())  # noqa: B039 (frozen)


@contextmanager
def settings(n_jobs: int | None = None, progress: bool | None = None, **unknown: Any) -> Iterator[None]:
    """Apply a public call's options to all the work under it. None keeps the caller's choice."""
    for name in unknown:
        raise InputError(f"there is no option {name}=; the options are n_jobs= and progress=")
    yes_or_no(progress, "progress")
    if n_jobs is not None and (not isinstance(n_jobs, int | np.integer) or n_jobs == 0):
        raise InputError(f"n_jobs must be a number of workers, or -1 for every core; got {n_jobs!r}")
    chosen: dict[str, Any] = {"n_jobs": n_jobs, "progress": progress}
    token = _current.set(replace(_current.get(), **{k: v for k, v in chosen.items() if v is not None}))
    try:
        yield
    finally:
        _current.reset(token)


def generator(seed: Seed) -> np.random.Generator:
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError):
        raise InputError(f"seed must be a whole number, 0 or more; got {seed!r}") from None


def fixed(seed: Seed) -> int:
    """The seed as a number that can be written down, drawn at random if there is none."""
    rng = generator(seed)
    return int(seed) if isinstance(seed, int | np.integer) else int(rng.integers(2**53))


def require_room(count: int, bytes_each: int) -> None:
    if count * bytes_each > MAX_BYTES:
        raise TooLargeError(
            f"{count:,} draws would pass the limit of {MAX_BYTES // 2**30} GiB of memory, at {bytes_each:,} bytes "
            "or more each. Ask for fewer at a time; simulate() keeps only the terms' values"
        )


def streams(rng: np.random.Generator, count: int) -> list[np.random.Generator]:
    """A generator for each of `count` replicates."""
    require_room(count, 1024)
    return rng.spawn(count)


def tracked(items: Iterable[T], total: int | None, description: str) -> Iterator[T]:
    """The items, with a bar on standard error once they have taken a second."""
    iterator, deadline, done = iter(items), time.monotonic() + _QUIET_SECONDS, 0
    wanted = _current.get().progress
    if wanted is None:
        wanted = sys.stderr.isatty() or "ipykernel" in sys.modules
    for done, item in enumerate(iterator, 1):
        yield item
        if wanted and done != total and time.monotonic() > deadline:
            break
    else:
        return
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True, force_jupyter=False)
    if not sys.stderr.isatty():  # a log or a notebook gets one line, not a bar redrawn many times
        console.print(f"{description} …")
        yield from iterator
        return
    with Progress(console=console, transient=True) as bar:
        yield from bar.track(iterator, total=total, completed=done, description=description)


def parallel(
    function: Callable[[Any], T], pieces: Sequence[Any], description: str, light: bool = False
) -> Iterator[T]:
    """function(piece) for each piece, in order, on the active joblib backend.

    That is threads by default, since kernels release the GIL. `light` work is mostly Python, which threads slow.
    """
    from joblib import Parallel, delayed
    from joblib.parallel import get_active_backend

    n_jobs = _current.get().n_jobs
    if (
        n_jobs == 1
        or len(pieces) < 2
        or (light and getattr(get_active_backend(prefer="threads")[0], "uses_threads", False))
    ):
        return tracked(map(function, pieces), len(pieces), description)
    run = Parallel(n_jobs, prefer="threads", return_as="generator")
    return tracked(run(delayed(_alone)(function, piece) for piece in pieces), len(pieces), description)


def _alone(function: Callable[[Any], T], piece: Any) -> T:
    with settings(n_jobs=1, progress=False):
        return function(piece)


def slices(length: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, length, size)]


def status(text: str) -> None:
    """Say what a long call is doing."""

"""Long work in small pieces: in parallel, with a progress bar, and open to Ctrl-C between pieces."""

import shutil
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Real
from typing import Any, TypeVar

import numpy as np

from maxent import workers
from observables.errors import InputError, TooLargeError, require, yes_or_no

T = TypeVar("T")
Seed = int | np.random.Generator | None

MAX_BYTES = 8 * 2**30
"""The most memory that the draws of one call may take."""
_QUIET_SECONDS = 1.0
_STATUS_QUIET_SECONDS = 3.0
"""Most fits by chains end sooner, and need no commentary."""
_REDRAW_SECONDS, _LOG_SECONDS = 0.1, 10.0
"""The least time between two showings of the status: in a terminal, and where each one stays."""


class _Line:
    """What one public call is doing, on standard error."""

    def __init__(self) -> None:
        self.begun = time.monotonic()
        self.due = self.begun + _STATUS_QUIET_SECONDS
        self.text, self.width = "Running chains", 0
        self.share: float | None = None
        self.covered = False
        """Whether a bar has the terminal."""

    def show(self, heading: str) -> None:
        if (now := time.monotonic()) < self.due or self.covered:
            return
        spent = "" if self.share is None else f", {min(self.share, 1):.0%} of the work allowed"
        text, end = f"{heading}{self.text} ({now - self.begun:.0f} s{spent})", "\n"
        if sys.stderr.isatty():  # a line that wraps cannot be drawn over
            text = text[: shutil.get_terminal_size().columns - 1]
            text, end, self.width = "\r" + text.ljust(self.width), "", len(text)
        self.due = now + (max(_LOG_SECONDS, (now - self.begun) / 4) if end else _REDRAW_SECONDS)
        print(text, end=end, file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self.width:
            print("\r" + " " * self.width, end="\r", file=sys.stderr, flush=True)
        self.width = 0


@dataclass(frozen=True)
class _Settings:
    options: Mapping[str, Any] = field(default_factory=dict)
    line: _Line | None = None
    heading: str = ""


_current = ContextVar("settings", default=_Settings())  # noqa: B039 (frozen)


@contextmanager
def _changed(**changes: Any) -> Iterator[None]:
    token = _current.set(replace(_current.get(), **changes))
    try:
        yield
    finally:
        _current.reset(token)


@contextmanager
def settings(
    n_jobs: int | None = None, progress: bool | None = None, effort: float | None = None, **unknown: Any
) -> Iterator[None]:
    """Apply a public call's options to all the work under it. None keeps the caller's choice."""
    for name in unknown:
        raise InputError(
            f"there is no option {name}=; besides its own arguments, this call takes n_jobs=, progress= and effort="
        )
    yes_or_no(progress, "progress")
    if n_jobs is not None and (not isinstance(n_jobs, int | np.integer) or n_jobs == 0):
        raise InputError(f"n_jobs must be a number of workers, or -1 for every core; got {n_jobs!r}")
    require(
        effort is None or (isinstance(effort, Real) and not isinstance(effort, bool) and 0 < effort < np.inf),
        "effort must be a number above 0, which multiplies the work allowed",
        effort,
    )
    given = {"n_jobs": n_jobs, "progress": progress, "effort": effort}
    line = _current.get().line or _Line()
    try:
        with _changed(options=options() | {k: v for k, v in given.items() if v is not None}, line=line):
            yield
    finally:
        if _current.get().line is None:
            line.clear()


def options() -> dict[str, Any]:
    """Those that the callers have chosen, for work that is put off until later."""
    return dict(_current.get().options)


def effort() -> float:
    """What the work allowed is multiplied by."""
    return float(options().get("effort", 1))


def _shows_progress() -> bool:
    wanted = options().get("progress")
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    return sys.stderr.isatty() or in_notebook if wanted is None else bool(wanted)


def status(text: str | None = None, *, share: float | None = None) -> None:
    """Say what the call is doing, or what share of its work it has spent. What is not given stays as it was.

    Nothing shows in the first seconds. Then a terminal has one line, redrawn, and a log gets one now and then.
    """
    current = _current.get()
    if (line := current.line) and _shows_progress():
        line.text, line.share = text or line.text, line.share if share is None else share
        line.show(current.heading)


def heading(text: str) -> AbstractContextManager[None]:
    """Open each status within this block with the text."""
    return _changed(heading=f"{text}: ")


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


def tracked(items: Iterable[T], total: int | None, description: str | None) -> Iterator[T]:
    """The items, with a bar on standard error once they have taken a second, if they have a description."""
    iterator, deadline, done = iter(items), time.monotonic() + _QUIET_SECONDS, 0
    wanted, line = description and _shows_progress(), _current.get().line or _Line()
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
    line.clear()
    covered, line.covered = line.covered, True
    try:
        with Progress(console=console, transient=True) as bar:
            yield from bar.track(iterator, total=total, completed=done, description=str(description))
    finally:
        line.covered = covered


def n_jobs() -> int:
    """How many pieces may run at once: the call's choice, or else joblib's, or else every core."""
    return workers.available(options().get("n_jobs") or workers.configured())


def parallel(
    function: Callable[[Any], T],
    pieces: Sequence[Any],
    description: str | None,
    light: bool = False,
    cost: float | workers.Rehearsal | None = None,
) -> Iterator[T]:
    """function(piece) for each piece, in order, on the active joblib backend.

    That is threads by default, since kernels release the GIL. `light` work is mostly Python, which threads slow.
    Processes get only work that repays them. They judge by `cost`: a piece's seconds, roughly, or a rehearsal to
    time. Without it, the first pieces are timed.
    """
    count, alone = n_jobs() if len(pieces) > 1 else 1, partial(_alone, function, effort())

    def at_home(some: Sequence[Any]) -> Iterator[T]:
        return map(function, some) if light or count == 1 else workers.on_threads(alone, some, count)

    if count > 1 and workers.are_processes():
        return tracked(workers.on_processes(alone, pieces, count, cost, at_home), len(pieces), description)
    return tracked(at_home(pieces), len(pieces), description)


def _alone(function: Callable[[Any], T], effort: float, piece: Any) -> T:
    """A worker inherits no settings."""
    with settings(n_jobs=1, progress=False, effort=effort):
        return function(piece)


def slices(length: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, length, size)]

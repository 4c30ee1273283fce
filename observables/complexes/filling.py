"""From one dimension to the next: a simplex's boundary, and the simplices whose whole boundary is present."""

import numpy as np

from observables.compiled import first_not_below, inlined, kernel, random_stream, uniform
from observables.complexes.closure import MAX_ENTRIES
from observables.complexes.rows import VERTEX, no_rows
from observables.errors import TooLargeError

_NO_STREAM = np.zeros(1, np.uint64)


def count_candidates(lower: np.ndarray, n: int) -> int:
    """How many simplices have their boundary among the rows `lower`."""
    if lower.shape[1] == 1:
        return len(lower) * (len(lower) - 1) // 2
    return int(_fill(lower, n, 1.0, _NO_STREAM, no_rows(lower.shape[1])))


def candidates(
    lower: np.ndarray, n: int, p: float = 1.0, rng: np.random.Generator | None = None
) -> np.ndarray:
    """Those simplices as rows, each kept with probability `p`; the ones not kept are never visited."""
    width = lower.shape[1] + 1
    if p == 0 or not len(lower):
        return no_rows(width - 1)
    stream = _NO_STREAM if rng is None else random_stream(rng)
    room = 4 * len(lower) if width > 2 else int(1.02 * p * count_candidates(lower, n))
    while room * width <= MAX_ENTRIES * 4:
        found = np.empty((room + 512, width), VERTEX)
        room = _fill(lower, n, float(p), stream.copy(), found, MAX_ENTRIES // width)
        if room * width > MAX_ENTRIES:
            break
        if room <= len(found):
            return found[:room].copy() if 2 * room < len(found) else found[:room]
    raise TooLargeError(
        f"the simplices of dimension {width - 1} pass the limit of {MAX_ENTRIES:,} vertex entries; "
        "use fewer vertices, a lower dimension or lower probabilities"
    )


def candidates_from(lower: np.ndarray, n: int, start: int, stop: int, room: int) -> np.ndarray:
    """Those that begin with one of the rows lower[start:stop], which are known to be at most `room`."""
    found = np.empty((room, lower.shape[1] + 1), VERTEX)
    return found[: _fill(lower, n, 1.0, _NO_STREAM.copy(), found, room, start, stop)]


def face_positions(lower: np.ndarray, rows: np.ndarray, n: int) -> np.ndarray:
    """For each row, where the simplices of its boundary stand in `lower`, or -1; in lexicographic order."""
    return _faces(lower.astype(VERTEX, order="C"), rows.astype(VERTEX, order="C"), n)


@kernel
def _faces(lower: np.ndarray, rows: np.ndarray, n: int) -> np.ndarray:
    starts, found, last = row_starts(lower, n), np.empty(rows.shape, np.int64), rows.shape[1] - 1
    for row in range(len(rows)):
        for omitted in range(last + 1):
            low, high = _beginning_with(lower, starts, rows, row, omitted)
            found[row, last - omitted] = low if low < high else -1
    return found


@kernel
def row_starts(rows: np.ndarray, n: int) -> np.ndarray:
    """Where the rows that begin with each vertex start."""
    starts = np.zeros(n + 1, np.int64)
    for row in range(len(rows)):
        starts[rows[row, 0] + 1] += 1
    return np.cumsum(starts)


@inlined
def _beginning_with(
    rows: np.ndarray, starts: np.ndarray, queries: np.ndarray, query: int, omitted: int
) -> tuple[int, int]:
    """The range of rows that begin with queries[query] less its `omitted`-th vertex."""
    first = queries[query, 1 if omitted == 0 else 0]
    low, high = starts[first], starts[first + 1]
    for column in range(1, queries.shape[1] - 1):
        vertex = queries[query, column + (column >= omitted)]
        low = first_not_below(rows[:, column], low, high, vertex)
        if column == rows.shape[1] - 1:  # rows are distinct, so at most one is left
            return low, low + (low < high and rows[low, column] == vertex)
        high = first_not_below(rows[:, column], low, high, vertex + 1)
    return low, high


@inlined
def _ends_in(rows: np.ndarray, low: int, high: int, vertex: int) -> bool:
    last = rows.shape[1] - 1
    position = first_not_below(rows[:, last], low, high, vertex)
    return position < high and rows[position, last] == vertex


@inlined
def _gap(log_miss: float, stream: np.ndarray) -> int:
    """How many trials fail before the next success."""
    return 0 if log_miss == -np.inf else int(min(np.log(1.0 - uniform(stream)) / log_miss, 2.0**62))


@kernel
def _fill(
    rows: np.ndarray,
    n: int,
    p: float,
    stream: np.ndarray,
    found: np.ndarray,
    limit: int = 2**62,
    start: int = 0,
    stop: int = 2**62,
) -> int:
    """Write as many as fit into `found`, and return how many there are, stopping past `limit`.

    A candidate is a row plus a later vertex. That vertex ends both a sibling of the row (same
    vertices but the last) and a child (same but the first). Searching the shorter list keeps hubs cheap.
    """
    last, starts = rows.shape[1] - 1, row_starts(rows, n)
    family_of = np.zeros(n, np.int32)  # for a vertex, the end of the last run of siblings it closed
    log_miss = np.log1p(-p)
    gap, count, family_end = _gap(log_miss, stream), 0, start
    for row in range(start, min(stop, len(rows))):
        if row == family_end:
            family_end = _beginning_with(rows, starts, rows, row, last)[1] if last else len(rows)
            for sibling in range(row, family_end):
                family_of[rows[sibling, last]] = family_end
        if row + 1 == family_end:
            continue
        low, high = _beginning_with(rows, starts, rows, row, 0) if last else (row + 1, family_end)
        by_child = high - low <= 8 * (family_end - row)
        position, end = (low + gap, high) if by_child else (row + 1 + gap, family_end)
        while position < end:
            vertex = rows[position, last]
            position += 1 + _gap(log_miss, stream)
            closed = family_of[vertex] == family_end if by_child else _ends_in(rows, low, high, vertex)
            if not closed:
                continue
            for omitted in range(1, last):
                other_low, other_high = _beginning_with(rows, starts, rows, row, omitted)
                closed = closed and _ends_in(rows, other_low, other_high, vertex)
            if closed and count < len(found):
                for column in range(last + 1):
                    found[count, column] = rows[row, column]
                found[count, last + 1] = vertex
            count += closed
        gap = position - end
        if count > limit:
            break
    return count

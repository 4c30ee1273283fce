"""The closure of a list of groups: every group with all of its faces."""

from collections import defaultdict
from itertools import count
from math import comb

import numpy as np

from observables.complexes.labels import number
from observables.complexes.rows import VERTEX, faces, locate, unique_rows
from observables.errors import TooLargeError

MAX_ENTRIES = 200_000_000
"""The most vertex entries that a complex may hold; a d-simplex has d + 1."""

Groups = dict[int, np.ndarray]


def closure(groups: Groups, n: int, top: int) -> list[np.ndarray]:
    """Rows for each dimension from 0 up, as far as simplices of `top` vertices."""
    if entries(groups, top) > MAX_ENTRIES:
        groups = _without_listed_faces(groups, n)
        refuse_past_limit(groups, top)
    layers: list[np.ndarray] = []
    for dim in reversed(range(top)):
        layers.append(layer_of(groups, dim, n, layers[-1] if layers else None))
    return layers[::-1]


def layer_of(groups: Groups, dim: int, n: int, above: np.ndarray | None = None) -> np.ndarray:
    """The faces of one dimension; `above` are those of the next, if they are at hand."""
    if not dim:
        return np.arange(n, dtype=VERTEX)[:, None]
    size, sources = dim + 1, [rows for width, rows in groups.items() if width > dim]
    direct = sum(len(rows) * comb(rows.shape[1], size) for rows in sources)
    if above is not None and above.size < direct:  # groups overlap: the layer above is the shorter way
        sources = [above, *(rows for rows in sources if rows.shape[1] == size)]
    elif direct * size > MAX_ENTRIES:
        raise _too_large(groups, f"the faces of dimension {dim}")
    if len(sources) == 1 and sources[0].shape[1] == size:
        return sources[0]
    return unique_rows(np.concatenate([faces(rows, size) for rows in sources]), n)


def distinct_groups(labels: np.ndarray, sizes: np.ndarray) -> int:
    """How many different sets of vertices these groups are."""
    vertices, members = number(labels)
    starts = (np.cumsum(sizes) - sizes)[sizes > 0]
    lowest, highest = (each.reduceat(members, starts) for each in (np.minimum, np.maximum))
    return len(np.unique(lowest[lowest == highest])) + sum(
        map(len, by_size(members, sizes, len(vertices)).values())
    )


def by_size(members: np.ndarray, sizes: np.ndarray, n: int) -> Groups:
    """Distinct groups of two or more, by size. A vertex repeated in a group counts once."""
    pending: dict[int, list[np.ndarray]] = defaultdict(list)
    members = members.astype(VERTEX, copy=False)
    uniform = len(sizes) and sizes.min() == sizes.max()
    present = np.unique(sizes[:1] if uniform else sizes).tolist()
    if len(present) == 1 and present[0]:
        pending[present[0]].append(members.reshape(-1, present[0]))
    else:
        starts = np.cumsum(sizes) - sizes
        for size in present:
            pending[size].append(members[starts[sizes == size, None] + np.arange(size)])
    groups = {}
    while (size := max(pending, default=0)) > 1:
        rows = _sorted_within(blocks[0] if len(blocks := pending.pop(size)) == 1 else np.concatenate(blocks))
        repeats = rows[:, 1:] == rows[:, :-1]
        if repeats.any():
            spoilt = repeats.any(axis=1)
            keep = np.insert(~repeats[spoilt], 0, True, axis=1)
            widths = keep.sum(axis=1)
            for width in np.unique(widths).tolist():
                pending[width].append(rows[spoilt][keep & (widths == width)[:, None]].reshape(-1, width))
            rows = rows[~spoilt]
        if len(rows):
            groups[size] = unique_rows(rows, n)
    return groups


def _sorted_within(rows: np.ndarray) -> np.ndarray:
    if rows.shape[1] == 2:  # several times faster than sorting millions of pairs
        ordered = np.empty_like(rows)
        np.minimum(rows[:, 0], rows[:, 1], out=ordered[:, 0])
        np.maximum(rows[:, 0], rows[:, 1], out=ordered[:, 1])
        return ordered
    return np.sort(rows, axis=1)


def entries(groups: Groups, top: int) -> int:
    """Vertex entries in the closure if no two groups overlap, counted only as far as the limit."""
    total = 0
    for size in range(2, top + 1):
        total += size * sum(len(rows) * comb(width, size) for width, rows in groups.items())
        if total > MAX_ENTRIES:
            break
    return total


def _without_listed_faces(groups: Groups, n: int) -> Groups:
    """Drop groups that bound another, so that listing all faces costs no more than the facets."""
    kept = dict(groups)
    for size, rows in groups.items():
        above = groups.get(size + 1)
        if above is not None and above.size * size <= MAX_ENTRIES // 20:
            kept[size] = rows[locate(unique_rows(faces(above, size), n), rows, n) < 0]
    return kept


def refuse_past_limit(groups: Groups, top: int) -> None:
    if entries(groups, top) > MAX_ENTRIES:
        raise _too_large(groups, "the faces")


def _too_large(groups: Groups, what: str) -> TooLargeError:
    fits = next(size for size in count(1) if entries(groups, size + 1) > MAX_ENTRIES)
    return TooLargeError(
        f"{what} of these groups (the largest has {max(groups)} vertices) pass the limit of {MAX_ENTRIES:,} vertex "
        f"entries. Keep the low dimensions only, with max_dim={min(fits - 1, 2)} (--max-dim) or "
        f"c.skeleton({min(fits - 1, 2)}); at most {fits - 1} fits"
    )

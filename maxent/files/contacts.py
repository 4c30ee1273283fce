"""Timestamped contacts as groups: each maximal clique at one time, or within one window."""

from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd

from observables.complexes import times as clock
from observables.complexes.complex import Complex
from observables.complexes.groups import Groups
from observables.complexes.rows import faces, locate
from observables.errors import TooLargeError

MAX_CLIQUES = 1_000_000


def cliques(contacts: Groups, window: Any, max_dim: int | None) -> Groups:
    """Each has the time at which its window starts. With `max_dim`, only their closure up to there is right."""
    times = contacts.times
    if window is not None or times is None:
        times = clock.windows(clock.ordered(times, "window="), window)[1]
    clock.refuse_mixed(times)
    slots, moments = pd.factorize(times)
    # One graph holds every moment, with a vertex for each person at each time.
    n = max(len(contacts.labels), 1)
    visits = np.repeat(slots, contacts.sizes) * n + contacts.positions
    graph = Complex.from_groups(visits, contacts.sizes, max_dim=0 if max_dim == 0 else 1)
    members, sizes = _maximal(graph, max_dim)
    found = Groups.from_arrays(members, sizes, labels=graph.labels)
    repeats = None
    if (contacts.repeats != 1).any():
        repeats = _weakest(found, Groups.from_arrays(visits, contacts.sizes, repeats=contacts.repeats))
    slots = graph.labels[members[np.cumsum(sizes) - sizes]] // n
    order = np.argsort(slots, kind="stable")
    members = members[np.argsort(np.repeat(slots, sizes), kind="stable")]
    return contacts.with_records(
        graph.labels[members] % n,
        sizes[order],
        moments[slots[order]],
        None if repeats is None else repeats[order],
    )


def _maximal(graph: Complex, max_dim: int | None) -> tuple[np.ndarray, np.ndarray]:
    graph = graph.filled(2) if graph.dim > 0 and (max_dim is None or max_dim > 1) else graph
    blocks = [graph.facet_rows(0), graph.facet_rows(1)]
    if max_dim == 2:
        blocks.append(graph.rows(2))
    members, sizes = [rows.ravel() for rows in blocks], [np.full(len(rows), rows.shape[1]) for rows in blocks]
    if max_dim != 2 and graph.dim == 2:
        larger = _maximal_cliques(faces(graph.rows(2), 2))
        members.append(np.fromiter(chain.from_iterable(larger), np.int32))
        sizes.append(np.array([len(each) for each in larger]))
    return np.concatenate(members), np.concatenate(sizes)


def _maximal_cliques(edges: np.ndarray) -> list[list[int]]:
    import networkx as nx

    found = list(islice(nx.find_cliques(nx.Graph(Complex(edges).simplices(1))), MAX_CLIQUES + 1))
    if len(found) > MAX_CLIQUES:
        raise TooLargeError(
            f"the contacts form over {MAX_CLIQUES:,} cliques; use a shorter window, or max_dim=2"
        )
    return found


def _weakest(found: Groups, contacts: Groups) -> np.ndarray:
    """Where contacts are counted, a clique repeats as often as its rarest pair."""
    pairs, inside = contacts.occurrences(1), found.occurrences(1)
    counts = pairs.totals(contacts.repeats)[locate(pairs.rows, inside.rows, len(found.labels))]
    repeats = np.where(found.sizes > 1, counts.max(initial=1), 1)
    np.minimum.at(repeats, inside.records, counts[inside.places])
    return repeats

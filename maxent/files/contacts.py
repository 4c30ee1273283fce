"""Timestamped contacts as groups: each maximal clique at one time, or within one window."""

from itertools import chain, islice
from numbers import Real

import numpy as np
import pandas as pd

from maxent.files.records import Records
from observables.complexes.complex import Complex
from observables.complexes.labels import number
from observables.complexes.rows import faces
from observables.errors import InputError, TooLargeError

MAX_CLIQUES = 1_000_000


def contact_groups(
    times: np.ndarray, pairs: np.ndarray, window: float | None, max_dim: int | None
) -> Records:
    slots = pd.factorize(_moments(times) if window is None else _windows(_moments(times), window))[0]
    contacts = Records.of_edges(pairs)
    slots = slots[pairs[:, 0] != pairs[:, 1]]
    labels, positions = number(contacts.members)
    # One graph holds every moment, with a vertex for each person at each time.
    graph = Complex(
        slots[:, None] * len(labels) + positions.reshape(-1, 2), max_dim=max_dim if max_dim == 0 else None
    )
    graph = graph.filled(2) if max_dim is None or max_dim > 1 else graph
    blocks = [graph.facet_rows(0), graph.facet_rows(1)]
    if max_dim == 2:
        blocks.append(graph.rows(2))
    members, sizes = [rows.ravel() for rows in blocks], [np.full(len(rows), rows.shape[1]) for rows in blocks]
    if max_dim != 2 and graph.dim == 2:
        cliques = _maximal_cliques(faces(graph.rows(2), 2))
        members.append(np.fromiter(chain.from_iterable(cliques), np.int32))
        sizes.append(np.array([len(each) for each in cliques]))
    people = labels[graph.labels[np.concatenate(members)] % max(len(labels), 1)]
    return Records(people, np.concatenate(sizes), dropped=contacts.dropped)


def _maximal_cliques(edges: np.ndarray) -> list[list[int]]:
    import networkx as nx

    cliques = list(islice(nx.find_cliques(nx.Graph(Complex(edges).simplices(1))), MAX_CLIQUES + 1))
    if len(cliques) > MAX_CLIQUES:
        raise TooLargeError(
            f"the contacts form over {MAX_CLIQUES:,} cliques; use a shorter window, or max_dim=2"
        )
    return cliques


def _moments(times: np.ndarray) -> np.ndarray:
    """Times as numbers, if any is one; else as they are."""
    numbers = pd.to_numeric(pd.Series(times), errors="coerce").to_numpy()
    known = np.isfinite(numbers.astype(float))
    if known.any() and not known.all():
        raise InputError(f"the time {times[~known][0]!r} is not a number, as the others are")
    return numbers if known.all() else times


def _windows(times: np.ndarray, window: float) -> np.ndarray:
    """Consecutive windows, counted from the earliest time. Dates are measured in seconds."""
    if not isinstance(window, Real) or not 0 < window < np.inf:
        raise InputError(f"window must be a positive length of time; got {window!r}")
    moments = pd.Series(times)
    if times.dtype == object:
        dates = pd.to_datetime(pd.Series(times), format="ISO8601", errors="coerce", utc=True)
        moments = (dates - dates.min()).dt.total_seconds()
    if moments.isna().any():
        raise InputError(
            f"window= needs times that are numbers or ISO dates (2024-01-31 09:30); got {times[moments.isna()][0]!r}"
        )
    return np.floor(((moments - moments.min()) / window).round(9)).to_numpy()

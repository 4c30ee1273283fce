"""The records of a delimited file whose layout is settled."""

import re
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from maxent.files import lookalikes, ties
from maxent.files.delimited import DELIMITERS, MISSING, SPREADSHEET_ERROR
from maxent.files.layout import Layout
from maxent.files.records import Records
from maxent.files.text import numbered, typed, unescaped
from observables.complexes.labels import label_array, number
from observables.errors import InputError

_JOINED_NUMBERS = re.compile(r"-?\d+([\s,;|]+-?[\d.]+)+")


def records(layout: Layout) -> dict[Hashable, Records]:
    """The records of each complex, by its value in the `by` column; without one, under None."""
    keys = None if layout.by is None else typed(_filled(layout, layout.by))
    labels, found = (_groups if layout.format == "groups" else _ties)(layout, keys)
    return {key: replace(each, labels=labels) for key, each in found.items()}


def _groups(layout: Layout, keys: np.ndarray | None) -> tuple[np.ndarray, dict[Hashable, Records]]:
    cells, sizes = layout.cells.groups(layout.columns)
    if layout.header and layout.is_unnamed:  # R pads short rows with NA
        kept = cells != ("NA" if cells.dtype == object else b"NA")
        cells, sizes = (
            cells[kept],
            np.bincount(np.repeat(range(len(sizes)), sizes)[kept], minlength=len(sizes)),
        )
    labels, members = _vertices(layout, cells)
    owners = _positions(None if keys is None else np.repeat(keys, sizes))
    is_counted = layout.options.in_full and layout.columns is not None
    times, weights = _times(layout), ties.weights(layout) if is_counted else None
    return labels, {
        key: Records(
            members[owners.get(key, [])], sizes[rows], times=_at(times, rows), weights=_at(weights, rows)
        )
        for key, rows in _positions(keys).items()
    }


def _ties(layout: Layout, keys: np.ndarray | None) -> tuple[np.ndarray, dict[Hashable, Records]]:
    columns, origin = [_filled(layout, i) for i in layout.columns or ()], slice(None)
    if layout.options.split:
        names = (
            pd.Series(typed(columns[1]))
            .astype(str)
            .str.split(layout.options.split, regex=False)
            .explode()
            .str.strip()
        )
        origin = names.index[names != ""].to_numpy()
        columns = [columns[0][origin], names[names != ""].to_numpy(object)]
    ends = columns[1:] if layout.format == "members" else columns[-2:]
    labels, members = _vertices(layout, *ends)
    members = members.reshape(-1, len(ends))
    is_tie, noun, weights = ties.of_rows(layout, members, len(labels))
    owners = typed(columns[0]) if layout.format == "members" else None
    by_row = [
        owners,
        members,
        _at(_times(layout), origin),
        _at(weights if layout.options.in_full else None, origin),
    ]
    found = {}
    for key, rows in _positions(None if keys is None else keys[origin]).items():
        own = [_at(each, rows) for each in by_row]
        if is_tie is None:
            found[key] = _records(layout, *own)
            continue
        kept = is_tie[origin][rows]
        found[key] = each = _records(layout, *(_at(each, kept) for each in own))
        each.vertices, each.dropped = (
            np.sort(pd.unique(members[rows].ravel())),  # numpy's own takes ten times as long
            {"self-loop": each.dropped.get("self-loop", 0), noun: int((~kept).sum())},
        )
    return labels, found


def _records(layout: Layout, owners: Any, members: Any, times: Any, weights: Any) -> Records:
    if layout.format == "members":
        return Records.of_memberships(owners, members[:, 0], times=times, weights=weights)
    found = Records.of_edges(members, times=times, weights=weights)
    return replace(found, unit="group", are_contacts=True) if layout.format == "contacts" else found


def _times(layout: Layout) -> np.ndarray | None:
    if layout.time is None or not (layout.options.in_full or layout.format == "contacts"):
        return None
    return typed(layout.cells.column(layout.time))


def _at(values: np.ndarray | None, rows: Any) -> np.ndarray | None:
    return None if values is None else values[rows]


def _filled(layout: Layout, index: int) -> np.ndarray:
    column = layout.cells.column(index)
    if layout.cells.columns is None and (column == "").any():
        name = repr(layout.header[index]) if layout.header and index < len(layout.header) else index
        raise InputError(f"line {layout.line_of((column == '').argmax())} has nothing in column {name}")
    return column


def _vertices(layout: Layout, *columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct labels, and each cell's position among them."""
    if layout.ours:
        return number(label_array(map(unescaped, columns[0])))
    labels, positions = numbered(*columns)
    if labels.dtype == object and isinstance(labels[0], str) and not layout.options.delimiter:
        _refuse_false_labels(layout, labels)
        if not layout.options.split:
            lookalikes.refuse_several_names(
                labels,
                _is_one_row_per_group(
                    layout,
                ),
            )
    return labels, positions


def _is_one_row_per_group(layout: Layout) -> bool:
    groups = (
        [row.cells[layout.columns[0]] for row in layout.rows]
        if layout.format == "members" and layout.columns
        else []
    )
    return len(set(groups)) == len(groups) > 0


def _refuse_false_labels(layout: Layout, labels: np.ndarray) -> None:
    start, end = np.searchsorted(labels, ["#", ":"])
    joined = (
        f"looks like several labels, but a file has one delimiter, here {DELIMITERS[layout.file.delimiter]}"
    )
    faults = [
        (label, "is a spreadsheet's error")
        for label in labels[start:end]
        if re.fullmatch(SPREADSHEET_ERROR, label)
    ]
    faults += [
        (label, joined)
        for label in labels[start:end]
        if _JOINED_NUMBERS.fullmatch(label) and f'"{label}"' not in layout.file.text
    ]
    padding = [row.cells[-1] for row in layout.rows if len(row.cells) > 2 and row.cells[-1] in MISSING]
    if (
        layout.format == "groups"
        and len(padding) > (not layout.header)
        and not set(MISSING).isdisjoint(labels)
        and (layout.header or all(map(str.isdecimal, set(labels) - set(MISSING))))
    ):
        faults.append((padding[0], "looks like padding for short rows; leave such cells empty"))
    if faults:
        raise InputError(
            f"{faults[0][0]!r} {faults[0][1]}. If it is a label, say so by passing delimiter= (--delimiter)"
        )


def _positions(keys: np.ndarray | None) -> dict:
    if keys is None:
        return {None: slice(None)}
    found = pd.Series(keys).groupby(keys, sort=True).indices
    return dict(zip(label_array(found).tolist(), found.values(), strict=True))

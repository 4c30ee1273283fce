"""Adjacency matrices and incidence tables in delimited text, with or without names."""

import re
from collections.abc import Iterator
from math import copysign
from typing import NamedTuple

import numpy as np
import pandas as pd

from maxent.files import headers
from maxent.files.delimited import MISSING, NUMBER
from maxent.files.records import Records
from maxent.files.source import Source
from maxent.files.text import typed
from observables.complexes.conversion import is_adjacency
from observables.complexes.gaps import completed
from observables.errors import InputError

_WORDS: dict[str, float] = {"": 0, "false": 0, "no": 0, "true": 1, "yes": 1, "x": 1}
_UNKNOWN = {*MISSING, "-", "."}
_DASH = copysign(np.nan, -1)  # the sign tells it from NA, as it may mean 0
_DASHES = {"-": _DASH, ".": _DASH}
_TITLES = 6


class _Square(NamedTuple):
    values: np.ndarray
    names: list[str] | None
    is_evident: bool


def _values(rows: list[list[str]], width: int) -> np.ndarray | None:
    """Short rows end in zeros, and unknown cells are NaN. None if a cell is neither."""
    if not rows or max(map(len, rows)) > width:
        return None
    codes, cells = pd.factorize(np.array([row + [""] * (width - len(row)) for row in rows], object).ravel())
    values = [
        float(cell.replace(",", "."))
        if NUMBER.fullmatch(cell)
        else (_WORDS | _DASHES).get(cell.casefold(), np.nan)
        for cell in cells
    ]
    if any(np.isnan(value) and cell not in _UNKNOWN for cell, value in zip(cells, values, strict=True)):
        return None
    return np.array(values, float)[codes].reshape(len(rows), width)


def _squares(source: Source) -> Iterator[_Square]:
    """Each way in which the rows, below any titles, make a square."""
    sample = source.table.sample
    if len(sample) > max(len(row.cells) for row in sample) + _TITLES + 1:
        return
    rows = [row.cells for row in source.table.rows()]
    for start, first in enumerate(rows[:_TITLES]):
        if source.options.header is not False:
            yield from _with_header(first, rows[start + 1 :])
        if not source.options.header:
            yield from _without_header(rows[start:])
        is_wordy = source.table.delimiter == " " and len(rows[-1]) - len(first) not in (0, 1)
        is_title = (len(first) == 1 or is_wordy) and not NUMBER.fullmatch(first[-1])
        if not is_title and set(first) != {str(len(rows) - start - 1)}:
            return


def _with_header(header: list[str], rows: list[list[str]]) -> Iterator[_Square]:
    n, names = len(rows), [row[0] for row in rows]
    if n == 0 or len(header) not in (n, n + 1) or len(set(columns := header[-n:])) < n:
        return
    if set(columns) != set(names) and columns == [
        re.sub(r"^(?=\d)", "X", re.sub(r"\W", ".", each)) for each in names
    ]:
        columns = names  # as R rewrites them
    is_full = all(len(row) == n + 1 for row in rows)
    if len(set(names)) == n and (values := _values([row[1:] for row in rows], n)) is not None:
        if set(columns) == set(names):
            values, has_corner = values[:, [columns.index(name) for name in names]], len(header) > n
            is_marked = is_full or (has_corner and not NUMBER.fullmatch(header[0]))
            if (cells := _values([names], n)) is not None and np.isnan(cells).any():
                is_marked = False  # numbers beside NA are a row of the matrix
            has_words = not all(map(NUMBER.fullmatch, names)) and any(values.ravel() >= 0)
            is_tiny = n < 3 and has_corner and not values.diagonal().any() and not header[0]
            yield _Square(values, names, is_marked and (has_words or is_tiny or is_adjacency(values)))
        elif columns == [f"V{i + 1}" for i in range(n)] and is_full:
            yield _Square(values, names, _is_loopless(values))
    if len(header) == n and (values := _values(rows, n)) is not None:
        yield _Square(values, header, _is_filled(rows, n) and _is_loopless(values))


def _without_header(rows: list[list[str]]) -> Iterator[_Square]:
    n, names = len(rows), [row[0] for row in rows]
    if (values := _values(rows, n)) is not None and _is_filled(rows, n):
        yield _Square(values, None, _is_loopless(values))
    rest = [row[1:] for row in rows]
    if len(set(names)) == n and (values := _values(rest, n)) is not None and _is_filled(rest, n):
        yield _Square(values, names, _is_loopless(values))


def _is_filled(rows: list[list[str]], width: int) -> bool:
    """Rows may be short only where blanks stand for zeros."""
    return all(len(row) == width for row in rows) or any("" in row for row in rows)


def _is_loopless(values: np.ndarray) -> bool:
    """Without names on both sides, a diagonal in an asymmetric table suggests vertices by groups."""
    known = np.nan_to_num(values)
    return is_adjacency(known) and (not known.diagonal().any() or bool((known == known.T).all()))


def is_square(source: Source) -> bool:
    return any(each.is_evident for each in _squares(source))


def read_adjacency(source: Source) -> Records:
    square = max(_squares(source), key=lambda each: each.is_evident, default=None)
    if square is None:
        raise InputError(
            "it is not a square table of numbers with the same names on both sides. For vertices by groups, pass "
            'format="incidence" (--format incidence)'
        )
    values, labels = square.values, _labels(square.names, len(square.values))
    _refuse_totals(*(square.names or [])[-1:])
    values = completed(values)
    if (dashed := (np.isnan(values) & np.signbit(values)).any(axis=1)).any():
        raise InputError(
            f"the row of {labels[dashed][0]} has a dash or a dot; write 0 for no tie, or NA for a missing value"
        )
    return Records.of_matrix(values, labels)


def read_incidence(source: Source) -> Records:
    rows = [row.cells for row in source.table.rows()]
    top = next(
        (i for i, row in enumerate(rows[:_TITLES]) if len(row) > 1 or _values([row], 1) is not None), 0
    )
    first, rows, has_header = rows[top], rows[top:], source.options.header
    if has_header is None:
        is_counting = len(first) > 2 and len(set(first)) == len(first) and all(map(str.isdecimal, first[1:]))
        is_binary = all(cell in ("", "0", "1") for row in rows[1:] for cell in row[1:])
        has_header = _values([first[1:]], len(first)) is None or (is_counting and is_binary)
    rows = rows[has_header:]
    names, width = [row[0] for row in rows], max(map(len, rows), default=0)
    is_headed = has_header and (not first[0] or bool(headers.role(first[0])) or len(first) < width)
    is_distinct = len(set(names)) == len(names) > 2
    is_named = is_headed or is_distinct or _values([names], len(names)) is None
    if (values := _values([row[is_named:] for row in rows], width - is_named)) is None:
        raise InputError("an incidence table has a row per vertex, with a number or a blank for each group")
    labels = _labels(names if is_named else None, len(rows))
    _refuse_totals(names[-1], first[-1])
    members, groups = _known(values, labels).nonzero()
    return Records.of_memberships(groups, labels[members], vertices=labels)


def _refuse_totals(*last_names: str) -> None:
    if any(headers.is_total(each) or each == "All" for each in last_names):
        raise InputError("its last row or column holds totals; remove it")


def _labels(names: list[str] | None, count: int) -> np.ndarray:
    if names is None:
        return np.arange(1, count + 1)
    if "" in names or len(set(names)) < count:
        raise InputError("two of its rows have the same name, or one has none")
    return typed(np.array(names, object))


def _known(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    if (unknown := np.isnan(values).any(axis=1)).any():
        raise InputError(
            f"the row of {labels[unknown][0]} has a missing value; write 0 or nothing for no tie"
        )
    return values

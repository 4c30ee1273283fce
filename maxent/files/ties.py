"""Which rows of a table are ties: a weight of 0 is none, and in KONECT's files −1 takes one away."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from maxent.files.delimited import MISSING, Cells, Row
from maxent.files.layout import Layout
from maxent.files.text import numbered
from observables.errors import InputError

_WORDS = {"false": 0, "no": 0, "true": 1, "yes": 1}


class Ties(NamedTuple):
    is_tie: np.ndarray | None = None
    """For each row, or None if all are."""
    noun: str = ""
    """What the others are called."""
    weights: np.ndarray | None = None


def of_rows(layout: Layout, members: np.ndarray, count: int) -> Ties:
    """`members` has each row's vertices, of which there are `count` in all."""
    is_all_pairs = (
        layout.format == "edges"
        and count > 2
        and len(members)
        in (count * (count - 1) // 2, count * (count + 1) // 2, count * (count - 1), count**2)
    )
    if (found := weights(layout)) is None:
        if not layout.options.columns:
            refuse_unnamed_ties(layout.cells, layout.rows, _unexplained(layout), is_all_pairs)
        return Ties()
    if np.isnan(found).any() and (is_all_pairs or layout.options.weight is not None):
        line = layout.line_of(int(np.isnan(found).argmax()))
        raise InputError(f"line {line} has no number for its weight, so it may be no tie; write one, or 0")
    if re.match(r"%\s*(a?sym|bip)\b(?!.*(signed|\s(multi)?weighted))", layout.banner) and (found == -1).any():
        times = numbers(layout.cells.column(3)) if layout.width > 3 else None
        pairs = numbered(layout.cells.column(0), layout.cells.column(1))[1].reshape(-1, 2)
        return Ties(surviving(pairs, found, times, not re.match(r"%\s*sym", layout.banner)), "superseded row")
    return Ties(found != 0 if (found == 0).any() else None, "zero weight", found)


def weights(layout: Layout) -> np.ndarray | None:
    if layout.is_annotated:
        return annotated_weights([row.cells for row in layout.file.rows(layout.rows[0])])
    if layout.weight is None or layout.weight in (layout.columns or ()):
        return None
    found = numbers(column := layout.cells.column(layout.weight))
    if layout.options.counted and not np.isnan(found).all():
        _refuse_doubtful(layout, column, found)
    return found


def _refuse_doubtful(layout: Layout, column: np.ndarray, found: np.ndarray) -> None:
    """Text among the repeats; or 1,200 where the only fractions look like thousands."""
    rows = np.flatnonzero(np.isnan(found) | (np.floor(found) != found))
    cells = pd.Series(column[rows].astype(np.dtypes.StringDType()).astype(object), rows, object).str.strip()
    is_text, mark = np.isnan(found[rows]), "[.,]" if layout.file.delimiter == ";" else ","
    doubtful = cells[is_text & ~cells.isin(MISSING)]
    if (
        doubtful.empty
        and len(rows) < len(found)
        and cells[~is_text].str.fullmatch(rf"[1-9]\d{{0,2}}{mark}\d{{3}}").all()
    ):
        doubtful = cells[~is_text]
    for row, cell in doubtful.head(1).items():
        raise InputError(
            f"line {layout.line_of(row)} has {cell!r} for its number of repeats; write a plain number, "
            "with no mark between thousands"
        )


def _unexplained(layout: Layout) -> dict[int, str]:
    """The columns that have no known use, each with the name by which a message calls it."""
    names = layout.header or []
    return {
        i: f'"{names[i]}"' if i < len(names) and not layout.is_unnamed else str(i)
        for i in layout.free
        if i not in (layout.columns or ()) and not layout.roles.get(i) and names[i : i + 1] != [""]
    }


def numbers(column: np.ndarray) -> np.ndarray:
    """NaN for a cell that is no number."""
    if column.dtype == "S8":
        codes, distinct = pd.factorize(column.view(np.uint64))
        distinct = distinct.view("S8")
    else:
        codes, distinct = pd.factorize(column.astype(object))
    text = pd.Series(distinct.astype(np.dtypes.StringDType()).astype(object)).str.strip().str.casefold()
    values = pd.to_numeric(text.str.replace(",", "."), errors="coerce").astype(float)
    return values.fillna(text.map(_WORDS).astype(float)).to_numpy()[codes]


def annotated_weights(rows: Sequence[list[str]]) -> np.ndarray:
    """From networkx's column of dictionaries."""
    found = (re.search(r"'weight': ?([^\s,}]+)", " ".join(row[2:])) for row in rows)
    return numbers(np.array([each[1] if each else "1" for each in found], object))


def surviving(pairs: np.ndarray, changes: np.ndarray, times: np.ndarray | None, directed: bool) -> np.ndarray:
    """The rows that add an edge which is never again removed."""
    order = np.arange(len(pairs)) if times is None else np.argsort(times, kind="stable")
    is_last = ~pd.DataFrame((pairs if directed else np.sort(pairs))[order]).duplicated(keep="last").to_numpy()
    kept = np.zeros(len(pairs), bool)
    kept[order[is_last]] = True
    return kept & (changes > 0)


def refuse_unnamed_ties(
    cells: Cells, sample: Sequence[Row], unknown: dict[int, str], is_all_pairs: bool
) -> None:
    """A column of 0 and 1 may say which rows are ties; so may any zeros or gaps, where every pair has a row."""
    for index, name in unknown.items():
        seen = numbers(
            np.array([row.cells[index] if index < len(row.cells) else "" for row in sample], object)
        )
        if not (is_all_pairs or np.isin(seen[~np.isnan(seen)], (0, 1)).all()) or np.isnan(seen).all():
            continue
        values = numbers(cells.column(index))
        known = values[~np.isnan(values)]
        if (known == 0).any() and known.any() and (is_all_pairs or np.isin(known, (0, 1)).all()):
            raise InputError(
                f"the column {name} may say which rows are ties. If 0 means no tie, pass weight={name} "
                f"(--weight {name}); to keep every row, name the vertices' columns with columns= (--columns)"
            )

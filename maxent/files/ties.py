"""Which rows of a table are ties: a weight of 0 is none, and in KONECT's files −1 takes one away."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from maxent.files.delimited import Cells, Row
from observables.errors import InputError

WEIGHTS = r"(edge|tie|link)?(weights?|strength|value|count|freq|frequency)|w|tie"
_WORDS = {"false": 0, "no": 0, "true": 1, "yes": 1}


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

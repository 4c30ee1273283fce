"""Tables of vertex attributes, joined to the data by label."""

import unicodedata
from collections.abc import Hashable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from maxent.files import headers
from maxent.files.delimited import MISSING, NUMBER
from maxent.files.source import Options, Source
from maxent.files.text import PLAIN_INTEGER
from observables.complexes.labels import label_array, label_index
from observables.errors import InputError


def attribute_tables(
    source: Any,
    names: Sequence[str] | None,
    options: Options,
    vertices: np.ndarray,
    keys: Sequence[Hashable],
) -> dict[Hashable, pd.DataFrame]:
    """A table indexed by vertex for each complex. `vertices` and `keys` are those of the data."""
    known = {_spelled(label): label for label in vertices.tolist()}
    if isinstance(source, pd.DataFrame):
        table, indexed = source, not isinstance(source.index, pd.RangeIndex) or source.index.start != 0
    else:
        table, indexed = _read(
            Source(Path(source), Options("groups", encoding=options.encoding)), names, known
        )
    if indexed:
        table = table.reset_index(names=[name or f"index {i}" for i, name in enumerate(table.index.names)])
    groups, table = _groups(table, options.by, keys)
    if not indexed and isinstance(source, pd.DataFrame) and not any(map(_names_vertices, table)):
        if not set(known) <= set(map(str, table.index)):
            raise InputError("the attributes are indexed by row number; index them by vertex (set_index)")
        table, indexed = table.reset_index(names="row"), True
    column = table.columns[0] if indexed and not groups else _label_column(table, known)
    if (table[column].isna() | (table[column] == "")).any():
        raise InputError(f"a row of the attributes has no vertex in its column {column!r}")
    labels = _matched(table[column], known)
    if (
        known
        and vertices.dtype != object
        and (strays := [label for label in labels.tolist() if type(label) is not int])
    ):
        raise InputError(f"the vertices are integers, but the attributes have a row for {strays[0]!r}")
    table = table.drop(columns=column).set_axis(label_index(labels))
    if not isinstance(source, pd.DataFrame):
        table = table.apply(_valued) if len(table.columns) else table
    if groups is None:
        return dict.fromkeys(keys, table)
    return {key: table[groups[0] == key] for key in dict.fromkeys([*keys, *groups[0].tolist()])}


def _spelled(label: Hashable) -> str:
    return unicodedata.normalize("NFC", str(label))


def _read(
    source: Source, names: Sequence[str] | None, known: dict[str, Hashable]
) -> tuple[pd.DataFrame, bool]:
    """The cells as text, and whether the index holds the vertices."""
    path = source.path
    try:
        file = source.table
        rows = [row.cells for row in file.rows()]
    except InputError as error:
        raise InputError(f"its attributes, {path}: {error}") from None
    width = max(map(len, rows))
    while len(rows) > 1 and _is_summary(rows[-1], known):
        rows.pop()
    if names is None:
        top = next((i for i, row in enumerate(rows[:6]) if len(row) == width), 0)
        header, rows = rows[top], rows[top + 1 :]
        if top == 1 and len(header) == len(file.sample[0].cells) + 1 and header[0] in {*known, "1"}:
            header, rows = ["", *file.sample[0].cells], [header, *rows]  # R leaves its row names unnamed
        if header[0] in known or all(map(NUMBER.fullmatch, header)) or len(header) < width:
            raise InputError(
                f"{path.name} has no header for its {width} columns; "
                'name them with names=["id", "class"] (--names id,class)'
            )
    elif len(names) == width or len(names) == width - 1:
        header = ["vertex"] * (width - len(names)) + list(names)
        rows = (
            rows[1:]
            if [cell.casefold() for cell in rows[0]] == [name.casefold() for name in header]
            else rows
        )
    else:
        raise InputError(f"names has {len(names)} entries, but {path.name} has {width} columns")
    if len(set(header)) < width:
        raise InputError(f"{path.name} has two columns of the same name: {', '.join(header)}")
    table = pd.DataFrame([row + [""] * (width - len(row)) for row in rows], columns=header, dtype=object)
    if file.delimiter == ";":  # where semicolons separate cells, commas mark decimals
        table = table.map(lambda cell: cell.replace(",", ".") if NUMBER.fullmatch(cell) else cell).astype(
            object
        )
    if width > 1 or _names_vertices(header[0]):
        return table, False
    if gap := next(
        (a.line + 1 for a, b in pairwise(file.rows()) if b.line > a.line + 1 and not file.comments), 0
    ):
        raise InputError(
            f"line {gap} of {path.name} is blank, which shifts the rows below it; write NA there"
        )
    if not set(known) <= set(map(str, range(1, len(table) + 1))):
        raise InputError(
            f"{path.name} has one column, so its row i must be vertex i; but the vertices are not 1 to {len(table)}"
        )
    return table.set_axis(np.arange(1, len(table) + 1)), True


def _is_summary(row: list[str], known: dict[str, Hashable]) -> bool:
    label = next(cell for cell in row if cell)
    return headers.is_total(label) and label not in known and len(row) > 1


def _groups(
    table: pd.DataFrame, by: int | str | None, keys: Sequence[Hashable]
) -> tuple[list[np.ndarray] | None, pd.DataFrame]:
    """Each row's complex, if the table has the `by` column."""
    matching = [name for name in table if by is not None and str(name).casefold() == str(by).casefold()]
    if not matching:
        return None, table
    return [_matched(table[matching[0]], {_spelled(key): key for key in keys})], table.drop(
        columns=matching[0]
    )


def _names_vertices(name: Hashable) -> bool:
    return headers.role(str(name)) == "member" or str(name).casefold() == "id"


def _label_column(table: pd.DataFrame, known: dict[str, Hashable]) -> Hashable:
    """The column that names the most vertices; of equals, one called "id" or the like, and then the first."""
    scores = {name: (len(known.keys() & set(map(str, table[name]))), _names_vertices(name)) for name in table}
    best = max(scores, key=scores.__getitem__)
    if known and not scores[best][0]:
        raise InputError(f"no column of the attributes holds the vertices, which begin {list(known)[:3]}")
    return best


def _matched(cells: pd.Series, known: dict[str, Hashable]) -> np.ndarray:
    """The data's own label for each cell. New ones are integers where the data's are."""
    integers = all(type(label) is int for label in known.values())

    def label(cell: Hashable) -> Hashable:
        text = _spelled(cell)
        return known.get(text, int(text) if integers and PLAIN_INTEGER.fullmatch(text) else cell)

    return label_array(map(label, label_array(cells).tolist()))


def _valued(column: pd.Series) -> pd.Series:
    """Numbers if every cell that is not missing is one; codes such as 007 stay text."""
    if column.dtype != object:
        return column
    present = column[~column.isin(MISSING)]
    numbers = pd.to_numeric(present, errors="coerce")
    if (
        len(present)
        and np.isfinite(numbers.astype(float)).all()
        and not present.str.match(r"0\d|\d{16}").any()
    ):
        return pd.to_numeric(column.where(~column.isin(MISSING)))
    return column.where(~column.isin(MISSING))

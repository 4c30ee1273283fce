"""Adjacency and nomination lists: each row has a vertex, and then those that it is joined to."""

import re

from maxent.files import headers
from maxent.files.delimited import MISSING
from maxent.files.records import UNDIRECTED, Records
from maxent.files.source import Source
from observables.errors import InputError

_TIES = r"(best)?(friend|nom(inee|ination)?|choice|alter|neighbou?r|contact|partner|advis[eo]r)s?\d*"
_NOBODY = {"0", "-1", "-9", "-99", "99", "999", "9999", "-", ".", "none", "None", "nobody"}


def _tie_columns(cells: list[str]) -> list[int]:
    return [
        i for i, cell in enumerate(cells) if i and re.fullmatch(_TIES, re.sub(r"[\W_]", "", cell).casefold())
    ]


def _is_header(cells: list[str]) -> bool:
    is_ego = cells[0].casefold() in ("id", "respondent") or headers.role(cells[0]) in ("member", "source")
    return is_ego and bool(_tie_columns(cells))


def _header_row(source: Source) -> int | None:
    return next((i for i, row in enumerate(source.table.sample[:6]) if _is_header(row.cells)), None)


def has_shape(source: Source) -> bool:
    """A header such as id,friend1,friend2."""
    row = _header_row(source)
    return (
        source.options.header is not False
        and row is not None
        and len(_tie_columns(source.table.sample[row].cells)) > 1
    )


def read(source: Source) -> Records:
    rows, top = [row.cells for row in source.table.rows()], _header_row(source)
    header = source.options.header
    if header is None and top is None and headers.split(source.table.sample, (), None)[1]:
        raise InputError(
            "its first line may be a header; pass header=True or header=False (--header, --no-header)"
        )
    if top is not None and header is not False and len(ties := _tie_columns(rows[top])) < len(rows[top]) - 1:
        rows = [[row[i] for i in (0, *ties) if i < len(row)] for row in rows]
    rows = rows[0 if header is False else top + 1 if top is not None else bool(header) :]
    padding = (*MISSING, ":", "->") if top is not None or header else ("", "NA", ":", "->")
    lists = [[row[0].removesuffix(":"), *(cell for cell in row[1:] if cell not in padding)] for row in rows]
    heads, named = {each[0] for each in lists}, {cell for each in lists for cell in each[1:]}
    if "" in heads:
        raise InputError("a row has neighbours, but no vertex in its first column")
    if odd := [cell for cell in heads | named if re.search(r"[{}\[\];|:]", cell)]:
        raise InputError(f"{odd[0]!r} does not look like one vertex; give each neighbour a cell of its own")
    if top is not None and (codes := (named - heads) & _NOBODY):
        raise InputError(
            f"{codes.pop()} is named but has no row, so it may mean nobody; leave such cells empty"
        )
    return Records.of_neighbours(lists, [UNDIRECTED] * (top is not None))

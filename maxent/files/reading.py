"""Open a file: work out its format, read its records, and take their closure."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from maxent.files import tabular
from maxent.files.attributes import attribute_tables
from maxent.files.formats import catalogue
from maxent.files.records import Records
from maxent.files.source import Options, Source
from observables.complexes.closure import distinct_groups
from observables.complexes.complex import Complex
from observables.complexes.labels import number
from observables.errors import InputError, as_path, is_collection, one_of, require, whole_number, yes_or_no

FORMATS = (*tabular.FORMATS, *catalogue.FORMATS)


class Collection(list[Complex]):
    """The complexes of one file, in the order of their `by` values, which `keys()` gives."""

    def __init__(self, complexes: dict[Hashable, Complex]) -> None:
        super().__init__(complexes.values())
        self._by_key = complexes

    def keys(self) -> list[Hashable]:
        return list(self._by_key)

    def values(self) -> list[Complex]:
        return list(self._by_key.values())

    def items(self) -> Iterator[tuple[Hashable, Complex]]:
        return iter(self._by_key.items())


def read(
    path: str | PathLike[str],
    *,
    max_dim: int | None = None,
    format: str | None = None,
    columns: Sequence[int | str] | None = None,
    header: bool | None = None,
    delimiter: str | None = None,
    by: int | str | None = None,
    window: float | None = None,
    weight: int | str | None = None,
    split: str | None = None,
    encoding: str | None = None,
    sheet: int | str | None = None,
    attributes: str | PathLike[str] | pd.DataFrame | None = None,
    names: Sequence[str] | None = None,
    tell: Callable[[str], Any] | None = None,
) -> Any:
    """The complex in a file; with `by`, a list of them. A file that could be read two ways is refused.

    `format` is groups, edges, members, contacts, adjacency, incidence, neighbours, or that of another program.
    `columns`, `by`, `weight` and `sheet` are names, or numbers from 0. Rows whose `weight` is 0 are no ties, and
    `split` parts the names in one cell. `attributes` is a table with a row per vertex, and `names` names its
    columns if it has no header. `tell=print` says how the file was read.
    """
    as_path(path)
    one_of(format, "format", FORMATS)
    yes_or_no(header, "header")
    for name, value in (("delimiter", delimiter), ("split", split), ("encoding", encoding)):
        require(value is None or (isinstance(value, str) and value != ""), f"{name} must be text", value)
    require(tell is None or callable(tell), "tell must be a function, such as print", tell)
    require(
        isinstance(attributes, str | PathLike | pd.DataFrame | None),
        "attributes must be a file or a DataFrame",
        attributes,
    )
    if names is not None and attributes is None:
        raise InputError("names= names the columns of attributes=; to choose the file's own, use columns=")
    if max_dim is not None:
        whole_number(max_dim, "max_dim")
    try:
        chosen = _listed(columns, "columns") or ()
        options = Options(
            format, chosen, by, window, header, delimiter, max_dim, weight, split, encoding, sheet
        )
        how, parts = _records(Source(Path(path), options))
        complexes = {key: each.closure(max_dim) for key, each in parts.items()}
        if attributes is not None:
            complexes = _joined(complexes, attributes, _listed(names, "names"), options)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if tell:
        tell(f"Read {Path(path).name} as {how}: {_account(parts, complexes, max_dim)}.")
    return complexes[None] if by is None else Collection(complexes)


def _listed(names: Any, what: str) -> list[Any] | None:
    if isinstance(names, str):
        return [name.strip() for name in names.split(",")]
    if names is None:
        return None
    require(is_collection(names), f"{what} must be a list", names)
    listed = list(names)
    require(what == "columns" or all(isinstance(name, str) for name in listed), f"{what} must be text", names)
    return listed


def _records(source: Source) -> tuple[str, dict[Hashable, Records]]:
    options = source.options
    format = catalogue.FORMATS.get(options.format or catalogue.recognised(source) or "")
    if format is None:
        table = tabular.Tabular(source)
        return str(table), table.records()
    for option in (
        "columns",
        "by",
        "window",
        "weight",
        "split",
        *("header", "delimiter") * (not format.has_shape),
    ):
        if getattr(options, option) not in (None, ()):
            raise InputError(
                f"{option}= applies to {'tables' if format.has_shape else 'delimited text'}, not to {format.title}"
            )
    records = format.read(source)
    return format.title + f" ({'; '.join(records.notes)})" * bool(records.notes), {None: records}


def _joined(
    complexes: dict[Hashable, Complex], source: Any, names: Sequence[str] | None, options: Options
) -> dict[Hashable, Complex]:
    """With attributes, whose rows may add vertices, and even whole complexes of isolated ones."""
    vertices = number(np.concatenate([c.labels for c in complexes.values()]))[0]
    tables = attribute_tables(source, names, options, vertices, list(complexes))
    # One table of everyone cannot say to which complex a stranger belongs.
    shared = len(tables) > 1 and len({id(table) for table in tables.values()}) == 1
    joined = {}
    for key, table in tables.items():
        c = complexes.get(key, Complex())
        if c.attributes is not None and table.index.is_unique:
            table = table.combine_first(c.attributes)
        joined[key] = (c if shared else c.with_vertices(table.index)).with_attributes(table)
    return joined


def _account(parts: dict[Hashable, Records], complexes: dict[Hashable, Complex], max_dim: int | None) -> str:
    unit = next(iter(parts.values())).unit
    listed = sum(len(each.sizes) for each in parts.values())
    if unit == "edge" and max_dim != 0:
        distinct = sum(c.f(1) for c in complexes.values())
    else:
        distinct = sum(distinct_groups(each.members, each.sizes) for each in parts.values())
    dropped = sum((Counter(each.dropped) for each in parts.values()), Counter())
    text = f"{_counted(distinct, unit)} on {_counted(sum(c.f(0) for c in complexes.values()), 'vertex')}"
    if None not in parts:
        text += f", in {len(complexes):,} complexes"
    if listed > distinct:
        text += f"; merged {_counted(listed - distinct, 'repeat')}"
    if dropped:
        text += f"; dropped {' and '.join(_counted(count, noun) for noun, count in dropped.items())}"
    if gaps := sum(len(each.missing) for each in parts.values()):
        text += f"; {gaps:,} missing"
    if max_dim is not None and (cut := sum(int((each.sizes > max_dim + 1).sum()) for each in parts.values())):
        text += f"; cut {_counted(cut, 'larger group')} to dimension {max_dim}"
    return text


def _counted(count: int, noun: str) -> str:
    plural = noun.replace("vertex", "vertices") if "vertex" in noun else f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"

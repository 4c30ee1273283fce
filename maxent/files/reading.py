"""Open a file: work out its format, read its records, and take their closure."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from maxent.files import layout, tabular
from maxent.files.account import account
from maxent.files.attributes import attribute_tables
from maxent.files.contacts import cliques
from maxent.files.formats import catalogue
from maxent.files.records import Records
from maxent.files.source import Options, Source
from observables.complexes import times as clock
from observables.complexes.groups import Groups, checked_count
from observables.complexes.labels import label_array, number
from observables.errors import InputError, as_path, is_collection, one_of, require, whole_number, yes_or_no

FORMATS = (*layout.FORMATS, *catalogue.FORMATS)

Part = TypeVar("Part")


class Collection(list[Part]):
    """The complexes or groups of one file, in the order of their `by` values, which `keys()` gives."""

    def __init__(self, parts: dict[Hashable, Part]) -> None:
        super().__init__(parts.values())
        self._by_key = parts

    def keys(self) -> list[Hashable]:
        return list(self._by_key)

    def values(self) -> list[Part]:
        return list(self._by_key.values())

    def items(self) -> Iterator[tuple[Hashable, Part]]:
        return iter(self._by_key.items())


def read(
    path: str | PathLike[str],
    *,
    max_dim: int | None = None,
    min_count: float = 1,
    until: Any = None,
    format: str | None = None,
    columns: Sequence[int | str] | None = None,
    header: bool | None = None,
    delimiter: str | None = None,
    by: int | str | None = None,
    window: float | None = None,
    time: int | str | None = None,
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
    `columns`, `by`, `time`, `weight` and `sheet` are names, or numbers from 0; `by="day"` splits at midnight.
    Rows whose `weight` is 0 are no ties, and `split` parts the names in one cell. `until` leaves out later records,
    and `min_count` the simplices that fewer records hold. `attributes` is a table with a row per vertex, and
    `names` names its columns if it has no header. `tell=print` says how the file was read.
    """
    return _read(closed=True, **locals())


def read_groups(path: str | PathLike[str], **options: Any) -> Any:
    """The records in a file, with their members, times and repeats; with `by`, a list of `Groups`.

    The options are those of `read`, which is this followed by `.complex()`. So `max_dim` and `min_count` leave
    the records whole, and limit their complex.
    """
    return _read(path, closed=False, **options)


def _read(
    path: str | PathLike[str],
    closed: bool,
    min_count: float = 1,
    until: Any = None,
    columns: Any = None,
    attributes: Any = None,
    names: Any = None,
    tell: Any = None,
    **given: Any,
) -> Any:
    as_path(path)
    options = _checked(given)
    checked_count(min_count)
    require(tell is None or callable(tell), "tell must be a function, such as print", tell)
    require(
        isinstance(attributes, str | PathLike | pd.DataFrame | None),
        "attributes must be a file or a DataFrame",
        attributes,
    )
    if names is not None and attributes is None:
        raise InputError("names= names the columns of attributes=; to choose the file's own, use columns=")
    is_timed = _asks_for_days(options) or any(
        each is not None for each in (until, options.window, options.time)
    )
    is_counted = not closed or min_count > 1
    with _naming(path):
        options = replace(
            options,
            columns=_listed(columns, "columns") or (),
            in_full=is_timed or is_counted,
            counted=is_counted,
        )
        how, records, by_day = _records(Source(Path(path), options))
        parts = _by_day(records[None]) if by_day else {key: each.groups() for key, each in records.items()}
        if until is not None:
            parts = _until(parts, until)
        if options.window is not None or any(each.are_contacts for each in records.values()):
            top = None if is_counted else options.max_dim
            parts = {key: cliques(each, options.window, top) for key, each in parts.items()}
        if attributes is not None:
            parts = _joined(parts, attributes, _listed(names, "names"), options)
        parts = {key: each.with_limits(options.max_dim, min_count) for key, each in parts.items()}
        complexes = {key: each.complex() for key, each in parts.items()} if closed else None
    if tell:
        found = account([*records.values()], parts, complexes, options, min_count, until)
        tell(f"Read {Path(path).name} as {how}: {found}.")
    result: dict[Hashable, Any] = complexes or parts
    return result[None] if options.by is None else Collection(result)


def _checked(given: dict[str, Any]) -> Options:
    for name in given.keys() - (vars(Options()).keys() - {"in_full", "counted"}):
        raise InputError(f"there is no option {name}=; read_groups takes the options of read")
    options = Options(**given)
    one_of(options.format, "format", FORMATS)
    yes_or_no(options.header, "header")
    for name in ("delimiter", "split", "encoding"):
        value = given.get(name)
        require(value is None or (isinstance(value, str) and value != ""), f"{name} must be text", value)
    if options.max_dim is not None:
        whole_number(options.max_dim, "max_dim")
    return options


@contextmanager
def _naming(path: str | PathLike[str]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _listed(names: Any, what: str) -> list[Any] | None:
    if isinstance(names, str):
        return [name.strip() for name in names.split(",")]
    if names is None:
        return None
    require(is_collection(names), f"{what} must be a list", names)
    listed = list(names)
    require(what == "columns" or all(isinstance(name, str) for name in listed), f"{what} must be text", names)
    return listed


def _asks_for_days(options: Options) -> bool:
    return isinstance(options.by, str) and options.by.casefold() == "day"


def _records(source: Source) -> tuple[str, dict[Hashable, Records], bool]:
    """How the file was read, its records, and whether they are still to be split at midnight."""
    options, by_day = source.options, _asks_for_days(source.options)
    format = catalogue.FORMATS.get(options.format or catalogue.recognised(source) or "")
    if format is None:
        # A column of that name comes first.
        by_day = by_day and all("day" not in map(str.casefold, row.cells) for row in source.table.sample[:6])
        table = layout.Layout(source.with_options(by=None) if by_day else source)
        return str(table), tabular.records(table), by_day
    refused = ["columns", "weight", "split", *("header", "delimiter") * (not format.has_shape)]
    for option in refused:
        if getattr(options, option) not in (None, ()):
            raise InputError(
                f"{option}= applies to {'tables' if format.has_shape else 'delimited text'}, not to {format.title}"
            )
    if options.by is not None and not by_day:
        raise InputError(
            f'by= applies to tables, not to {format.title}; but by="day" splits any dated records'
        )
    records = format.read(source)
    if options.time is not None and records.times is None:
        raise InputError(f"time names {options.time!r}, which the records of {format.title} do not have")
    return format.title + f" ({'; '.join(records.notes)})" * bool(records.notes), {None: records}, by_day


def _by_day(records: Records) -> dict[Hashable, Groups]:
    groups = records.groups()
    clock.ordered(groups.times, 'by="day"')
    days, places = np.unique(clock.days(records.times), return_inverse=True)
    if not len(days):
        raise InputError("it has no record, and so no day")
    keys = days.astype(str) if days.dtype.kind == "M" else days
    return dict(zip(keys.tolist(), groups.parts(places, len(days)), strict=True))


def _until(parts: dict[Hashable, Groups], time: Any) -> dict[Hashable, Groups]:
    """A part whose records all come later is left out."""
    kept = {key: early for key, each in parts.items() if len(early := each.until(time))}
    if not kept:
        raise InputError(f"it has no record until {time}")
    return kept


def _joined(
    parts: dict[Hashable, Groups], source: Any, names: Sequence[str] | None, options: Options
) -> dict[Hashable, Groups]:
    """With attributes, whose rows may add vertices, and even whole complexes of isolated ones."""
    vertices = number(np.concatenate([label_array(each.vertices) for each in parts.values()]))[0]
    tables = attribute_tables(source, names, options, vertices, list(parts))
    # One table of everyone cannot say to which complex a stranger belongs.
    shared = len(tables) > 1 and len({id(table) for table in tables.values()}) == 1
    joined = {}
    for key, table in tables.items():
        groups = parts[key] if key in parts else Groups()
        if groups.attributes is not None and table.index.is_unique:
            table = table.combine_first(groups.attributes)
        joined[key] = groups.with_attributes(table, () if shared else table.index)
    return joined

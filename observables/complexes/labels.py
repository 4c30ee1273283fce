"""Vertex labels: any hashable values, kept in one canonical order."""

from collections.abc import Hashable, Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from observables.errors import InputError, is_collection, require


def label_array(labels: Iterable[Hashable]) -> np.ndarray:
    """The labels as an integer array where they all fit one, else as an array of objects."""
    if isinstance(labels, range):
        return np.arange(labels.start, labels.stop, labels.step)
    if isinstance(labels, np.ndarray) and labels.dtype != np.uint64 and labels.dtype.kind in "iu":
        return labels if labels.dtype == np.int32 else labels.astype(np.int64, copy=False)
    require(is_collection(labels), "vertices must be listed, as in [1, 2, 3]", labels)
    listed = list(labels)
    if set(map(type, listed)) - {int, str}:
        listed = [_plain(label) for label in listed]
    if all(type(label) is int and -(2**63) <= label < 2**63 for label in listed):
        return np.array(listed, np.int64)
    return np.fromiter(listed, object, len(listed))


def _plain(label: Any) -> Hashable:
    if isinstance(label, np.generic):
        label = label.item()
    if not pd.api.types.is_hashable(label) or (pd.api.types.is_scalar(label) and pd.isna(label)):
        raise InputError(f"{label!r} cannot be a vertex label")
    return int(label) if isinstance(label, float) and label.is_integer() else label


def _order(label: Hashable) -> tuple[int, Any]:
    if isinstance(label, Real):
        return 0, label
    return (1, label) if isinstance(label, str) else (2, repr(label))


def number(members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct labels in canonical order (numbers, then text), and each member's position."""
    if members.dtype != object and len(members):
        low, high = int(members.min()), int(members.max())
        if high - low < 4 * len(members):  # a lookup table beats hashing
            shifted = members - low if low else members
            seen = np.zeros(high - low + 1, bool)
            seen[shifted] = True
            positions = shifted if seen.all() else (np.cumsum(seen, dtype=np.int32) - 1)[shifted]
            return np.flatnonzero(seen) + low, positions.astype(np.int32, copy=False)
    codes, distinct = pd.factorize(members.astype(np.int64) if members.dtype == np.int32 else members)
    try:
        order = np.argsort(distinct)
    except TypeError:
        order = np.array(sorted(range(len(distinct)), key=lambda i: _order(distinct[i])))
    return distinct[order], np.argsort(order).astype(np.int32)[codes]


def label_index(labels: np.ndarray) -> pd.Index:
    return pd.Index(labels, dtype=labels.dtype, tupleize_cols=False, name="vertex")


def overlaid(tables: Iterable[pd.DataFrame | None], labels: np.ndarray) -> pd.DataFrame | None:
    """Each vertex's value of each attribute, from the first table that has one."""
    columns: dict[Hashable, pd.Series] = {}
    for name, column in (each for table in tables if table is not None for each in table.items()):
        if (known := columns.get(name)) is None or known.empty:
            columns[name] = column.dropna()
        elif len(more := column[column.notna() & ~column.index.isin(known.index)]):
            columns[name] = pd.concat([known, more])
    index = label_index(labels)
    return pd.DataFrame({name: each.reindex(index) for name, each in columns.items()}) if columns else None


def aligned(attributes: pd.DataFrame | Mapping[str, Any] | None, labels: np.ndarray) -> pd.DataFrame | None:
    """The attribute table with one row per vertex, in the vertices' order."""
    if attributes is None:
        return None
    rule = "attributes must be a DataFrame indexed by vertex, or {name: {vertex: value}}"
    require(isinstance(attributes, pd.DataFrame | pd.Series | Mapping), rule, attributes)
    try:
        table = pd.DataFrame(attributes)
    except (TypeError, ValueError) as error:
        raise InputError(f"{rule}: {error}") from None
    index = label_index(labels)
    if table.index.has_duplicates:
        raise InputError(
            f"the attributes list vertex {table.index[table.index.duplicated()].tolist()[0]!r} twice"
        )
    if isinstance(table.index, pd.RangeIndex) and table.index.start == 0 and len(table) == len(index):
        if not index.isin(table.index).all():
            raise InputError("the attributes are indexed by row number; index them by vertex (set_index)")
    elif len(index) and len(table) and not index.isin(table.index).any():
        raise InputError(
            f"no row of the attributes belongs to a vertex: they are indexed {table.index[:3].tolist()}, "
            f"and the vertices are {labels[:3].tolist()}"
        )
    return table.reindex(index)


def joint_codes(columns: list[np.ndarray]) -> np.ndarray:
    """A number from 0 for each distinct combination of the columns' values."""
    codes = pd.factorize(columns[0])[0]
    for column in columns[1:]:
        own, distinct = pd.factorize(column)
        codes = pd.factorize(codes * len(distinct) + own)[0]
    return codes

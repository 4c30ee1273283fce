"""UCINET's DL: full and half matrices, edge lists and node lists. In two-mode data, columns are groups."""

import re
from collections.abc import Iterator

import numpy as np

from maxent.files.records import UNDIRECTED, Records, declared, merged, one_way
from maxent.files.source import Source
from maxent.files.text import typed
from observables.complexes.gaps import ties_and_gaps
from observables.errors import InputError

_WORD = re.compile(r'"([^"]*)"|([^\s,]+)')
_SECTION = (
    r"(?i)\b((?:(?:row|col|column|level|matrix)\s+)?labels(?:\s+embedded)?\s*:|labels\s+embedded|format\s*=)"
)
_LAYOUTS = r"fullmatrix|upperhalf|lowerhalf|(edge|node)list[12]?"
_SHORT = {"fm": "fullmatrix", "uh": "upperhalf", "lh": "lowerhalf", "el": "edgelist", "nl": "nodelist"}


def _words(text: str) -> list[str]:
    return [quoted or bare for quoted, bare in _WORD.findall(text)]


class _Side:
    """The rows or the columns: how many there are, and the names seen so far."""

    def __init__(self, count: int, names: list[str], is_embedded: bool) -> None:
        self.count, self.names, self.is_embedded = len(declared(count)), names, is_embedded
        self._places = {name.casefold(): place for place, name in enumerate(names)}
        if names and not len(names) == len(self._places) == count:
            raise ValueError(f"it declares {count:,} vertices, but has {len(self._places):,} distinct labels")

    def place(self, word: str) -> int:
        if self.is_embedded and word.casefold() not in self._places:
            self._places[word.casefold()] = len(self.names)
            self.names.append(word)
        place = self._places[word.casefold()] if self.is_embedded else int(word) - 1
        if not 0 <= place < self.count:
            raise ValueError(f"{word} is outside the {self.count:,} vertices that it declares")
        return place

    def labels(self) -> np.ndarray:
        return typed(np.array(self.names, object)) if self.names else declared(self.count)


def read(source: Source) -> Records:
    try:
        return _records(*re.split(r"(?i)\bdata\s*:", source.text, maxsplit=1))
    except (ValueError, TypeError, StopIteration) as error:
        reason = error if isinstance(error, ValueError) else "it has no DATA: line, or its data end too soon"
        raise InputError(f"it is not valid DL: {reason}") from None


def _records(head: str, data: str) -> Records:
    counts = {key.lower(): int(value) for key, value in re.findall(r"(?i)\b(n[rcm]?)[\s=]+(\d+)", head)[::-1]}
    found = re.search(r"(?i)\bformat[\s=]+([a-z]+)([12]?)", head)
    layout = _SHORT.get(found[1].lower(), found[1].lower()) + found[2] if found else "fullmatrix"
    if not re.fullmatch(_LAYOUTS, layout) or not ("n" in counts or {"nr", "nc"} <= counts.keys()):
        raise ValueError(f"it needs N=, or NR= and NC=, and a known layout; this one is {layout}")
    _, *parts = re.split(_SECTION, head)
    listed = {
        key.lower()[:3]: _words(body)
        for key, body in zip(parts[::2], parts[1::2], strict=True)
        if "embedded" not in key.lower()
    }
    embedded = {each.lower()[:3] for each in re.findall(r"(?i)(row|col\w*)?\s*labels\s+embedded", head)}
    rows, columns = (
        _Side(
            counts.get(count, counts.get("n", 0)),
            [*listed.get(key, listed.get("lab", []))],
            bool({"", key} & embedded),
        )
        for count, key in (("nr", "row"), ("nc", "col"))
    )
    is_one_mode = "nr" not in counts or (
        rows.count == columns.count and rows.names and rows.names == columns.names
    )
    if is_one_mode and not layout.endswith("2"):
        rows = rows if rows.names or rows.is_embedded else columns
        flags, columns = (rows.is_embedded, columns.is_embedded), rows
    else:
        flags = rows.is_embedded, columns.is_embedded
    if "list" in layout:
        ties = [*_listed(data, layout.startswith("edge"), rows, columns)]
    else:
        words, has_diagonal = iter(_words(data)), not re.search(r"(?i)diagonal[\s=]+absent", head)
        ties = [
            tie
            for _ in range(counts.get("nm", 1))
            for tie in _matrix(words, layout, has_diagonal, rows, columns, flags)
        ]
        if next(words, None) is not None:
            raise ValueError("its data go on after the matrices that it declares")
    labels, notes = rows.labels(), merged(counts.get("nm", 1), "matrices")
    is_directed = "half" not in layout and {tie[:2] for tie in ties} != {tie[1::-1] for tie in ties}
    table = np.array(one_way(ties) if columns is rows and layout == "fullmatrix" else ties).reshape(-1, 3)
    pairs, values = table[:, :2].astype(np.int64), table[:, 2]
    if columns is not rows:
        if np.isnan(values).any():
            raise ValueError("it is two-mode and has a missing value; write 0 for no tie")
        return Records.of_memberships(
            pairs[:, 1], labels[pairs[:, 0]], vertices=labels, notes=["two-mode", *notes]
        )
    kept, gaps = ties_and_gaps(pairs, values, len(labels))
    notes += [UNDIRECTED] * is_directed
    edges = Records.of_edges(labels[pairs[kept]], labels, notes=notes, weights=values[kept])
    edges.missing = labels[gaps]
    return edges


def _listed(data: str, has_values: bool, rows: _Side, columns: _Side) -> Iterator[tuple[int, int, float]]:
    for line in data.splitlines():
        if (words := _words(line)) and words[0] not in ("!", "|"):
            row, ends = rows.place(words[0]), [*map(columns.place, words[1 : 2 if has_values else None])]
            if value := _value(words[2]) if has_values and len(words) > 2 else 1.0:
                yield from ((row, end, value) for end in ends)


def _value(word: str) -> float:
    """UCINET writes 1E38 for a missing value."""
    return float(word) if word != "NA" and float(word) < 1e37 else np.nan


def _matrix(
    words: Iterator[str],
    layout: str,
    has_diagonal: bool,
    rows: _Side,
    columns: _Side,
    embedded: tuple[bool, bool],
) -> list[tuple[int, int, float]]:
    order = [columns.place(next(words)) if embedded[1] else j for j in range(columns.count)]
    ties = []
    for i in range(rows.count):
        row = rows.place(next(words)) if embedded[0] else i
        for j in range(i if layout == "upperhalf" else 0, i + 1 if layout == "lowerhalf" else columns.count):
            if (has_diagonal or i != j) and (value := _value(next(words))):
                ties.append((row, order[j], value))
    return ties

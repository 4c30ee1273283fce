"""Group lists, edge lists, group–member tables and contacts: what the rows of a delimited file mean."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from maxent.files import headers
from maxent.files.contacts import contact_groups
from maxent.files.delimited import DELIMITERS, MISSING, NUMBER, SPREADSHEET_ERROR, Cells, Delimited
from maxent.files.records import Records
from maxent.files.text import numbered, typed, unescaped
from observables.complexes.complex import Complex
from observables.complexes.labels import label_array, number
from observables.errors import InputError

FORMATS = {
    "groups": "a group list",
    "edges": "an edge list",
    "members": "a group–member table",
    "contacts": "timed contacts",
}
MARK = "# format: maxent groups"

_COLUMNS = {
    "edges": ("source", "target"),
    "members": ("group", "member"),
    "contacts": ("time", "source", "target"),
}
_JOINED_NUMBERS = re.compile(r"-?\d+([\s,;|]+-?[\d.]+)+")
_CHOICES = (
    'Say which: format="groups" if each row is a group; format="edges" with columns=[0, 1] for pairs; or '
    'format="contacts" with columns=[0, 1, 2] for time, source and target. Columns count from 0; on the command '
    "line, write --format edges --columns 0,1"
)


@dataclass(frozen=True)
class Options:
    format: str | None = None
    columns: Sequence[int | str] = ()
    by: int | str | None = None
    window: float | None = None
    header: bool | None = None
    delimiter: str | None = None
    max_dim: int | None = None


class Tabular:
    """A delimited file with its format and columns settled, or refused."""

    def __init__(self, path: Path, text: str, options: Options) -> None:
        self.path, self.options = path, options
        self.ours = bool(re.match(rf'\s*"?{MARK}', text)) and options.format in (None, "groups")
        self.file = Delimited(text, options.delimiter, options.format is not None or self.ours, self.ours)
        wanted = [*options.columns, *([] if options.by is None else [options.by])]
        self.header, self.skipped = headers.split(
            self.file.sample, wanted, False if self.ours else options.header
        )
        self.rows = self.file.sample[self.skipped :]
        if not self.rows and not self.ours:
            raise InputError("it has a header but no data")
        self.cells = self.file.cells(self.rows[0], self.header) if self.rows else Cells([])
        self.header = self.header or self._commented_header()
        self.width = max(int(self.cells.widths.max(initial=0)), len(self.header or ()))
        self.by = None if options.by is None else headers.position(options.by, self.header, self.width, "by")
        self.free = [i for i in range(self.width) if i != self.by]
        self.roles = {i: headers.role(name) for i, name in enumerate(self.header or ()) if i != self.by}
        self.format = "groups" if self.ours else options.format or self._format()
        self.columns = self._columns()

    def _commented_header(self) -> list[str] | None:
        """Column names in the last comment, as in SNAP's files."""
        names = re.split(r"[\s,;]+", "".join(self.file.comments[-1:]).strip("#% \t,;"))
        fits = self.rows and len(names) == len(self.rows[0].cells) and all(map(headers.role, names))
        return names if fits and not self.ours else None

    def _having(self, role: str) -> list[int]:
        return [i for i, each in self.roles.items() if each == role]

    def _pair(self) -> list[int]:
        ends = self._having("source") + self._having("target")
        return ends if len(ends) == 2 else self._having("numbered")

    def _format(self) -> str:
        options, pair, times = self.options, self._pair(), self._having("time")
        if options.window is not None:
            return "contacts"
        if options.columns:
            chosen = [self.roles.get(i) for i in self._given()]
            if len(chosen) == 2:
                return "members" if chosen[0] == "group" else "edges"
            if len(chosen) == 3 and chosen[0] == "time":
                return "contacts"
            raise InputError(f"{len(chosen)} columns could be groups or contacts. {_CHOICES}")
        if len(pair) == 2:
            if times and times[0] > min(pair):
                self._refuse_simultaneous([times[0], *pair])
            return "contacts" if times and times[0] < min(pair) else "edges"
        if len(pair) > 2:
            return "groups"
        if self._having("group") and self._having("member"):
            return "members"
        if self.header and any(self.roles.values()) and len(self.free) > 1:
            raise InputError(
                f"its columns ({', '.join(self.header)}) do not say which hold vertices. If it describes vertices, "
                'pass it as attributes=. Otherwise name them: columns=["x", "y"] (--columns x,y) with '
                'format="edges", or with format="members" for a group and its member'
            )
        return self._format_by_shape()

    def _refuse_simultaneous(self, columns: list[int]) -> None:
        """Edges with a trailing time are just edges, unless some close a triangle at one moment."""
        rows = [[row.cells[i] for i in columns] for row in self.rows if len(row.cells) > max(columns)]
        if Complex([(time, u), (time, v)] for time, u, v in rows).phi(2):
            raise InputError(
                'some of its edges form triangles at one time. Pass format="contacts" to fill those, '
                'or format="edges" to ignore the times (--format)'
            )

    def _format_by_shape(self) -> str:
        banner = "".join(self.file.comments[:1])
        if re.match(r"%\s*bip\b", banner):
            raise InputError(
                'it is a two-mode network; pass format="members" with columns=[1, 0] or [0, 1] '
                "(--format members --columns 1,0), the group's column first"
            )
        annotated = all(len(row.cells) > 2 and row.cells[2].startswith("{") for row in self.rows)
        if re.match(r"%\s*a?sym\b", banner) or annotated or {".edges", ".edgelist"} & set(self.path.suffixes):
            return "edges"
        widths = self.cells.widths if self.by is None else self.cells.widths - 1
        tally = np.bincount(widths)
        usual = int(tally.argmax())
        if len(tally) <= 2:
            raise InputError(
                'it has one column, which makes no groups. For a list of vertices pass format="groups" (--format '
                "groups); for one value per vertex, pass it as attributes=; for another separator, pass delimiter="
            )
        if len(widths) > 1 and usual > 2 and tally[usual] >= 0.98 * len(widths):
            leading = pd.to_numeric(pd.Series([row.cells[0] for row in self.rows]), errors="coerce")
            timed = leading.is_monotonic_increasing and leading.max() > 10 * leading.nunique() > 10
            hint = ' The first looks like a time, as for format="contacts".' * bool(timed)
            raise InputError(
                f"its rows have {usual} columns, and nothing says what they are.{hint} {_CHOICES}"
            )
        self._refuse_lookalikes(widths, usual)
        return "edges" if len(widths) > 1 and (widths == 2).all() else "groups"

    def _refuse_lookalikes(self, widths: np.ndarray, usual: int) -> None:
        """Edge lists that would pass for something else: with a size line, a title, a footer or some weights."""
        first, last = self.rows[0], self.rows[-1]
        if len(widths) > 10 and (widths[1:] == 2).all() and first.cells[0].isdecimal():
            if (
                first.cells[-1] == str(len(widths) - 1)
                and int(first.cells[0]) >= len(self._labels([0, 1], 1)) - 1
            ):
                raise _stray(first.line, "a size line")
            if len(first.cells) == 1 and int(first.cells[0]) in (
                len(widths) - 1,
                len(self._labels([0, 1], 1)),
            ):
                raise _stray(first.line, "a size line")
        for row, others in ((first, widths[1:]), (last, widths[:-1])):
            wordy = len(row.cells) != 2 and not all(map(NUMBER.fullmatch, row.cells))
            alone = sum(not set(row.cells).isdisjoint(each.cells) for each in self.rows) == 1
            if len(others) > 4 and (others == 2).all() and wordy and alone:
                raise _stray(row.line, "a title or a note")
        for row in self.rows:
            if (
                len(row.cells) > 2
                and row.cells[0].isdecimal()
                and re.fullmatch(r"-?\d*\.(?!0$)\d+", row.cells[-1])
            ):
                raise InputError(
                    f"line {row.line} ends in {row.cells[-1]}, which looks like a weight. {_CHOICES}"
                )

    def _labels(self, columns: list[int], start: int) -> np.ndarray:
        return np.unique(np.concatenate([self.cells.column(i)[start:] for i in columns]))

    def _given(self) -> list[int]:
        return [headers.position(each, self.header, self.width, "columns") for each in self.options.columns]

    def _columns(self) -> list[int] | None:
        """The columns to use, in the format's order; None for all of a group list's."""
        needed, pair = _COLUMNS.get(self.format), self._pair()
        if self.options.window is not None and self.format != "contacts":
            raise InputError(f"window= applies to contacts, not to {FORMATS[self.format]}")
        if self.options.columns:
            chosen = self._given()
        elif needed is None:
            return pair if len(pair) > 1 else None if self.by is None else self.free
        elif self.format == "members":
            named = self._having("group")[:1] + self._having("member")[:1]
            chosen = named if len(named) == 2 else self.free[:2]
        elif len(pair) == 2:
            chosen = (self._having("time")[:1] if self.format == "contacts" else []) + pair
            self._refuse_unexplained(min(pair))
        else:
            chosen = self.free[: len(needed)]
        if needed and (len(chosen) != len(needed) or len(set(chosen)) < len(chosen)):
            raise InputError(
                f"{FORMATS[self.format]} needs {len(needed)} columns, ({', '.join(needed)}); give them with columns="
            )
        return chosen

    def _refuse_unexplained(self, first_end: int) -> None:
        for i in range(first_end):
            name = (self.header or [])[i]
            if i == self.by or self.roles[i] == "time" or name.casefold() in ("weight", "type"):
                continue
            if name.casefold() in ("", "id", "index", "edge", "edge_id") and len(
                numbered(self.cells.column(i))[0]
            ) == len(self.cells.widths):
                continue
            ends = ",".join((self.header or [])[j] for j in self._pair())
            raise InputError(
                f'the column {name!r} stands ahead of the edges. If it tells networks apart, pass by="{name}" '
                f"(--by {name}); to ignore it, pass columns={ends.split(',')} (--columns {ends})"
            )

    def _filled(self, index: int) -> np.ndarray:
        column = self.cells.column(index)
        if self.cells.columns is None and (column == "").any():
            name = repr(self.header[index]) if self.header and index < len(self.header) else index
            raise InputError(
                f"line {self.file.line_of(self.rows[0], (column == '').argmax())} has nothing in column {name}"
            )
        return column

    def _vertices(self, *columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The distinct labels, and each cell's position among them."""
        if self.ours:
            return number(label_array(map(unescaped, columns[0])))
        labels, positions = numbered(*columns)
        if labels.dtype == object and isinstance(labels[0], str) and not self.options.delimiter:
            self._refuse_false_labels(labels)
        return labels, positions

    def _refuse_false_labels(self, labels: np.ndarray) -> None:
        start, end = np.searchsorted(labels, ["#", ":"])
        joined = (
            f"looks like several labels, but a file has one delimiter, here {DELIMITERS[self.file.delimiter]}"
        )
        faults = [
            (label, "is a spreadsheet's error")
            for label in labels[start:end]
            if re.fullmatch(SPREADSHEET_ERROR, label)
        ]
        faults += [
            (label, joined)
            for label in labels[start:end]
            if _JOINED_NUMBERS.fullmatch(label) and f'"{label}"' not in self.file.text
        ]
        padding = [row.cells[-1] for row in self.rows if len(row.cells) > 2 and row.cells[-1] in MISSING]
        if (
            self.format == "groups"
            and len(padding) > 1
            and all(map(str.isdecimal, set(labels) - set(MISSING)))
        ):
            faults.append((padding[0], "looks like padding for short rows; leave such cells empty"))
        if faults:
            raise InputError(
                f"{faults[0][0]!r} {faults[0][1]}. If it is a label, say so by passing delimiter= (--delimiter)"
            )

    def records(self) -> dict[Hashable, Records]:
        """The records of each complex, by its value in the `by` column; without one, under None."""
        keys = None if self.by is None else typed(self._filled(self.by))
        parts = {None: slice(None)} if keys is None else _positions(keys)
        if self.format == "groups":
            cells, sizes = self.cells.groups(self.columns)
            labels, members = self._vertices(cells)
            owners = parts if keys is None else _positions(np.repeat(keys, sizes))
            found = {key: Records(members[owners.get(key, [])], sizes[rows]) for key, rows in parts.items()}
        else:
            columns = [self._filled(i) for i in self.columns or ()]
            ends = columns[1:] if self.format == "members" else columns[-2:]
            labels, members = self._vertices(*ends)
            members = members.reshape(-1, len(ends))
            leading = members if self.format == "edges" else typed(columns[0])
            found = {key: self._records(leading[rows], members[rows]) for key, rows in parts.items()}
        return {key: replace(each, labels=labels) for key, each in found.items()}

    def _records(self, leading: np.ndarray, members: np.ndarray) -> Records:
        if self.format == "members":
            return Records.of_memberships(leading, members[:, 0])
        if self.format == "contacts":
            return contact_groups(leading, members, self.options.window, self.options.max_dim)
        return Records.of_edges(members)

    def __str__(self) -> str:
        """How the file is being read."""
        names = [*(self.header or ()), *map(str, range(len(self.header or ()), self.width))]
        details = [f"split by {DELIMITERS.get(self.file.delimiter, repr(self.file.delimiter))}"]
        if self.skipped:
            details.append(f"data from line {self.rows[0].line}")
        if self.columns:
            details.append(f"columns {', '.join(names[i] for i in self.columns)}")
            if ignored := [names[i] for i in self.free if i not in self.columns]:
                details.append(f"ignoring {', '.join(ignored[:8])}{', …' * (len(ignored) > 8)}")
        return f"{FORMATS[self.format]} ({'; '.join(details)})"


def _positions(keys: np.ndarray) -> dict:
    found = pd.Series(keys).groupby(keys, sort=True).indices
    return dict(zip(label_array(found).tolist(), found.values(), strict=True))


def _stray(line: int, what: str) -> InputError:
    return InputError(
        f'line {line} looks like {what}, not data. Begin it with "# " to skip it, or pass format="groups" '
        "(--format groups) to read it as it stands"
    )

"""Group lists, edge lists, group–member tables and contacts: what the rows of a delimited file mean."""

import re
from collections.abc import Hashable
from dataclasses import replace

import numpy as np
import pandas as pd

from maxent.files import headers, lookalikes, ties
from maxent.files.contacts import contact_groups
from maxent.files.delimited import DELIMITERS, MISSING, SPREADSHEET_ERROR, Cells
from maxent.files.lookalikes import CHOICES
from maxent.files.records import Records
from maxent.files.source import Source
from maxent.files.text import numbered, typed, unescaped
from observables.complexes.complex import Complex
from observables.complexes.labels import label_array, number
from observables.errors import InputError

FORMATS = {
    "groups": "a group list",
    "named": "a list of named groups",
    "edges": "an edge list",
    "members": "a group–member table",
    "contacts": "timed contacts",
}

_COLUMNS = {
    "edges": ("source", "target"),
    "members": ("group", "member"),
    "contacts": ("time", "source", "target"),
}
_JOINED_NUMBERS = re.compile(r"-?\d+([\s,;|]+-?[\d.]+)+")


class Tabular:
    """A delimited file with its format and columns settled, or refused."""

    def __init__(self, source: Source) -> None:
        self.path, self.ours, self.file = source.path, source.is_ours, source.table
        self.options = options = source.options
        self.banner = "".join(self.file.comments[:1])
        if re.match(r"%\s*bip\b", self.banner) and options.format != "members":
            raise InputError(
                'it is a two-mode network; pass format="members" with columns=[1, 0] or [0, 1] '
                "(--format members --columns 1,0), the group's column first"
            )
        wanted = [*options.columns, *(each for each in (options.by, options.weight) if each is not None)]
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
        self.is_unnamed = not self.header or headers.is_default(self.header)
        has_row_names = bool(self.header and not self.header[0] and self.is_unnamed)
        self.free = [i for i in range(has_row_names, self.width) if i != self.by]
        names = [] if self.is_unnamed else self.header or []
        self.roles = {i: headers.role(name) for i, name in enumerate(names) if i != self.by}
        self.weight = self._weight_column()
        self.format = "groups" if self.ours else options.format or self._format()
        self.title = FORMATS[self.format]
        if self.format == "named":
            self.format, self.free, self.roles = "groups", self.free[1:], {}
        self.columns = self._columns()
        self._refuse_overflow()
        if self.format == "groups" and not (self.ours or options.format):
            lookalikes.refuse_repeats(self.rows)
        if options.split and self.format != "members":
            raise InputError('split= parts the members of a group; pass format="members" with it')
        if options.weight is not None and self.format == "groups":
            raise InputError("weight= applies to edges, members and contacts, not to a group list")

    @property
    def _is_annotated(self) -> bool:
        return bool(self.rows) and all(
            len(row.cells) > 2 and row.cells[2].startswith("{") for row in self.rows
        )

    def _refuse_overflow(self) -> None:
        """Cells beyond the header, in some rows only, are more vertices rather than a column."""
        widths = self.cells.widths
        if not self.header or self.format == "groups" or self.options.columns or self._is_annotated:
            return
        if widths.max() > max(len(self.header), 0 if self.format == "members" else widths.min()):
            raise InputError(
                f"line {self.file.line_of(self.rows[0], int(widths.argmax()))} has more cells than the header. "
                'For a vertex and its neighbours on each line, pass format="neighbours" with header=True; for a name '
                'and its members, format="named"; to ignore the rest, columns=[0, 1]'
            )

    def _weight_column(self) -> int | None:
        if self.options.weight is not None:
            return headers.position(self.options.weight, self.header, self.width, "weight")
        if re.match(r"%\s*(a?sym|bip)\b", self.banner) and self.width > 2:
            return 2
        words = [re.sub(r"[\W_]", "", name).casefold() for name in self.header or ()]
        return next((i for i, word in enumerate(words) if re.fullmatch(ties.WEIGHTS, word)), None)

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
        if options.split:
            return "members"
        if options.columns:
            chosen = [self.roles.get(i) for i in self._given()]
            if len(chosen) == 2:
                return "members" if chosen[0] == "group" else "edges"
            if len(chosen) == 3 and chosen[0] == "time":
                return "contacts"
            raise InputError(f"{len(chosen)} columns could be groups or contacts. {CHOICES}")
        if len(pair) == 2:
            if times and times[0] > min(pair):
                self._refuse_simultaneous([times[0], *pair])
            return "contacts" if times and times[0] < min(pair) else "edges"
        if len(pair) > 2:
            return "groups"
        if self._having("group") and self._having("member"):
            return "members"
        if options.weight is not None and len(self.free) == 3 and self.weight == self.free[2]:
            return "edges"
        if self.header and any(self.roles.values()) and len(self.free) > 1:
            raise InputError(
                f"its columns ({', '.join(self.header)}) do not say which hold vertices. If it describes vertices, "
                'pass it as attributes=. Otherwise name them: columns=["x", "y"] (--columns x,y) with '
                'format="edges", or with format="members" for a group and its member, adding split=";" if a cell '
                'has several. For vertices by groups, pass format="incidence"'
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
        if (
            re.match(r"%\s*a?sym\b", self.banner)
            or self._is_annotated
            or {".edges", ".edgelist"} & set(self.path.suffixes)
        ):
            return "edges"
        widths = self.cells.widths - (self.width - len(self.free))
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
                f"its rows have {usual} columns, and nothing says what they are.{hint} {CHOICES}"
            )
        lookalikes.refuse_lookalikes(
            [
                row._replace(cells=[row.cells[i] for i in self.free if i < len(row.cells)])
                for row in self.rows
            ],
            widths,
            self._labels_below_counts(),
        )
        if (
            self.skipped
            and (widths != 2).any()
            and not (self.header and self.is_unnamed)
            and not self.options.header
        ):
            raise InputError(
                f"line {self.file.sample[self.skipped - 1].line} is a header over rows of varying width. Pass "
                'format="groups" if each row is a group, or format="neighbours" with header=True for a vertex and its '
                "neighbours (--format)"
            )
        return "edges" if len(widths) > 1 and (widths == 2).all() else "groups"

    def _labels_below_counts(self) -> set[str] | None:
        if not lookalikes.may_count(self.rows[0], len(self.cells.widths) - 1):
            return None
        cells = self.cells.groups()[0][len(self.rows[0].cells) :]
        return set(map(str, numbered(cells)[0].tolist()))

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
            return pair if len(pair) > 1 else None if len(self.free) == self.width else self.free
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
            if not self.options.split:
                lookalikes.refuse_several_names(labels, self._is_one_row_per_group())
        return labels, positions

    def _is_one_row_per_group(self) -> bool:
        groups = (
            [row.cells[self.columns[0]] for row in self.rows]
            if self.format == "members" and self.columns
            else []
        )
        return len(set(groups)) == len(groups) > 0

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
            and len(padding) > (not self.header)
            and not set(MISSING).isdisjoint(labels)
            and (self.header or all(map(str.isdecimal, set(labels) - set(MISSING))))
        ):
            faults.append((padding[0], "looks like padding for short rows; leave such cells empty"))
        if faults:
            raise InputError(
                f"{faults[0][0]!r} {faults[0][1]}. If it is a label, say so by passing delimiter= (--delimiter)"
            )

    def records(self) -> dict[Hashable, Records]:
        """The records of each complex, by its value in the `by` column; without one, under None."""
        keys = None if self.by is None else typed(self._filled(self.by))
        labels, found = self._groups(keys) if self.format == "groups" else self._ties(keys)
        return {key: replace(each, labels=labels) for key, each in found.items()}

    def _groups(self, keys: np.ndarray | None) -> tuple[np.ndarray, dict[Hashable, Records]]:
        cells, sizes = self.cells.groups(self.columns)
        if self.header and self.is_unnamed:  # R pads short rows with NA
            kept = cells != ("NA" if cells.dtype == object else b"NA")
            cells, sizes = (
                cells[kept],
                np.bincount(np.repeat(range(len(sizes)), sizes)[kept], minlength=len(sizes)),
            )
        labels, members = self._vertices(cells)
        owners = _positions(None if keys is None else np.repeat(keys, sizes))
        return labels, {
            key: Records(members[owners.get(key, [])], sizes[rows]) for key, rows in _positions(keys).items()
        }

    def _ties(self, keys: np.ndarray | None) -> tuple[np.ndarray, dict[Hashable, Records]]:
        columns, origin = [self._filled(i) for i in self.columns or ()], slice(None)
        if self.options.split:
            names = (
                pd.Series(typed(columns[1]))
                .astype(str)
                .str.split(self.options.split, regex=False)
                .explode()
                .str.strip()
            )
            origin = names.index[names != ""].to_numpy()
            columns = [columns[0][origin], names[names != ""].to_numpy(object)]
        ends = columns[1:] if self.format == "members" else columns[-2:]
        labels, members = self._vertices(*ends)
        members = members.reshape(-1, len(ends))
        leading, found = members if self.format == "edges" else typed(columns[0]), {}
        is_tie, noun = self._is_tie(members, len(labels))
        for key, rows in _positions(None if keys is None else keys[origin]).items():
            if is_tie is None:
                found[key] = self._records(leading[rows], members[rows])
                continue
            kept = is_tie[origin][rows]
            found[key] = each = self._records(leading[rows][kept], members[rows][kept])
            each.vertices, each.dropped = (
                np.sort(pd.unique(members[rows].ravel())),  # numpy's own takes ten times as long
                {"self-loop": each.dropped.get("self-loop", 0), noun: int((~kept).sum())},
            )
        return labels, found

    def _is_tie(self, members: np.ndarray, count: int) -> tuple[np.ndarray | None, str]:
        """For each row, or None if all are; and what the others are called."""
        is_all_pairs = (
            self.format == "edges"
            and count > 2
            and len(members)
            in (count * (count - 1) // 2, count * (count + 1) // 2, count * (count - 1), count**2)
        )
        if self._is_annotated:
            weights = ties.annotated_weights([row.cells for row in self.file.rows(self.rows[0])])
        elif self.weight is not None and self.weight not in (self.columns or ()):
            weights = ties.numbers(self.cells.column(self.weight))
        else:
            if not self.options.columns:
                names = self.header or []
                unknown = {
                    i: f'"{names[i]}"' if i < len(names) and not self.is_unnamed else str(i)
                    for i in self.free
                    if i not in (self.columns or ()) and not self.roles.get(i) and names[i : i + 1] != [""]
                }
                ties.refuse_unnamed_ties(self.cells, self.rows, unknown, is_all_pairs)
            return None, ""
        if np.isnan(weights).any() and (is_all_pairs or self.options.weight is not None):
            line = self.file.line_of(self.rows[0], int(np.isnan(weights).argmax()))
            raise InputError(
                f"line {line} has no number for its weight, so it may be no tie; write one, or 0"
            )
        if (
            re.match(r"%\s*(a?sym|bip)\b(?!.*(signed|\s(multi)?weighted))", self.banner)
            and (weights == -1).any()
        ):
            times = ties.numbers(self.cells.column(3)) if self.width > 3 else None
            pairs = numbered(self.cells.column(0), self.cells.column(1))[1].reshape(-1, 2)
            return ties.surviving(
                pairs, weights, times, not re.match(r"%\s*sym", self.banner)
            ), "superseded row"
        return (weights != 0 if (weights == 0).any() else None), "zero weight"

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
        if self.columns and self.title != FORMATS["named"]:
            details.append(f"columns {', '.join(names[i] for i in self.columns)}")
            if ignored := [
                names[i]
                for i in self.free
                if i not in self.columns and (i != self.weight or self.options.weight is None)
            ]:
                details.append(f"ignoring {', '.join(ignored[:8])}{', …' * (len(ignored) > 8)}")
        return f"{self.title} ({'; '.join(details)})"


def _positions(keys: np.ndarray | None) -> dict:
    if keys is None:
        return {None: slice(None)}
    found = pd.Series(keys).groupby(keys, sort=True).indices
    return dict(zip(label_array(found).tolist(), found.values(), strict=True))

"""What the rows and columns of a delimited file mean: groups, edges, members or contacts."""

import re

import numpy as np
import pandas as pd

from maxent.files import headers, lookalikes
from maxent.files.delimited import DELIMITERS, Cells
from maxent.files.lookalikes import CHOICES
from maxent.files.source import Source
from maxent.files.text import numbered
from observables.complexes.complex import Complex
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


class Layout:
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
        named = (options.by, options.weight, options.time)
        wanted = [*options.columns, *(each for each in named if each is not None)]
        self.header, self.skipped = headers.split(
            self.file.sample, wanted, False if self.ours else options.header
        )
        self.rows = self.file.sample[self.skipped :]
        if not self.rows and not self.ours:
            raise InputError("it has a header but no data")
        self.cells = self.file.cells(self.rows[0], self.header) if self.rows else Cells([])
        self.header = self.header or self._commented_header()
        self.width = max(int(self.cells.widths.max(initial=0)), len(self.header or ()))
        self.by, self.time = self._named("by"), self._named("time")
        self.is_unnamed = not self.header or headers.is_default(self.header)
        has_row_names = bool(self.header and not self.header[0] and self.is_unnamed)
        self.free = [i for i in range(has_row_names, self.width) if i not in (self.by, self.time)]
        names = [] if self.is_unnamed else self.header or []
        self.roles = {i: headers.role(name) for i, name in enumerate(names) if i not in (self.by, self.time)}
        self.weight = self._weight_column()
        self.format = "groups" if self.ours else options.format or self._format()
        self.title = FORMATS[self.format]
        if self.format == "named":
            self.format, self.free, self.roles = "groups", self.free[1:], {}
        self.columns = self._columns()
        self.time = self._time_column()
        if options.window is not None and self.time is None:
            raise InputError(
                f"window= applies to contacts and other timed records, not to {self.title} without times"
            )
        self._refuse_overflow()
        if self.format == "groups" and not (self.ours or options.format):
            lookalikes.refuse_repeats(self.rows)
        if options.split and self.format != "members":
            raise InputError('split= parts the members of a group; pass format="members" with it')
        if options.weight is not None and self.format == "groups":
            raise InputError("weight= applies to edges, members and contacts, not to a group list")

    def _named(self, option: str) -> int | None:
        column = getattr(self.options, option)
        return None if column is None else headers.position(column, self.header, self.width, option)

    def line_of(self, index: int) -> int:
        return self.file.line_of(self.rows[0], index)

    @property
    def is_konect(self) -> bool:
        return bool(re.match(r"%\s*(a?sym|bip)\b", self.banner))

    @property
    def is_annotated(self) -> bool:
        return bool(self.rows) and all(
            len(row.cells) > 2 and row.cells[2].startswith("{") for row in self.rows
        )

    def _refuse_overflow(self) -> None:
        """Cells beyond the header, in some rows only, are more vertices rather than a column."""
        widths = self.cells.widths
        if not self.header or self.format == "groups" or self.options.columns or self.is_annotated:
            return
        if widths.max() > max(len(self.header), 0 if self.format == "members" else widths.min()):
            raise InputError(
                f"line {self.line_of(int(widths.argmax()))} has more cells than the header. "
                'For a vertex and its neighbours on each line, pass format="neighbours" with header=True; for a name '
                'and its members, format="named"; to ignore the rest, columns=[0, 1]'
            )

    def _weight_column(self) -> int | None:
        if self.options.weight is not None:
            return self._named("weight")
        if self.is_konect and self.width > 2:
            return 2
        return next((i for i, name in enumerate(self.header or ()) if headers.is_weight(name)), None)

    def _time_column(self) -> int | None:
        if self.format == "contacts" and self.columns:
            return self.columns[0]
        if self.time is not None or self.columns is None:
            return self.time
        if self.is_konect and self.width > 3:
            return 3
        names = {i: name for i, name in enumerate(self.header or ()) if i not in self.columns}
        return next((i for i, name in names.items() if name == headers.time_among(names.values())), None)

    def _commented_header(self) -> list[str] | None:
        """Column names in the last comment, as in SNAP's files."""
        names = re.split(r"[\s,;]+", "".join(self.file.comments[-1:]).strip("#% \t,;"))
        fits = self.rows and len(names) == len(self.rows[0].cells) and all(map(headers.role, names))
        return names if fits and not self.ours else None

    def _having(self, role: str) -> list[int]:
        if role == "time" and self.time is not None:
            return [self.time]
        return [i for i, each in self.roles.items() if each == role]

    def _pair(self) -> list[int]:
        ends = self._having("source") + self._having("target")
        return ends if len(ends) == 2 else self._having("numbered")

    def _format(self) -> str:
        options, pair = self.options, self._pair()
        has_groups = len(pair) > 2 or options.split or (self._having("group") and self._having("member"))
        if options.window is not None and self.time is None and (options.columns or not has_groups):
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
            return self._of_pairs(pair)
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
        shape = self._format_by_shape()
        return self._of_pairs(self.free[:2]) if shape == "edges" and self.time is not None else shape

    def _of_pairs(self, pair: list[int]) -> str:
        times = self._having("time")
        if self.options.window is not None:
            return "contacts"
        if times and times[0] > min(pair):
            self._refuse_simultaneous([times[0], *pair])
        return "contacts" if times and times[0] < min(pair) else "edges"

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
            or self.is_annotated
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
        lead = [self.time] if self.format == "contacts" and self.time is not None else []
        if self.options.columns:
            chosen = lead + [i for i in self._given() if i not in lead]
        elif needed is None:
            return pair if len(pair) > 1 else None if len(self.free) == self.width else self.free
        elif self.format == "members":
            named = self._having("group")[:1] + self._having("member")[:1]
            chosen = named if len(named) == 2 else self.free[:2]
        elif len(pair) == 2:
            chosen = (self._having("time")[:1] if self.format == "contacts" else []) + pair
            self._refuse_unexplained(min(pair))
        else:
            chosen = (lead + self.free)[: len(needed)]
        if needed and (len(chosen) != len(needed) or len(set(chosen)) < len(chosen)):
            raise InputError(
                f"{FORMATS[self.format]} needs {len(needed)} columns, ({', '.join(needed)}); give them with columns="
            )
        return chosen

    def _refuse_unexplained(self, first_end: int) -> None:
        for i in range(first_end):
            name = (self.header or [])[i]
            if i in (self.by, self.time) or self.roles[i] == "time" or name.casefold() in ("weight", "type"):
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

    def __str__(self) -> str:
        """How the file is being read."""
        names = [*(self.header or ()), *map(str, range(len(self.header or ()), self.width))]
        details = [f"split by {DELIMITERS.get(self.file.delimiter, repr(self.file.delimiter))}"]
        if self.skipped:
            details.append(f"data from line {self.rows[0].line}")
        if self.columns and self.title != FORMATS["named"]:
            details.append(f"columns {', '.join(names[i] for i in self.columns)}")
            used = [*self.columns, *[self.weight] * (self.options.weight is not None)]
            for what, i in (("times", self.time), ("repeats", self.weight)):
                if self.options.in_full and i is not None and i not in self.columns:
                    details.append(f"{what} from {names[i]}")
                    used.append(i)
            if ignored := [names[i] for i in self.free if i not in used]:
                details.append(f"ignoring {', '.join(ignored[:8])}{', …' * (len(ignored) > 8)}")
        return f"{self.title} ({'; '.join(details)})"

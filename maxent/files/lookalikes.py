"""Evidence that delimited rows, though they could be read as groups or edges, are something else."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from maxent.files import headers
from maxent.files.delimited import MISSING, NUMBER, Row
from observables.errors import InputError

CHOICES = (
    'Say which: format="groups" if each row is a group; format="edges" with columns=[0, 1] for pairs; '
    'format="contacts" with columns=[0, 1, 2] for time, source and target; or format="adjacency" or "incidence" for '
    "a matrix. Columns count from 0; on the command line, write --format edges --columns 0,1"
)
_AS_GROUPS = 'pass format="groups" (--format groups) to read it as it stands'
_AS_MATRIX = 'For that, pass format="adjacency" or "incidence"'
_AS_NAMED = 'For a name and then its members, pass format="named"'
_SYNTAX = re.compile(
    r"```.*|//.*|(.*\s)?[#%](\s.*)?|[^(\[{]*[)\]}].*|.*[(\[{][^)\]}]*|.*:|\*\w+|<\w.*|<?[-=]+>?|.*\w=.*|[|:]"
)
_LISTS = (
    r"members|authors|friends|neighbou?rs|nodes|vertices|participants|genes|alters|targets|simplices|facets"
)


def refuse_lookalikes(rows: Sequence[Row], widths: np.ndarray, labels: set[str] | None) -> None:
    """`rows` are the first ones, and `widths` those of all. `labels` lie below a first row that may count them."""
    if labels is not None:
        _refuse_size_line(rows[0].line, [*map(int, rows[0].cells)], widths[1:], labels)
    for row, others in ((rows[0], widths[1:]), (rows[-1], widths[:-1])):
        wordy = len(row.cells) != 2 and not all(map(NUMBER.fullmatch, row.cells))
        if len(others) > 4 and wordy and (others == 2).all() and _is_alone(row, rows):
            raise _stray(row.line, "a title or a note")
    for row in rows:
        if (
            len(row.cells) > 2
            and re.fullmatch(r"-?\d*\.(?!0$)\d+", row.cells[-1])
            and not re.search(r"\d\.\d", row.cells[0])
        ):
            raise InputError(f"line {row.line} ends in {row.cells[-1]}, which looks like a weight. {CHOICES}")
        if odd := next(filter(_SYNTAX.fullmatch, row.cells), None):
            raise InputError(
                f"line {row.line} has {odd!r}, which looks like the syntax of another format. For a vertex and its "
                f'neighbours on each line, pass format="neighbours". {_AS_NAMED}; if it is a label, {_AS_GROUPS}'
            )
    if (widths != 2).any() and (evidence := _against_groups(rows, len(widths))):
        raise InputError(f"{evidence}. Otherwise {_AS_GROUPS}")


def refuse_repeats(rows: Sequence[Row]) -> None:
    filled = ([cell for cell in row.cells if cell] for row in rows)
    if sum(len(row) > max(len(set(row)), 2) for row in filled) > max(len(rows) / 2, 1):
        raise InputError(f"most rows repeat a value, as a matrix does. {_AS_MATRIX}. Otherwise {_AS_GROUPS}")


def may_count(first: Row, rest: int) -> bool:
    """Whether the first row could be a line of counts, which is worth a look at all the labels."""
    cells = first.cells
    return (
        rest > 2
        and len(cells) <= 3
        and all(map(str.isdecimal, cells))
        and (len(cells) == 1 or str(rest) in cells)
    )


def _refuse_size_line(line: int, counts: list[int], widths: np.ndarray, labels: set[str]) -> None:
    top = max((int(each) for each in labels if each.isdecimal()), default=0)
    sizes = {len(labels), top, top + 1}
    if len(counts) == 1:
        is_new_or_idle = counts[0] == len(labels) or (counts[0] == top + 1 and "0" in labels)
        found = counts[0] == len(widths) or is_new_or_idle
    else:
        others = [*counts]
        others.remove(len(widths))
        is_long = len(widths) >= 10 and max(others) >= len(labels) - 1
        found = (
            is_long
            or bool(set(others) & {*sizes, widths.sum() / 2})
            and (len(widths) > 3 or (widths != 2).any())
        )
    if found:
        raise _stray(
            line, "a size line (if line i below it lists the neighbours of i, as in METIS, convert the file)"
        )


def _is_alone(row: Row, rows: Sequence[Row]) -> bool:
    return sum(not set(row.cells).isdisjoint(each.cells) for each in rows) == 1


def _kind(cell: str) -> str:
    if re.match(r"\d{4}-\d\d-\d\d|\d\d?[/.]\d\d?[/.]\d\d", cell) or re.fullmatch(r"1\d{9}(\d{3})?", cell):
        return "time"
    return "missing" if cell in MISSING else "number" if NUMBER.fullmatch(cell) else "text"


def _against_groups(sample: Sequence[Row], total: int) -> str | None:
    rows, first = [[cell for cell in row.cells if cell] for row in sample], sample[0]
    is_numeric = [[bool(NUMBER.fullmatch(cell)) for cell in row] for row in rows]
    long, heads = [row for row in rows if len(row) > 2], [row[0] for row in rows]
    is_heading = (
        re.fullmatch(_LISTS, cell.casefold())
        or (len(cell) > 1 and headers.role(cell) not in (None, "numbered"))
        for cell in rows[0]
    )
    if len(rows) > 1 and sum(map(bool, is_heading)) > len(rows[0]) / 3 and _is_alone(first, sample):
        return (
            f"line {first.line} looks like a header. For a vertex and its neighbours on each line, pass "
            'format="neighbours" with header=True; for a name and its members, format="named" with header=True'
        )
    if len(rows) < 3:
        return None
    if sum(not row[0] and len(row) > 1 and all(row[1:]) for row in is_numeric) > len(rows) / 2:
        return f"its lines begin with a word and go on with numbers, so that may be a keyword or a name. {_AS_NAMED}"
    for end, rest in ((0, slice(1, None)), (-1, slice(-1))):
        usual = {"missing", *(_kind(cell) for row in rows for cell in row[rest])}
        if sum(len(row) > 1 and _kind(row[end]) not in usual for row in rows) > max(len(rows) / 3, 1):
            which = f"its first column is unlike the others. {_AS_NAMED}"
            return "its rows end in what may be a weight or a time; remove those" if end else which
    if len(rows) > 7 and heads in ([str(i + start) for i in range(len(rows))] for start in (0, 1)):
        return f'its first column counts the rows. For adjacency lists, pass format="neighbours". {_AS_NAMED}'
    if sum("" in row.cells[1:] for row in sample) > len(rows) / 2:
        return f"most rows have gaps, as a matrix may. {_AS_MATRIX}"
    if all(row[0] == str(len(row) - 1) for row in rows):
        return f"each line begins with the number of cells that follow. {_AS_NAMED}"
    seconds = Counter(row[1] for row in rows if len(row) > 1)
    word, count = seconds.most_common(1)[0] if seconds else ("", 0)
    if count == len(long) == seconds.total() > 2 and not NUMBER.fullmatch(word):
        return f'its second column is always {word!r}. For a relation, pass format="sif"; for a description, "gmt"'
    if (
        len(rows) == total > 3
        and len(set(heads)) == total
        and all(set(heads).issuperset(row) for row in rows)
        and long
    ):
        return 'every vertex begins one line, as in an adjacency list. For that, pass format="neighbours"'
    stems = {re.sub(r"\d+$|[ _]\w$", "", head) for head in heads}
    others = {re.sub(r"\d+$|[ _]\w$", "", cell) for row in rows for cell in row[1:]}
    if len(set(heads)) == len(rows) and len(stems) == 1 and "" not in stems and not stems & others:
        return f"its first column looks like the groups' names. {_AS_NAMED}"
    return None


def refuse_several_names(labels: np.ndarray, is_one_per_group: bool) -> None:
    """A cell such as "ann; bob" is not one vertex, though "Lee, Ann" is."""
    text = "\n".join(labels)
    for mark in (mark for mark in (";", "|", ",", " and ") if mark in text):
        lists = {label: [part.strip() for part in label.split(mark)] for label in labels if mark in label}
        parts = Counter(part for each in lists.values() for part in set(each) if part)
        is_shared = mark in ";|" and (is_one_per_group or max(parts.values(), default=0) > 1)
        is_uneven = is_one_per_group and len({*map(len, lists.values())}) > 1
        known = set(labels) if mark in ";|" or is_one_per_group else set()
        if is_shared or is_uneven or not known.isdisjoint(parts):
            raise InputError(
                f"{next(iter(lists))!r} looks like several names. For a group and all its members on each row, pass "
                f'format="members" with split="{mark}" (--split); if it is one label, name the delimiter= (--delimiter)'
            )


def _stray(line: int, what: str) -> InputError:
    return InputError(
        f'line {line} looks like {what}, not data. Begin it with "# " to skip it, or {_AS_GROUPS}'
    )

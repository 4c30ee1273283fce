"""Which row of a delimited file is its header, and what the columns' names say they hold."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from maxent.files.delimited import NUMBER, Row
from observables.errors import InputError

_PEOPLE = (
    "node|vertex|person|member|user|author|actor|individual|character|protein|gene|student|participant|name"
)
_ROLES = {
    "source": rf"(source|from|src|sender|ego|tail|origin|caller)({_PEOPLE})?(id)?",
    "target": rf"(target|to|dst|tgt|dest|destination|receiver|recipient|alter|head|callee)({_PEOPLE})?(id)?",
    "time": r"time|timestamp|date|datetime|ts|t",
    "group": r"(group|hyperedge|edge|simplex|facet|event|paper|article|committee|team|meeting)(id|name)?",
    "member": rf"({_PEOPLE})(id|name)?s?",
    "numbered": rf"({_PEOPLE}|id|v|n)(id)?(\d+|[abij])|[ijuv]",
    "other": r"weights?|value|count|type|label|role|id|index|household|year",
}
_WEIGHTS = r"(edge|tie|link)?(weights?|strength|value|count|freq|frequency)|w|tie"
_MOST_TITLES = 5


def _word(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def role(name: str) -> str | None:
    word = _word(name)
    return next((each for each, pattern in _ROLES.items() if re.fullmatch(pattern, word)), None)


def is_weight(name: str) -> bool:
    return bool(re.fullmatch(_WEIGHTS, _word(name)))


def time_among(names: Iterable[str]) -> str | None:
    """The name that best says when a record was made."""
    ranked = [
        (role(name) != "time", name)
        for name in names
        if role(name) == "time" or _word(name) in ("year", "start")
    ]
    return min(ranked, key=lambda each: each[0])[1] if ranked else None


def is_total(name: str) -> bool:
    return bool(re.fullmatch(r"((grand|sub) ?)?(totals?|sum|mean|average|median|count):?", name.casefold()))


def is_default(header: Sequence[str]) -> bool:
    """Whether R or pandas made up these names, which say nothing."""
    names = list(header[not header[0] :])
    made = (
        [f"{stem}{i + start}" for i in range(len(names))] for stem, start in (("V", 1), ("X", 1), ("", 0))
    )
    return len(names) > 1 and names in made


def _made_by_a_program(sample: list[Row]) -> list[str] | None:
    """The header over R's row names, which has a cell too few; or one of default names."""
    first, rows = sample[0].cells, [row.cells for row in sample[1:]]
    is_text = not any(map(NUMBER.fullmatch, first))
    if rows and is_text and all(len(row) == len(first) + 1 and row[0].isdecimal() for row in rows):
        is_counted = [row[0] for row in rows] == [str(i + 1) for i in range(len(rows))]
        is_named = is_default(first) or any(map(role, first))
        if len({row[0] for row in rows}) == len(rows) and (
            is_named or (is_counted and not _recurs(sample, 0))
        ):
            return ["", *first]
    if not rows or not is_default(first) or max(map(len, rows)) > len(first):
        return None
    cells = [cell for row in rows for cell in row if cell]
    if is_text:
        return None if any(re.fullmatch(r"[VX]\d+", cell) for cell in cells) else first
    is_foreign = not any(NUMBER.fullmatch(row[0]) for row in rows) or any(
        cell.endswith(".0") for cell in cells
    )
    return first if not first[0] or is_foreign else None


def position(column: int | str, header: Sequence[str] | None, width: int, option: str) -> int:
    """The place of a column that the user gave by name, in any letter case, or by number from 0."""
    folded = [name.casefold() for name in header or ()]
    if isinstance(column, str) and folded.count(column.casefold()) == 1:
        return folded.index(column.casefold())
    if str(column).isdecimal() and int(column) < width:
        return int(column)
    choices = f"its columns are {', '.join(header)}" if header else f"they are numbered 0 to {width - 1}"
    raise InputError(f"{option} names {column!r}, which is not one column of the file; {choices}")


def split(
    sample: list[Row], wanted: Sequence[int | str], header: bool | None
) -> tuple[list[str] | None, int]:
    """The header's names, if there is one, and how many rows stand above the data, titles included.

    `wanted` has the columns that the user named or numbered; `header` is the user's word, if given.
    """
    if header is False:
        return None, 0
    if sample and (made := _made_by_a_program(sample)):
        return made, 1
    named = {each.casefold() for each in wanted if isinstance(each, str) and not each.isdecimal()}
    numbered = [int(each) for each in wanted if str(each).isdecimal()]
    numeric = [all(NUMBER.fullmatch(cell) for cell in _chosen(row.cells, numbered) if cell) for row in sample]
    for index, row in enumerate(sample[: _MOST_TITLES + 1]):
        if named & {cell.casefold() for cell in row.cells} or (not named and _is_header(sample, index)):
            return row.cells, index + 1
        if numeric[index]:
            break
    if header:
        return sample[0].cells, 1
    top = numeric.index(True) if any(numeric) else 0
    if 0 < top <= _MOST_TITLES and all(numeric[top:]) and not _recurs(sample, top - 1):
        last = sample[top - 1].cells
        if len(sample) - top >= 5 or all(role(cell) for cell in last) or any(" " in cell for cell in last):
            return (last if len(last) == len(sample[top].cells) else None), top
        if all(cell.isalpha() and cell.isascii() and cell.islower() for cell in last):
            raise _doubt(sample[0])
    first, below = sample[0].cells, [row.cells for row in sample[1:]]
    if _recurs(sample, 0):
        return None, 0
    if _heads_numbers(first, below) or (_has_series(first, below) and any(map(role, first))):
        return first, 1
    is_named = any(role(cell) in ("source", "target", "member") and len(cell) > 3 for cell in first)
    if is_named or _has_series(first, below) or _stands_apart(first, below):
        raise _doubt(sample[0])
    return None, 0


def _heads_numbers(first: list[str], below: list[list[str]]) -> bool:
    """Words alone, over rows as wide, of which one column holds only numbers."""
    is_table = len(below) > 1 and len(first) > 2 and {len(row) for row in below} == {len(first)}
    columns = zip(*below, strict=True) if is_table and not any(map(NUMBER.fullmatch, first)) else ()
    return any(all(map(NUMBER.fullmatch, column)) for column in columns)


def _has_series(first: list[str], below: list[list[str]]) -> bool:
    """Names such as friend1 and friend2, like which no label is."""
    stems = (cell[:-1] for cell in first if re.fullmatch(r"\D\D+1", cell) and f"{cell[:-1]}2" in first)
    return any(below and not any(cell.startswith(stem) for row in below for cell in row) for stem in stems)


def _stands_apart(first: list[str], below: list[list[str]]) -> bool:
    """Words in a letter case of their own; or the only row of many that shares no label with another."""
    if not all(cell.isalpha() for cell in first) or len(below) < 3 or max(map(len, below)) > len(first):
        return False
    seen = Counter(cell for row in below for cell in row)
    cases = [{(cell.islower(), cell.isupper()) for cell in each} for each in (first, seen)]
    is_only = len(below) >= 20 and all(any(seen[cell] > 1 for cell in row) for row in below)
    return is_only or cases[0].isdisjoint(cases[1])


def _chosen(cells: list[str], numbered: list[int]) -> list[str]:
    return [cells[i] if i < len(cells) else "absent" for i in numbered] or cells


def _is_header(sample: list[Row], index: int) -> bool:
    roles = [role(cell) for cell in sample[index].cells]
    if {"source", "target"} <= set(roles) or {"group", "member"} <= set(roles):
        return True
    # Words such as node1, or single letters, are labels where the rows below use the same kind.
    below = [cell for row in sample[index + 1 : index + 20] for cell in row.cells]
    if _recurs(sample, index) or any(
        role(cell) == "numbered" or re.fullmatch(r"[a-z]", cell) for cell in below
    ):
        return False
    return bool(below) and len(roles) - roles.count(None) >= 2


def _recurs(sample: list[Row], index: int) -> bool:
    words = set(sample[index].cells) - {""}
    return any(
        not words.isdisjoint(row.cells) and row.cells != sample[index].cells for row in sample[index + 1 :]
    )


def _doubt(row: Row) -> InputError:
    return InputError(
        f"line {row.line} ({', '.join(row.cells)[:60]}) may be a header or may hold labels; "
        "pass header=True or header=False (--header, --no-header)"
    )

"""A file's text, and labels written as text."""

import gzip
import re
import zlib
from pathlib import Path

import numpy as np
import pandas as pd

from maxent.files.factorize import byte_order, factorized, small_integers
from observables.complexes.labels import label_array, number
from observables.errors import InputError, TooLargeError

MAX_BYTES = 4 * 2**30
PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,999}")


# pandas writes 3.0 in a column that has gaps, and R writes 1e+05.
_WHOLE = re.compile(rf"({PLAIN_INTEGER.pattern})(\.0)?|[1-9]e\+[01]\d")


def text_of(path: Path, encoding: str | None = None) -> str:
    """The text of a file, which may be gzipped."""
    try:
        with path.open("rb") as raw:
            packed = raw.peek(2)[:2] == b"\x1f\x8b"
            stream = gzip.GzipFile(fileobj=raw) if packed else raw
            data = bytearray()
            while (
                (block := stream.read(2**24)) and len(data) <= MAX_BYTES and (encoding or b"\0" not in block)
            ):
                data += block
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"it cannot be read: {getattr(error, 'strerror', None) or error}") from None
    if len(data) > MAX_BYTES:
        raise TooLargeError(f"{path.name} passes the limit of {MAX_BYTES // 2**30} GiB of text; split it")
    remedy = 'name its encoding, such as encoding="cp1252" or "utf-16" (--encoding), or save it as CSV UTF-8'
    if block:
        raise InputError(f"it is binary or UTF-16, not UTF-8 text; {remedy}")
    try:
        text = data.decode(encoding or "utf-8").removeprefix("\ufeff")
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(f"line {line} is not {encoding or 'UTF-8'} text; {remedy}") from None
    except LookupError:
        raise InputError(f"encoding={encoding!r} is not a text encoding that Python knows") from None
    if encoding and "\0" in text:
        raise InputError(f"it is not {encoding} text; {remedy}")
    if not text or text.isspace():
        raise InputError("it is empty")
    return text


def typed(cells: np.ndarray) -> np.ndarray:
    """Labels from text: integers if every one is a plain integer, and otherwise the text itself."""
    labels, positions = numbered(cells)
    return labels[positions]


def numbered(*columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The same as the distinct labels in order, and the position of each cell of the columns, row by row.

    Cells are text, or UTF-8 bytes of one fixed width.
    """
    if columns[0].dtype.kind == "S":
        if (integers := small_integers(columns)) is not None:
            return number(integers)
        codes, distinct = factorized(columns)
    else:
        codes, distinct = pd.factorize(np.column_stack(columns).ravel())
        distinct = np.array([str(cell) for cell in distinct], object)
    raw = distinct.astype(np.dtypes.StringDType())
    text = np.strings.strip(raw) if distinct.dtype.kind == "S" else raw
    if all(map(_WHOLE.fullmatch, text)):
        text = np.strings.replace(text, ".0", "")
        for place in np.flatnonzero(np.strings.find(text, "e") > 0):
            text[place] = str(int(float(text[place])))
        labels, positions = number(
            text.astype(np.int64)
            if np.strings.str_len(text).max(initial=0) < 19
            else label_array(map(int, text))
        )
    elif distinct.dtype.kind == "S" and (text == raw).all():
        order, positions = byte_order(distinct), np.empty(len(distinct), np.int32)
        labels, positions[order] = distinct[order].astype(text.dtype).astype(object), np.arange(len(order))
    else:
        labels, positions = np.unique(text, return_inverse=True)
        labels = labels.astype(object)
    return labels, positions.astype(np.int32)[codes]


def escaped(label: int | str) -> str:
    """A label as a cell of our own files, which no spreadsheet runs and `unescaped` undoes.

    Text gets a leading apostrophe unless it starts with a letter or digit and is not an integer.
    """
    if isinstance(label, int):
        return str(label)
    cell = label if label[:1].isalnum() and not PLAIN_INTEGER.fullmatch(label) else f"'{label}"
    return cell if re.fullmatch(r"['\w]+", cell) else '"' + cell.replace('"', '""') + '"'


def unescaped(cell: str) -> int | str:
    return int(cell) if PLAIN_INTEGER.fullmatch(cell) else cell.removeprefix("'")

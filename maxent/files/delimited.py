"""Delimited text as rows of cells: comments, the one delimiter, quotes and padding."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from observables.errors import InputError

DELIMITERS = {"\t": "tabs", ";": "semicolons", ",": "commas", " ": "spaces"}
NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|\.\d+)([eE][+-]?\d+)?")

MISSING = ("", "NA", "N/A", "n/a", "NaN", "nan", "null")
SPREADSHEET_ERROR = r"#(?:REF!|DIV/0!|N/A|NAME\?|VALUE!|NUM!)"

_SAMPLE = 2000
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_COMMENT = re.compile(r'[ \t]*"?[#%]([\s#%!,;"-]|$)')
_MARKED = re.compile(rf'[ \t]*"?(?!{SPREADSHEET_ERROR})[#%]')
_QUOTED = re.compile(r'"[^"]*"')
_NUMBERS = re.compile(r'[-+\d.\s,;"]+')


class Row(NamedTuple):
    line: int
    offset: int
    cells: list[str]


@dataclass
class Cells:
    """Rows of text without their trailing empty cells; or full columns, where a file is that regular."""

    rows: list[list[str]] | None = None
    columns: list[np.ndarray] | None = None

    @cached_property
    def widths(self) -> np.ndarray:
        if self.columns is not None:
            return np.full(len(self.columns[0]), len(self.columns), np.int32)
        return np.fromiter(map(len, self.rows or ()), np.int32)

    def column(self, index: int) -> np.ndarray:
        if self.columns is not None:
            return self.columns[index]
        return np.array([row[index] if index < len(row) else "" for row in self.rows or ()], object)

    def groups(self, indices: list[int] | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The filled cells of these columns, or of all, row after row; and how many each row has."""
        if self.columns is not None:
            chosen = [self.columns[i] for i in indices or range(len(self.columns))]
            return np.column_stack(chosen).ravel(), np.full(len(chosen[0]), len(chosen), np.int32)
        rows = self.rows or []
        if indices is not None:
            rows = [[row[i] for i in indices if i < len(row)] for row in rows]
        rows = [[cell for cell in row if cell] if "" in row else row for row in rows]
        return np.array(list(chain.from_iterable(rows)), object), np.fromiter(map(len, rows), np.int32)


class Delimited:
    """A delimited file. `sample` has its first rows, and `comments` the comment lines among them."""

    def __init__(
        self, text: str, delimiter: str | None = None, hashtags: bool = False, verbatim: bool = False
    ) -> None:
        """With `hashtags`, a line such as "#tag" is data; with `verbatim`, cells keep their outer spaces."""
        self.text, self.verbatim = text if verbatim else text.replace("\xa0", " "), verbatim
        lines = [match[0] for match in islice(_LINE.finditer(text), _SAMPLE)]
        self.comment = self._comment_pattern(lines, hashtags)
        self.comments = [line.strip().strip('"') for line in lines if self.comment.match(line)]
        data = [_QUOTED.sub("q", line).strip() for line in lines if not self.comment.match(line)]
        data = [line for line in data if line.strip(" \t,;") and not line.startswith("sep=")]
        self.delimiter = (
            _named(delimiter) if delimiter else "," if verbatim and not data else _delimiter(data, verbatim)
        )
        if self.delimiter == " " and "\t" in text:
            self.text = self.text.replace("\t", " ")
        self.sample = list(islice(self.rows(), _SAMPLE))
        if not self.sample and not verbatim:
            raise InputError("it holds no data, only comments or empty rows")

    @staticmethod
    def _comment_pattern(lines: list[str], hashtags: bool) -> re.Pattern[str]:
        doubtful = [
            (i, line) for i, line in enumerate(lines, 1) if _MARKED.match(line) and not _COMMENT.match(line)
        ]
        others = [line for line in lines if line.strip() and not _MARKED.match(line)]
        if others and all(_NUMBERS.fullmatch(line) for line in others[-len(others) // 2 :]):
            return _MARKED  # no label among numbers begins with #
        if doubtful and not hashtags and not re.match(r"(?i)\W*(source|from)\b", doubtful[0][1]):
            number, line = doubtful[0]
            raise InputError(
                f"line {number}, {line.strip()[:40]!r}, may be a comment or may hold labels. Put a space after "
                'the first character for a comment, or pass format="groups" or format="edges" (--format) for labels'
            )
        return _COMMENT

    def rows(self, first: Row | None = None) -> Iterator[Row]:
        """The rows that hold anything, from `first` on."""
        number, offset = (first.line - 1, first.offset) if first else (0, 0)
        begun: tuple[int, int] | None = None  # a quoted cell may run over several lines

        def lines() -> Iterator[str]:
            nonlocal number, begun
            for match in _LINE.finditer(self.text, offset):
                number += 1
                if begun or not self.comment.match(match[0]):
                    begun = begun or (number, match.start())
                    yield match[0]

        try:
            for cells in csv.reader(lines(), delimiter=self.delimiter, skipinitialspace=True, strict=True):
                place, begun = begun or (0, 0), None
                cells = cells if self.verbatim else [cell.strip() for cell in cells]
                while cells and not cells[-1]:
                    cells.pop()
                if cells and not (place[0] == 1 and cells[0].startswith("sep=")):
                    yield Row(*place, cells)
        except csv.Error as error:
            raise InputError(
                f"line {(begun or (number,))[0]} has a misplaced quote or an overlong cell ({error})"
            ) from None

    def cells(self, first: Row, header: list[str] | None = None) -> Cells:
        """Everything from the row `first` on, less any repeats of the header."""
        if len(self.sample) == _SAMPLE and not self.verbatim and (columns := self._regular(first, header)):
            return Cells(columns=columns)
        return Cells([row.cells for row in self.rows(first) if row.cells != header])

    def line_of(self, first: Row, index: int) -> int:
        return next(islice(self.rows(first), index, None)).line

    def _regular(self, first: Row, header: list[str] | None) -> list[np.ndarray] | None:
        """The columns as bytes, if no cell needs the rules in `rows`."""
        from maxent.files.splitting import split_columns

        rows = [row.cells for row in self.sample if row.line >= first.line]
        if len(set(map(len, rows))) > 1 or not self.delimiter.isascii():
            return None
        longest, count = max(len(cell.encode()) for row in rows for cell in row), len(first.cells)
        body = memoryview(self.text.encode())[len(self.text[: first.offset].encode()) :]
        columns = split_columns(body, self.delimiter, count, longest)
        if columns and header and len(header) >= count and (columns[-1] == header[count - 1].encode()).any():
            return None
        return columns


def _named(delimiter: str) -> str:
    delimiter = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}.get(
        delimiter, delimiter
    )
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise InputError(f'delimiter must be one character, or "tab" or "space"; got {delimiter!r}')
    return delimiter


def _delimiter(lines: list[str], sure: bool) -> str:
    """The one delimiter of these lines, from which quoted text has been removed."""
    numeric = [bool(_NUMBERS.fullmatch(line)) for line in lines]
    if any(numeric[:6]) and all(numeric[numeric.index(True) :]):
        lines = lines[numeric.index(True) :]  # a title or header has no say
        if not any("," in line or ";" in line for line in lines):
            return (
                " "
                if any(re.search(r"\d +[-\d]", line) for line in lines)
                or not any("\t" in line for line in lines)
                else "\t"
            )
    else:
        titles = next(
            (i for i, line in enumerate(lines[:6]) if re.match(r"(?i)(source|from)\W+(target|to)\b", line)), 0
        )
        lines = lines[titles:]
    counts = {mark: sum(mark in line for line in lines) for mark in "\t;,"}
    best = max(counts, key=counts.__getitem__)
    if not counts[best]:
        return "," if sure else " "
    without = [line for line in lines[1:] if best not in line]
    rivals = [mark for mark in "\t;," if any(mark in line for line in without)]
    is_outnumbered = without and len(without) >= counts[best] - (best in lines[0])
    is_lone = counts[best] == 1 < len(lines) and all(" " in line for line in lines)
    if (is_outnumbered and all(" " in line for line in without)) or is_lone:
        rivals.append(" ")
    if rivals and not sure:
        raise InputError(
            f"some lines are split by {DELIMITERS[best]} and others by {DELIMITERS[rivals[0]]}, but a file has one "
            "delimiter. If the others are part of labels, name it with delimiter= (--delimiter)"
        )
    return best

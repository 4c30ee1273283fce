"""A file with what the user has said about it."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from maxent.files.delimited import Delimited
from maxent.files.text import text_of
from maxent.files.workbook import is_workbook, sheet_text
from observables.errors import InputError

MARK = "# format: maxent groups"


@dataclass(frozen=True)
class Options:
    format: str | None = None
    columns: Sequence[int | str] = ()
    by: int | str | None = None
    window: float | None = None
    header: bool | None = None
    delimiter: str | None = None
    max_dim: int | None = None
    weight: int | str | None = None
    split: str | None = None
    encoding: str | None = None
    sheet: int | str | None = None
    time: int | str | None = None
    in_full: bool = False
    """Whether times and repeats are wanted. A plain closure is quicker without them."""
    counted: bool = False
    """Whether the result rests on the repeats, so that a doubtful one is refused."""


@dataclass(frozen=True)
class Source:
    path: Path
    options: Options

    def with_options(self, **changes: Any) -> "Source":
        """The text is not read again, so the changes must not bear on how it is decoded or split."""
        other = Source(self.path, replace(self.options, **changes))
        vars(other).update({name: each for name, each in vars(self).items() if name != "options"})
        return other

    @property
    def suffix(self) -> str:
        return Path(self.path.name.lower().removesuffix(".gz")).suffix

    @cached_property
    def exact_text(self) -> str:
        if is_workbook(self.path):
            return sheet_text(self.path, self.options.sheet)
        if self.options.sheet is not None:
            raise InputError("sheet= applies to workbooks, such as .xlsx files")
        return text_of(self.path, self.options.encoding)

    @cached_property
    def is_ours(self) -> bool:
        return bool(re.match(rf'\s*"?{MARK}', self.exact_text)) and self.options.format in (None, "groups")

    @cached_property
    def text(self) -> str:
        """With one spelling for each accented letter; but our own files keep the labels that they were given."""
        return self.exact_text if self.is_ours else unicodedata.normalize("NFC", self.exact_text)

    @cached_property
    def table(self) -> Delimited:
        delimiter = "," if is_workbook(self.path) else self.options.delimiter
        return Delimited(self.text, delimiter, self.options.format is not None or self.is_ours, self.is_ours)

    def lines(self, comments: tuple[str, ...] = ()) -> Iterator[tuple[int, str]]:
        """Those that hold anything, with their numbers."""
        for number, line in enumerate(re.split(r"\r\n|\r|\n", self.text), 1):
            if line.strip() and not line.lstrip().startswith(comments):
                yield number, line

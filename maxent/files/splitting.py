"""Millions of regular rows as columns of fixed-width bytes, several times faster than pandas gives them."""

from typing import Any

import numpy as np

from observables.compiled import inlined, kernel

_IRREGULAR, _TOO_WIDE = -1, -2
_FEED, _RETURN, _SPACE, _QUOTE, _HASH, _PERCENT = b'\n\r "#%'


def split_columns(body: memoryview, delimiter: str, count: int, longest: int) -> list[np.ndarray] | None:
    """None unless every row fills just `count` cells, and none could be a comment."""
    letters = np.frombuffer(body, np.uint8)
    rows = _lines(letters) + 1
    for width in (each for each in (8, 16, 24, 32, 64, 256) if each >= longest):
        cells = np.zeros((count, rows, width), np.uint8)
        if (found := _split(letters, ord(delimiter), cells)) != _TOO_WIDE:
            return None if found < 0 else list(cells.view(f"S{width}")[:, :found, 0])
    return None


@kernel
def _lines(letters: np.ndarray) -> int:
    feeds = returns = 0
    for letter in letters:
        feeds, returns = feeds + (letter == _FEED), returns + (letter == _RETURN)
    return max(feeds, returns)


@inlined
def _at(letters: np.ndarray, place: int) -> Any:
    return np.int64(letters[np.uint64(place)]) if place < len(letters) else _FEED


@inlined
def _ends_line(letter: int) -> bool:
    return letter == _FEED or letter == _RETURN  # noqa: SIM109


@inlined
def _cell(letters: np.ndarray, place: int, delimiter: int) -> tuple[int, int, int]:
    """Where the cell's text starts and ends, and where the cell does: −1 if its quotes are not simple."""
    while _at(letters, place) == _SPACE:
        place += 1
    is_quoted = _at(letters, place) == _QUOTE
    start = place + is_quoted
    place = start
    closing = _QUOTE if is_quoted else delimiter
    letter = _at(letters, place)
    while letter != closing and not _ends_line(letter):
        place += 1
        letter = _at(letters, place)
    end = place
    if is_quoted:
        place, following = place + 1, _at(letters, place + 1)
        if letter != _QUOTE or not (following == delimiter or _ends_line(following)):
            return 0, 0, -1
    return start, end, place


@kernel(_nrt=False)
def _split(letters: np.ndarray, delimiter: int, cells: np.ndarray) -> int:
    """Returns the number of rows."""
    (count, rows, width), row, column, place = cells.shape, 0, 0, 0
    while place <= len(letters):
        start, end, place = _cell(letters, place, delimiter)
        if place < 0:
            return _IRREGULAR
        if end - start > width:
            return _TOO_WIDE
        is_last = _ends_line(_at(letters, place))
        if end > start:
            is_marked = column == 0 and (letters[start] == _HASH or letters[start] == _PERCENT)
            if column >= count or row == rows or is_marked:
                return _IRREGULAR
            for i in range(end - start):
                cells[column, row, np.uint64(i)] = letters[np.uint64(start + i)]
            column += 1
        elif column < count and not (is_last and column == 0):
            return _IRREGULAR
        if is_last and column:
            if column < count:
                return _IRREGULAR
            row, column = row + 1, 0
        place += 1
    return row

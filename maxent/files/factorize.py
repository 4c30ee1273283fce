"""Labels from millions of fixed-width byte cells, which pandas would first turn into an object each."""

from collections.abc import Sequence

import numpy as np

from observables.compiled import inlined, kernel, mix, slot_of

_BLOCK = 256


def factorized(columns: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """A code for each cell, row by row, and the distinct cells."""
    words = [column.view(np.uint64).reshape(len(column), -1) for column in columns]
    codes, slots = np.empty((len(words[0]), len(words)), np.int32), 1 << 14
    while True:
        table, distinct = (
            np.full(slots, -1, np.int32),
            np.zeros((slots // 2 + 1, words[0].shape[1]), np.uint64),
        )
        keys, count = np.zeros(slots, np.uint64), 0
        for index, column in enumerate(words):
            column.setflags(write=False)  # one compiled version serves, whatever pandas handed over
            count = _number(column, keys, table, distinct, count, codes, index)
        if count < len(distinct):
            return codes.ravel(), distinct[:count].view(columns[0].dtype).ravel()
        slots *= 16 if slots < 1 << 22 else 4


def small_integers(columns: Sequence[np.ndarray]) -> np.ndarray | None:
    """The cells row by row, if all are plain integers of up to nine digits: the usual case needs no hashing."""
    values = np.empty((len(columns[0]), len(columns)), np.int32)
    for index, column in enumerate(columns):
        letters = column.view(np.uint8).reshape(len(column), -1)
        letters.setflags(write=False)
        if not _parse(letters, values, index):
            return None
    return values.ravel()


@kernel
def _parse(letters: np.ndarray, values: np.ndarray, index: int) -> bool:
    for row in range(len(letters)):
        value = length = 0
        while length < letters.shape[1] and 48 <= letters[row, length] <= 57:
            value, length = 10 * value + letters[row, length] - 48, length + 1
        if (
            not 0 < length < min(10, letters.shape[1])
            or letters[row, length]
            or (length > 1 and letters[row, 0] == 48)
        ):
            return False
        values[row, index] = value
    return True


@inlined
def _key(words: np.ndarray, row: int) -> np.uint64:
    place = np.uint64(0)
    for column in range(words.shape[1]):
        place = mix(place + words[row, column])
    return place | np.uint64(1 << 63)


@inlined
def _differ(words: np.ndarray, row: int, distinct: np.ndarray, code: int) -> bool:
    difference = np.uint64(0)
    for column in range(words.shape[1]):
        difference |= distinct[code, column] ^ words[row, column]
    return bool(difference)


@kernel
def _number(
    words: np.ndarray,
    keys: np.ndarray,
    table: np.ndarray,
    distinct: np.ndarray,
    count: int,
    codes: np.ndarray,
    index: int,
) -> int:
    """Stops when `distinct` is full. Returns the new count.

    Each block is first looked up without branching, so that its cache misses overlap.
    """
    for start in range(0, len(words), _BLOCK):
        end = min(start + _BLOCK, len(words))
        for row in range(start, end):
            codes[row, index] = table[np.int64(_key(words, row)) & (len(table) - 1)]
        for row in range(start, end):
            codes[row, index] |= -np.int32(_differ(words, row, distinct, codes[row, index]))
        for row in range(start, end):
            if codes[row, index] >= 0:
                continue
            if count == len(distinct):
                return count
            key = _key(words, row)
            slot = slot_of(keys, len(table) - 1, key)
            while table[slot] >= 0 and _differ(words, row, distinct, table[slot]):  # two labels with one key
                key = mix(key) | np.uint64(1 << 63)
                slot = slot_of(keys, len(table) - 1, key)
            if table[slot] < 0:
                for column in range(words.shape[1]):
                    distinct[count, column] = words[row, column]
                keys[slot], table[slot], count = key, count, count + 1
            codes[row, index] = table[slot]
    return count

"""Labels from millions of fixed-width byte cells, which pandas would first turn into an object each."""

from collections.abc import Sequence

import numpy as np

from observables.compiled import inlined, kernel, mix, prefetch

_BLOCK = 64


def factorized(columns: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """A code for each cell, row by row, and the distinct cells."""
    words = [column.view(np.uint64).reshape(len(column), -1) for column in columns]
    codes, slots = np.empty((len(words[0]), len(words)), np.int32), 1 << 14
    while True:
        table, count = np.zeros((slots, words[0].shape[1] + 1), np.uint64), 0
        for index, column in enumerate(words):
            count = _number(column, table, count, codes, index) if count >= 0 else count
        if count >= 0:
            used = table[table[:, -1] > 0]
            distinct = np.empty_like(used[:, :-1])
            distinct[used[:, -1] - 1] = used[:, :-1]
            return codes.ravel(), distinct.view(columns[0].dtype).ravel()
        slots = max(4 * slots, min(1 << codes.size.bit_length(), 1 << 21))


def byte_order(cells: np.ndarray) -> np.ndarray:
    """What sorts fixed-width UTF-8 as Python sorts text."""
    words = cells.view(">u8").reshape(len(cells), -1).astype(np.uint64)
    order = np.argsort(words[:, -1])
    for column in words.T[-2::-1]:
        order = order[np.argsort(column[order], kind="stable")]
    return order


def small_integers(columns: Sequence[np.ndarray]) -> np.ndarray | None:
    """The cells row by row, if all are plain integers of up to nine digits: the usual case needs no hashing."""
    values = np.empty((len(columns[0]), len(columns)), np.int32)
    for index, column in enumerate(columns):
        letters = column.view(np.uint8).reshape(len(column), -1)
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
            not 0 < length < 10
            or (length < letters.shape[1] and letters[row, length])
            or (length > 1 and letters[row, 0] == 48)
        ):
            return False
        values[row, index] = value
    return True


@inlined
def _differ(words: np.ndarray, row: int, table: np.ndarray, slot: int) -> bool:
    difference = np.uint64(0)
    for column in range(words.shape[1]):
        difference |= table[slot, column] ^ words[row, column]
    return bool(difference)


@kernel
def _number(words: np.ndarray, table: np.ndarray, count: int, codes: np.ndarray, index: int) -> int:
    """Returns the new count, or −1 if the table is too full. A slot has a cell, then its code plus 1.

    Each block's slots are fetched ahead, so that their cache misses overlap.
    """
    width, mask = words.shape[1], len(table) - 1
    slots = np.empty(_BLOCK, np.int64)
    for start in range(0, len(words), _BLOCK):
        size = min(_BLOCK, len(words) - start)
        for i in range(size):
            key = np.uint64(0)
            for column in range(width):
                key = mix(key + words[start + i, column])
            slots[i] = np.int64(key) & mask
            prefetch(table, slots[i] * (width + 1))
        for i in range(size):
            slot = slots[i]
            while table[slot, width] and _differ(words, start + i, table, slot):
                slot = (slot + 1) & mask
            if not table[slot, width]:
                count += 1
                if 3 * count > 2 * mask:
                    return -1
                table[slot, :width], table[slot, width] = words[start + i], count
            codes[start + i, index] = np.int64(table[slot, width]) - 1
    return count

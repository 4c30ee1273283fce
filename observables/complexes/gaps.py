"""Pairs that an adjacency matrix leaves unobserved.

An edge stands wherever either of its two cells has a tie. So a gap opposite a tie is an edge, and a gap opposite 0
or another gap is missing.
"""

import numpy as np

from observables.complexes.rows import locate, unique_rows
from observables.errors import InputError


def completed(values: np.ndarray) -> np.ndarray:
    """The matrix without the NaN that are no gaps: those of the diagonal, and of a half that is left out."""
    if not (unknown := np.isnan(values)).any():
        return values
    has_zero, values = (values == 0).any(), values.copy()
    np.fill_diagonal(values, np.nan_to_num(values.diagonal()))
    for half in (np.triu_indices(len(values), 1), np.tril_indices(len(values), -1)):
        if unknown[half].all():
            values[half] = values.T[half]
    if np.isnan(values).any() and not has_zero:
        raise InputError(
            "the adjacency matrix has missing values and no 0, so they may mean no tie. Write 0 for no tie; "
            "or, if those pairs were not observed, write 0 on the diagonal"
        )
    return values


def ties_and_gaps(cells: np.ndarray, values: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    """From the (row, column) and value of some cells: which of them are ties, and the missing pairs."""
    unknown = np.isnan(values)
    is_tie, gaps = ~unknown & (values != 0), unique_rows(np.sort(cells[unknown]), n)
    if len(gaps):
        is_edge = locate(unique_rows(np.sort(cells[is_tie]), n), gaps, n) >= 0
        gaps = gaps[~is_edge & (gaps[:, 0] != gaps[:, 1])]
    return is_tie, gaps

"""Terms that count facets."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from observables.chain import view
from observables.chain.change import Change
from observables.chain.mutable import MAX_DIM
from observables.chain.state import State
from observables.compiled import inlined
from observables.complexes.complex import Complex
from observables.errors import InputError, whole_number
from observables.terms.term import Frame, Statistic, Term, call_text


def facets(k: int) -> Term:
    """The facets of k vertices. Those of one are the isolated vertices."""
    name = f"facets({whole_number(k, 'the number of vertices in facets(k)', 1)})"

    def value(c: Complex) -> np.ndarray:
        return np.array([len(c.facet_rows(k - 1))], float)

    return Term(name, k, lambda frame: _statistic(name, value, k, np.zeros(len(frame.labels))))


def facet_match(attribute: str) -> Term:
    """The facets whose vertices all have the same value of an attribute, isolated vertices included."""
    name = call_text("facet_match", attribute)
    if not isinstance(attribute, str):
        raise InputError(f'{name}: name the attribute as text, as in facet_match("class")')

    def expand(frame: Frame) -> Statistic:
        codes = pd.factorize(frame.attribute(attribute, name))[0]

        def value(c: Complex) -> np.ndarray:
            values = (codes[frame.numbered(c, rows)] for rows in c.facet_layers())
            return np.array([sum((each == each[:, :1]).all(axis=1).sum() for each in values)], float)

        return _statistic(name, value, 0, codes)

    return Term(name, None, expand)


def _statistic(name: str, value: Callable[[Complex], np.ndarray], size: int, codes: np.ndarray) -> Statistic:
    """The kernels' data is the size that counts, or 0 for any; then a code for each vertex, which must agree."""
    data, dims = np.r_[size, codes].astype(float), (size - 1, size) if size else range(MAX_DIM + 1)
    change, on_facets = Change(_facet_change, dims, data), Change(_facet_weight, dims, data)
    return Statistic([name], value, size > 0, change=change, on_facets=on_facets, nonnegative=True)


@inlined
def _counts(c: State, omitted: int) -> bool:
    """Whether the proposal counts, without its `omitted`-th vertex if that is not −1."""
    found = c.data[0] == 0 or c.data[0] == c.size - (omitted >= 0)
    code = c.data[1 + c.simplex[1 if omitted == 0 else 0]]
    for i in range(c.size):
        found &= i == omitted or c.data[1 + c.simplex[i]] == code
    return found


def _facet_weight(c: State) -> float:
    return _counts(c, -1)


def _facet_change(c: State) -> float:
    change = 1.0 * _counts(c, -1)
    for omitted in range(c.size if c.size > 1 else 0):
        change -= _counts(c, omitted) and view.cofaces(c, omitted) == 0
    return change

"""Weighted counts Σ w(σ) a_σ over the simplices of one dimension. Each term is only its kernel for w."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from observables.chain.change import Change
from observables.chain.state import State
from observables.errors import InputError, whole_number
from observables.term import Frame, Statistic, Term, Weights, call_text

Expansion = tuple[Sequence[str], np.ndarray]


def match(attribute: str, d: int = 1) -> Term:
    """The d-simplices whose vertices all have the same value of an attribute."""

    def expand(name: str, frame: Frame) -> Expansion:
        return [name], pd.factorize(frame.attribute(attribute, name))[0]

    return _weighted_count("match", (attribute,), d, _all_equal, expand)


def _all_equal(c: State) -> float:
    equal = True
    for i in range(1, c.size):
        equal &= c.data[c.simplex[i]] == c.data[c.simplex[0]]
    return equal


def _weighted_count(
    kind: str,
    arguments: tuple[Any, ...],
    d: int,
    function: Callable[[State], float],
    expand: Callable[[str, Frame], Expansion],
) -> Term:
    """A term from its kernel, and a function that gives its components' names and the kernel's data.

    The data begin with a number for each vertex, which is all that the kernel may know of it.
    """
    name = call_text(kind, *arguments, whole_number(d, f"the dimension in {kind}()"))
    if not all(isinstance(each, str) for each in arguments):
        raise InputError(f'{name}: name the attribute as text, as in {kind}("class", {d})')

    def statistic(frame: Frame) -> Statistic:
        names, data = expand(name, frame)
        change = Change(function, [d], np.asarray(data, float))
        return Statistic.linear(
            names,
            frame,
            [
                Weights(
                    d,
                    lambda rows: change.on_rows(rows, len(names)),
                    types=data[: len(frame.labels)],
                    change=change,
                )
            ],
        )

    return Term(name, d, statistic)

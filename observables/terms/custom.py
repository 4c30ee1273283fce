"""A user's own function as a term."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from observables.chain.change import Change
from observables.chain.mutable import MAX_DIM
from observables.complexes.complex import Complex
from observables.errors import InputError, require, whole_number, yes_or_no
from observables.terms.term import Frame, Statistic, Term


def observable(
    function: Callable[[Complex], Any] | None = None,
    *,
    symmetric: bool = False,
    reads: int | None = None,
    name: str | None = None,
    change: Callable[[Any], float] | None = None,
) -> Any:
    """Make a term of a function of a complex. It may return a number, a sequence, a dict or a Series.

    `symmetric=True` claims that relabelling the vertices never changes the value, which lets the exact
    engine call the function once per shape. With `reads=d`, the function is given the d-skeleton.
    `change` is a numba kernel for chains: what the value gains when one simplex is added.

    >>> @observable(symmetric=True, reads=2)
    ... def hollow(c):
    ...     return c.phi_vector[2] - c.f_vector[2]
    >>> hollow(Complex([(1, 2), (1, 3), (2, 3)]))
    1.0
    """
    if function is None:
        return partial(observable, symmetric=symmetric, reads=reads, name=name, change=change)
    if not callable(function):
        raise InputError(f"an observable is a function of a complex; got {function!r}")
    if reads is not None:
        whole_number(reads, "reads")
    symmetric = yes_or_no(symmetric, "symmetric")
    require(isinstance(name, str | None), "name must be text", name)
    require(change is None or callable(change), "change must be a function of the chain's state", change)
    title = name or getattr(function, "__name__", type(function).__name__)

    def call(c: Complex) -> Any:
        try:
            return function(c if reads is None else c.skeleton(reads))
        except Exception as error:
            raise InputError(f"the term {title} failed on {c!r}: {type(error).__name__}: {error}") from error

    def expand(frame: Frame) -> Statistic:
        first = call(frame.example)
        keys = _keys(first, _numbers(first, title, frame.example))

        def value(c: Complex) -> np.ndarray:
            result = call(c)
            if (
                keys is not None
                and isinstance(result, Mapping | pd.Series)
                and set(result.keys()) == set(keys)
            ):
                result = [result[key] for key in keys]
            numbers = _numbers(result, title, c)
            if _keys(result, numbers) not in (keys, list(range(len(keys or "1")))):
                raise InputError(
                    f"the term {title} must return the same components for every complex: "
                    f"it gave {first!r} for {frame.example!r}, and {result!r} for {c!r}"
                )
            return numbers.ravel()

        return Statistic(
            [title] if keys is None else [f"{title}[{key}]" for key in keys], value, symmetric, change=kernel
        )

    kernel = None if change is None else Change(change, range(MAX_DIM + 1 if reads is None else reads + 1))
    return Term(title, reads, expand, source=(function, symmetric))


def check_symmetry(
    term: Term,
    statistic: Statistic,
    examples: Iterable[Complex],
    rng: np.random.Generator,
    frame: Frame | None = None,
) -> None:
    """Test a claim of `symmetric=True` by shuffling each example's labels; attributes stay in place.

    Where examples lack some vertices of a `frame`, those take part in the shuffle.
    """
    for c in examples:
        whole = frame.example if frame else c
        names = dict(zip(whole.vertices, whole.labels[rng.permutation(whole.f(0))].tolist(), strict=True))
        shuffled = c.relabel(names).with_attributes(whole.attributes)
        before, after = statistic.value(c), statistic.value(shuffled)
        if not np.allclose(before, after, rtol=1e-9, atol=1e-12 * abs(before).max(initial=0)):
            raise InputError(
                f"the term {term.name} is declared symmetric=True, but relabelling changes it: "
                f"it is {before.tolist()} on {c!r} and {after.tolist()} on {shuffled!r}"
            )


def _keys(result: Any, numbers: np.ndarray) -> list[Any] | None:
    if isinstance(result, Mapping | pd.Series):
        return list(result.keys())
    return list(range(numbers.size)) if numbers.ndim else None


def _numbers(result: Any, title: str, c: Complex) -> np.ndarray:
    try:
        numbers = np.asarray(list(result.values()) if isinstance(result, Mapping) else result, float)
    except (TypeError, ValueError):
        numbers = np.array(np.nan)
    if not np.isfinite(numbers).all():
        raise InputError(f"the term {title} must return finite numbers; it gave {result!r} for {c!r}")
    return numbers

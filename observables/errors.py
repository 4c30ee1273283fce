"""Errors about what the user supplied."""

import operator
import reprlib
from collections.abc import Collection, Iterable
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np


class InputError(ValueError):
    """A file, a term or an argument is not valid."""


class TooLargeError(ValueError):
    """The job is past a stated limit."""


def require(holds: Any, rule: str, value: Any) -> None:
    """Unless it holds, state the rule and show the value that breaks it."""
    if not holds:
        shown = (
            reprlib.repr(value)
            if type(value).__module__ in ("builtins", "numpy")
            else f"a {type(value).__name__}"
        )
        raise InputError(f"{rule}; got {shown}")


def whole_number(value: Any, what: str, minimum: int = 0) -> int:
    """Return `value` as an int, or say why it cannot serve as `what`."""
    whole = hasattr(value, "__index__") and not isinstance(value, bool)
    if isinstance(value, np.ndarray):  # every array has __index__, though it works for few
        whole = isinstance(value[()], Integral)
    if not whole or value < minimum:
        raise InputError(f"{what} must be a whole number, at least {minimum}; got {value!r}")
    return operator.index(value)


def yes_or_no(value: Any, what: str) -> bool:
    """A switch. Text such as "no" would otherwise count as true."""
    require(
        value is None or (isinstance(value, Integral | np.bool_) and value in (0, 1)),
        f"{what} must be True or False",
        value,
    )
    return bool(value)


def one_of(value: Any, what: str, choices: Collection[str]) -> None:
    """An option that is None or one of some words."""
    require(
        value is None or (isinstance(value, str) and value in choices),
        f"{what} must be one of {', '.join(choices)}",
        value,
    )


def is_collection(value: Any) -> bool:
    """Whether it holds items; text is one value."""
    return (
        isinstance(value, Iterable) and not isinstance(value, str | bytes) and getattr(value, "ndim", 1) != 0
    )


def as_path(value: Any, what: str = "path") -> Path:
    require(isinstance(value, str | PathLike) and "\0" not in str(value), f"{what} must name a file", value)
    return Path(value)

"""Errors about what the user supplied."""

import operator
from typing import Any


class InputError(ValueError):
    """A file, a term or an argument is not valid."""


class TooLargeError(ValueError):
    """The job is past a stated limit."""


def whole_number(value: Any, what: str, minimum: int = 0) -> int:
    """Return `value` as an int, or say why it cannot serve as `what`."""
    if isinstance(value, bool) or not hasattr(value, "__index__") or value < minimum:
        raise InputError(f"{what} must be a whole number, at least {minimum}; got {value!r}")
    return operator.index(value)

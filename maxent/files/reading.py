"""Open a group list or an edge list."""

import re
from os import PathLike
from pathlib import Path

import pandas as pd

from observables.complex import Complex
from observables.errors import InputError


def read(
    path: str | PathLike[str], *, max_dim: int | None = None, attributes: pd.DataFrame | None = None
) -> Complex:
    """The complex of a file with one group, or one edge, on each line."""
    try:
        lines = Path(path).read_text("utf-8-sig").splitlines()
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"cannot read {path}: {error}") from None
    groups = [re.split(r"[,\s]+", line.strip()) for line in lines if line.strip() and line[0] not in "#%"]
    if not groups:
        raise InputError(f"{path} holds no groups")
    if all(re.fullmatch(r"0|-?[1-9]\d*", label) for group in groups for label in group):
        return Complex([map(int, group) for group in groups], max_dim=max_dim, attributes=attributes)
    return Complex(groups, max_dim=max_dim, attributes=attributes)

"""Slow tables, kept in the user's cache folder. Anything wrong with a file means computing it again."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import platformdirs

from maxent.atomic import replacing

Arrays = dict[str, np.ndarray]


def folder() -> Path:
    return Path(os.environ.get("MAXENT_CACHE_DIR") or platformdirs.user_cache_dir("simplicial-maxent"))


def cached(name: str, compute: Callable[[], Arrays]) -> Arrays:
    """The arrays stored under `name` by this very code, or else computed now and stored if possible."""
    path = folder() / f"{name}.npz"
    # numpy and zipfile raise many kinds of error on a damaged file, and all mean the same here.
    with suppress(Exception), path.open("rb") as stream:
        arrays = dict(np.load(stream, allow_pickle=False))
        if str(arrays.pop("seal")) == _seal(name, arrays):
            return arrays
    arrays = compute()
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            np.savez(draft, allow_pickle=False, seal=_seal(name, arrays), **arrays)
    return arrays


def _seal(name: str, arrays: Arrays) -> str:
    """A digest of the table's name, its contents and the code that computes it."""
    digest = hashlib.sha256(name.encode() + _source())
    for key, array in sorted(arrays.items()):
        digest.update(f"{key}{array.dtype}{array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()


@cache
def _source() -> bytes:
    modules = ("layout", "shapes", "tallies", "count_table")
    return b"".join(Path(__file__).with_name(f"{module}.py").read_bytes() for module in modules)

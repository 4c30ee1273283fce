"""Objects as bytes, for the journey to another process."""

import copyreg
import io
import pickle
import sys
import threading
from pkgutil import resolve_name
from typing import Any
from uuid import uuid4

import cloudpickle
import numpy as np

Parcel = tuple[str, np.ndarray]
"""A label and the contents."""


class Prepared:
    """Has attributes that are slow to build. A plain pickle may leave them out; a worker is sent them all."""


class OverweightError(Exception):
    """There are more bytes than were allowed."""


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, Prepared):
            return copyreg.__newobj__, (type(obj),), vars(obj)  # type: ignore[attr-defined]
        if type(obj).__module__.startswith("numba.") and hasattr(obj, "py_func"):
            # numba would send the source, to be compiled again; by its name, a kernel finds its cached code.
            module, name = obj.py_func.__module__ or "", obj.py_func.__name__
            if module.startswith(("maxent.", "observables.")) and vars(sys.modules[module]).get(name) is obj:
                return resolve_name, (f"{module}:{name}",)
        return super().reducer_override(obj)


class _Bounded(io.BytesIO):
    def __init__(self, limit: float) -> None:
        self.limit = limit

    def write(self, data: Any) -> int:
        if self.tell() + memoryview(data).nbytes > self.limit:
            raise OverweightError
        return super().write(data.raw() if isinstance(data, pickle.PickleBuffer) else data)


def packed(obj: Any, limit: float = np.inf) -> bytes:
    """Closures included. It stops at `limit` bytes, so a refusal is quick."""
    file = _Bounded(limit)
    _Pickler(file, pickle.HIGHEST_PROTOCOL).dump(obj)
    return file.getvalue()


def parcel(obj: Any, limit: float) -> Parcel:
    """Something that the tasks of one call share. Each call has a new label, for tasks may advance its generators.

    joblib sends an array once a call, whatever the number of tasks: Dask scatters it, and loky maps a large one.
    """
    return uuid4().hex, np.frombuffer(packed(obj, limit), np.uint8)


_last: dict[str, Any] = {}
_opening = threading.Lock()


def opened(label: str, contents: np.ndarray) -> Any:
    """A process keeps its last parcel open, so that what one task builds in it serves the next."""
    with _opening:
        if label not in _last:
            _last.clear()
            _last[label] = pickle.loads(contents.data)
        return _last[label]

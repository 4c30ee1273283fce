"""The saved-fit format, version 2, key by key. docs/files.md describes it.

Keys are spelled out here and nowhere else, so that renaming an attribute cannot change users' files.
"""

import hashlib
import json
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from observables.complexes.rows import VERTEX
from observables.errors import TooLargeError
from solvers.errors import ConvergenceError

FORMAT, VERSION = "simplicial-maxent fit", 2


class Field(NamedTuple):
    key: str
    attribute: str
    read: Callable[[Any], Any]
    unknown: Any = np.nan
    """What stands in the file where ln Z could not be estimated."""


def floats(values: Any) -> np.ndarray:
    return np.array(values, object).astype(float)


def number(value: Any) -> float:
    return float(floats(value))


def layers(simplices: list[Any]) -> list[np.ndarray]:
    return [
        np.array(rows, VERTEX).reshape(-1, len(rows[0]) if rows else dim + 1)
        for dim, rows in enumerate(simplices)
    ]


def by_dim(rows: Mapping[int, np.ndarray]) -> list[dict[str, Any]]:
    return [{"dim": dim, "simplices": each} for dim, each in rows.items()]


def rows_by_dim(saved: list[dict[str, Any]]) -> dict[int, np.ndarray]:
    return {each["dim"]: np.array(each["simplices"], VERTEX).reshape(-1, each["dim"] + 1) for each in saved}


def _pair(values: Any) -> tuple[np.ndarray, ...]:
    return tuple(map(floats, values))


def _numbers(values: dict[str, Any]) -> dict[str, float]:
    return {key: number(each) for key, each in values.items()}


ESTIMATE = (
    Field("method", "method", str),
    Field("on_boundary", "on_boundary", bool),
    Field("parameters", "parameters", int),
    Field("notes", "notes", list),
    Field("phases", "phases", _pair),
    Field("diagnostics", "diagnostics", floats),
    Field("theta", "theta", floats),
    Field("idle", "idle", lambda values: np.array(values, bool)),
    Field("stderr", "stderr", floats),
    Field("bias", "bias", floats),
    Field("mean", "mean", floats),
    Field("theta_error", "theta_error", floats),
    Field("mean_error", "mean_error", floats),
)
"""Of an `Estimate`."""

TOTALS = (
    Field("log_z", "log_z", number),
    Field("entropy", "entropy", number),
    Field("log_likelihood", "log_likelihood", number),
    Field("errors", "errors", _numbers, dict.fromkeys(("log_z", "entropy", "log_likelihood"), np.nan)),
)
"""Of an `Estimate` whose ln Z is known."""

OFFSETS = tuple(Field(name, name, _numbers, TOTALS[-1].unknown) for name in ("offsets", "spreads"))
"""Of one whose ln Z is yet to be found."""

CHAINS = (
    Field("own_mean", "mean", floats),
    Field("_own_errors", "mean_error", floats),
    Field("mean_penalty", "mean_penalty", number),
    Field("phases", "phases", _pair),
    Field("descriptions", "phase_descriptions", list),
)
"""Of a `ChainLaw`. Files of release 0.1.0 have no descriptions."""

INTEGRATED = (
    Field("error", "error", _numbers, dict.fromkeys(("log_z", "entropy"), np.nan)),
    Field("_log_z", "log_z_with_error", lambda values: tuple(map(number, values)), (np.nan, np.nan)),
)
DEFERRED = (Field("energy_error", "energy_error", number),)
"""Of one whose ln Z is known, and of one whose ln Z is yet to be found."""

GAPS = (Field("blind", "blind", floats),)
"""Of an `Estimate` from data with missing simplices."""

RESTART = (
    Field("records", "records", floats),
    Field("memory", "tau_int", float),
    Field("work", "work", float),
)
"""Of a `Restart`."""

PHASE = (
    Field("weight", "weight", float),
    Field("window", "window", tuple),
    Field("memory", "tau_int", float),
    Field("states", "complexes", lambda states: [*map(layers, states)]),
)
"""Of a `PhaseState`."""

STEP = (
    Field("k", "k", int),
    Field("against", "against", floats),
    Field("origin", "origin", float),
    Field("unit", "unit", float),
)
"""Of a `Step` in a basis."""


def written(fields: tuple[Field, ...], owner: Any) -> dict[str, Any]:
    record = {}
    for key, attribute, _, unknown in fields:
        try:
            record[key] = getattr(owner, attribute)
        except (ConvergenceError, TooLargeError):
            record[key] = unknown
    return record


def attributes(fields: tuple[Field, ...], record: dict[str, Any]) -> dict[str, Any]:
    return {attribute: read(record[key]) for key, attribute, read, _ in fields if key in record}


def canonical(body: Any) -> str:
    return json.dumps(body, sort_keys=True, check_circular=False)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()

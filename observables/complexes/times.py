"""The times of records: numbers, dates, or text that has no order."""

from contextlib import suppress
from datetime import date, timedelta
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from observables.errors import InputError, require

_DAY = 86_400
_OFFSET = r":\d\d[.\d]* ?[+-](?!00:?00)[\d:]+$"  # a zone other than UTC


def parsed(values: Any) -> np.ndarray:
    """Numbers if all are; else dates, in UTC where they have a zone; else the values as they are."""
    series = pd.Series(values if isinstance(values, np.ndarray | pd.Series | pd.Index) else list(values))
    if series.dtype.kind in "iuf":
        is_known = np.isfinite(series.to_numpy(float, na_value=np.nan)).all()
        return series.to_numpy(object if not is_known else float if series.dtype.kind == "f" else np.int64)
    if series.dtype.kind == "m":
        return parsed(series.dt.total_seconds())
    if not len(series):
        return np.zeros(0, np.int64)
    with suppress(TypeError, ValueError):
        codes, distinct = pd.factorize(series, use_na_sentinel=False)
        if series.dtype.kind != "M" and np.isfinite((numbers := _numbers(distinct)).astype(float)).all():
            return numbers[codes]
        if not (dates := _dates(distinct)).hasnans:
            is_local = distinct.astype(str).str.contains(_OFFSET).any()
            return dates.to_numpy().view(np.dtype(dates.dtype.str, metadata={"is_local": is_local}))[codes]
    return series.to_numpy(object)


def _numbers(values: Any) -> np.ndarray:
    return pd.to_numeric(pd.Series(values, dtype=object), errors="coerce").to_numpy()


def _dates(values: Any) -> pd.DatetimeIndex:
    return pd.to_datetime(pd.Index(values), format="ISO8601", errors="coerce", utc=True).tz_localize(None)


def refuse_mixed(times: np.ndarray) -> None:
    """Text among numbers is a slip, where text throughout may name moments."""
    if times.dtype == object and (known := np.isfinite(_numbers(times).astype(float))).any():
        raise InputError(f"the time {times[~known][0]!r} is not a number, as the others are")


def ordered(times: np.ndarray | None, what: str) -> np.ndarray:
    """Times that can be compared, as `what` needs them."""
    if times is None:
        raise InputError(
            f"{what} needs times, and these records have none; if a column holds them, name it with time= (--time)"
        )
    if times.dtype == object:
        refuse_mixed(times)
        odd = next((each for each in times if parsed([each]).dtype == object), times[0])
        raise InputError(f"{what} needs times that are numbers or ISO dates (2024-01-31 09:30); got {odd!r}")
    return times


def moment(value: Any, times: np.ndarray) -> Any:
    """One time, of the same kind as these."""
    if times.dtype.kind == "M":
        found = _dates([value])[0] if isinstance(value, str | date | np.datetime64) else pd.NaT
        require(
            found is not pd.NaT, 'the times are dates, so until must be one, as in "2024-01-31 09:30"', value
        )
        if dict(times.dtype.metadata or ()).get("is_local") and not isinstance(value, np.datetime64):
            rule = 'the times have a zone, so until needs one too, as in "2024-01-31 09:30+01:00"'
            require(pd.Timestamp(value).tzinfo is not None, rule, value)
        return found.to_datetime64()
    found = _numbers([value])[0] if isinstance(value, str | Real) else np.nan
    require(not np.isnan(found), "the times are numbers, so until must be one", value)
    return found


def elapsed(times: np.ndarray) -> np.ndarray:
    """Since the earliest; dates are measured in seconds."""
    since: Any = times - times.min() if len(times) else np.zeros(0)
    return since / np.timedelta64(1, "s") if since.dtype.kind == "m" else since


def windows(times: np.ndarray, window: Any) -> tuple[np.ndarray, np.ndarray]:
    """Each time's window, counted from the earliest time, and when that window starts."""
    length: Any = window
    has_unit = isinstance(window, timedelta | np.timedelta64) or (
        isinstance(window, str) and window[-1:].isalpha()
    )
    if times.dtype.kind == "M" and has_unit:
        with suppress(ValueError):
            length = pd.Timedelta(window).total_seconds()
    elif has_unit:
        raise InputError(f"the times are plain numbers, so window must be one, in their unit; got {window!r}")
    if (
        not isinstance(length, Real)
        or isinstance(length, np.timedelta64 | bool)
        or not 0 < float(length) < np.inf
    ):
        raise InputError(f"window must be a positive length of time; got {window!r}")
    seconds = float(length)
    places = np.floor((elapsed(times) / seconds).round(9))
    if not len(times):
        return places, times
    if times.dtype.kind == "M":
        return places, times.min() + pd.to_timedelta(places * seconds, unit="s").to_numpy()
    return places, times.min() + (places * seconds).astype(times.dtype if seconds.is_integer() else float)


def _are_not_seconds(times: np.ndarray) -> bool:
    """Milliseconds, dates such as 20240131, or a spreadsheet's days since 1900."""
    low, high = times.min(), times.max()
    is_serial = 36_000 < low <= high < 50_000 and (times % 1).any()
    return bool(high >= 1e10 or 19000101 <= low <= high <= 21001231 or is_serial)


def days(written: Any) -> np.ndarray:
    """The day of each time, by the clock in which it is written. Numbers are seconds since some midnight."""
    times = ordered(parsed(written), 'by="day"')
    if times.dtype.kind == "M":
        local = (
            pd.Series(written).astype(str).str.replace(r"(:\d\d[.\d]*) ?(Z|[+-][\d:]+)$", r"\1", regex=True)
        )
        return parsed(local).astype("datetime64[D]")
    if len(times) and _are_not_seconds(times):
        raise InputError(
            f'by="day" takes numbers as seconds, which times such as {times.max()} do not seem to be; '
            "use read_groups(...).split(window), with the length of a day in their unit"
        )
    numbers = (times // _DAY).astype(np.int64)
    return numbers.astype("datetime64[D]") if times.min(initial=10**8) >= 10**8 else numbers  # Unix time

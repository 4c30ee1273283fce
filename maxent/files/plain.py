"""Arrays and tables as JSON's own kinds of value."""

import math
from typing import Any


def plain(value: Any) -> Any:
    """JSON has no NaN or infinity: they become null, "inf" and "-inf"."""
    if hasattr(value, "items"):
        return {str(key): plain(each) for key, each in value.items()}
    if hasattr(value, "tolist"):
        value, whole = value.tolist(), getattr(getattr(value, "dtype", None), "kind", "") in ("i", "u", "b")
        if whole:
            return value
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value.isoformat() if hasattr(value, "isoformat") else value

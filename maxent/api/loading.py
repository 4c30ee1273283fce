"""A saved result, of whichever kind."""

from os import PathLike
from typing import Any

from maxent.api.faces import Fit
from maxent.api.transitions import Transitions


def load(path: str | PathLike[str], terms: Any = None) -> Any:
    """The `Fit` or `Transitions` that `save` wrote. `terms` passes back your own, as a list or by name."""
    from maxent.files.loading import saved_parts

    fits = [Fit(*parts) for parts in saved_parts(path, terms)]
    return fits[0] if len(fits) == 1 else Transitions(*fits)

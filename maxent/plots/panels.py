"""What the figures share: colours and a grid of panels."""

from math import ceil
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.figure import Figure

BLUE, ORANGE, GREEN, GREY = "#0072B2", "#D55E00", "#009E73", "#555555"
COLOURS = (BLUE, ORANGE, GREEN)
_LEFT, _RIGHT, _BELOW, _ABOVE = 0.85, 0.12, 0.52, 0.36  # inches about a panel


def panels(
    count: int, columns: int = 3, width: float = 3.6, height: float = 2.8, footer: float | None = None
) -> tuple[Figure, list[Any]]:
    """With a `footer`, in inches, the margins are fixed. That saves drawing everything once more to measure it."""
    columns = min(columns, count)
    rows = ceil(count / columns)
    size = (width * columns, height * rows + (footer or 0))
    figure, grid = plt.subplots(
        rows, columns, figsize=size, layout="constrained" if footer is None else None, squeeze=False
    )
    if footer is not None:
        figure.subplots_adjust(
            left=_LEFT / size[0],
            right=1 - _RIGHT / size[0],
            bottom=(_BELOW + footer) / size[1],
            top=1 - _ABOVE / size[1],
            wspace=(_LEFT + _RIGHT) / (width - _LEFT - _RIGHT),
            hspace=(_BELOW + _ABOVE) / (height - _BELOW - _ABOVE),
        )
    for spare in grid.flat[count:]:
        spare.remove()
    for axes in grid.flat[:count]:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, list(grid.flat[:count])


def literal(text: object) -> str:
    """Users' text, safe from matplotlib's $…$ mathematics."""
    return str(text).replace("$", r"\$")

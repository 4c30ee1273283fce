"""What the figures share: colours and a grid of panels."""

from math import ceil
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.figure import Figure

BLUE, ORANGE, GREEN, GREY = "#0072B2", "#D55E00", "#009E73", "#555555"
COLOURS = (BLUE, ORANGE, GREEN)


def panels(count: int, columns: int = 3, width: float = 3.6, height: float = 2.8) -> tuple[Figure, list[Any]]:
    columns = min(columns, count)
    rows = ceil(count / columns)
    figure, grid = plt.subplots(
        rows, columns, figsize=(width * columns, height * rows), layout="constrained", squeeze=False
    )
    for spare in grid.flat[count:]:
        spare.remove()
    for axes in grid.flat[:count]:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, list(grid.flat[:count])


def literal(text: object) -> str:
    """Users' text, safe from matplotlib's $…$ mathematics."""
    return str(text).replace("$", r"\$")

"""Pictures of small complexes."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from scipy.spatial import ConvexHull

from maxent.plots.panels import BLUE, GREY, ORANGE, literal, panels
from observables.complexes.complex import Complex
from observables.errors import InputError, TooLargeError, is_collection, require, whole_number

MAX_DRAWN = 5000
_WIDEST = 30  # a facet of more vertices has too many triangles by itself
_STYLES: dict[str, dict[str, Any]] = {
    "hollow triangle": {"facecolor": "none", "edgecolor": "#bbbbbb", "hatch": "....", "linewidth": 0},
    "filled triangle": {"facecolor": BLUE, "alpha": 0.4, "linewidth": 0},
    "face of a tetrahedron": {"facecolor": ORANGE, "alpha": 0.35, "linewidth": 0},
    "facet": {"facecolor": BLUE, "edgecolor": GREY, "alpha": 0.2, "linewidth": 0.6},
}


def draw(
    complexes: Complex | Sequence[Complex],
    titles: str | Sequence[str] | None = None,
    *,
    positions: Mapping[Hashable, Sequence[float]] | None = None,
    columns: int = 5,
    ax: Any = None,
) -> Figure:
    """Draw one complex, or several in a grid. Filled triangles are shaded, and hollow ones dotted."""
    several: list[Any] = list(complexes) if is_collection(complexes) else [complexes]  # type: ignore[arg-type]
    for c in several:
        require(isinstance(c, Complex), "draw takes a Complex or a list of them", c)
    titles = () if titles is None else [titles] if isinstance(titles, str) else titles
    require(is_collection(titles), "titles must be a list, with one for each complex", titles)
    require(isinstance(positions, Mapping | None), "positions must map each vertex to (x, y)", positions)
    require(isinstance(ax, Axes | None), "ax must be a matplotlib Axes", ax)
    whole_number(columns, "columns", 1)
    if not several or (ax is not None and len(several) > 1):
        raise InputError("draw takes one or more complexes, and only one when ax is given")
    if any(c.f(0) + sum(map(len, c.facet_layers())) * (not _shows_faces(c)) > MAX_DRAWN for c in several):
        raise TooLargeError(f"a drawing holds at most {MAX_DRAWN:,} vertices and facets")
    size = 4.5 if len(several) == 1 else 2.1
    figure, axes = panels(len(several), columns, size, size + 0.2) if ax is None else (ax.figure, [ax])
    used: set[str] = set()
    for c, panel in zip(several, axes, strict=True):
        used |= _draw_one(c, panel, positions or _layout(c, circle=len(several) > 1))
    for panel, title in zip(axes, titles, strict=False):
        panel.set_title(literal(title), fontsize=10)
    if used and ax is None:
        handles = [Patch(label=kind, **style) for kind, style in _STYLES.items() if kind in used]
        figure.legend(handles=handles, loc="outside lower center", ncols=3, frameon=False, fontsize=8)
    return figure


def _shows_faces(c: Complex) -> bool:
    """Otherwise each facet is drawn as one patch."""
    return c.dim < _WIDEST and c.f(0) + c.f(1) <= MAX_DRAWN and c.f(0) + c.f(1) + c.phi(2) <= MAX_DRAWN


def _layout(c: Complex, circle: bool) -> Mapping[Hashable, Any]:
    graph = nx.Graph()
    graph.add_nodes_from(c.vertices)
    if not _shows_faces(c):
        graph.add_edges_from((apex, v) for facet in c.facets() for apex in [object()] for v in facet)
        return nx.spring_layout(graph, seed=0)
    graph.add_edges_from(c.simplices(1))
    if (circle and len(graph) <= 8) or len(graph) <= 3:
        angles = np.pi / 2 + np.linspace(0, 2 * np.pi, len(graph), endpoint=False)
        return dict(zip(graph, np.c_[np.cos(angles), np.sin(angles)], strict=True))
    return nx.kamada_kawai_layout(graph) if nx.is_connected(graph) else nx.spring_layout(graph, k=1.5, seed=0)


def _draw_one(c: Complex, panel: Any, positions: Mapping[Hashable, Any]) -> set[str]:
    if missing := [vertex for vertex in c.vertices if vertex not in positions]:
        raise InputError(f"positions has no entry for vertex {missing[0]!r}")
    try:
        points = np.array([positions[vertex] for vertex in c.vertices], float).reshape(c.f(0), 2)
    except (TypeError, ValueError):
        raise InputError("positions must give two numbers, (x, y), for each vertex") from None
    shapes, edges = _shapes(c, points)
    for kind, corners in shapes.items():
        panel.add_collection(PolyCollection(corners, **_STYLES[kind]))
    panel.add_collection(LineCollection(list(points[edges]), colors=GREY, linewidths=1.2))
    labelled = len(points) <= 30
    panel.scatter(
        *points.T,
        s=230 if labelled else 14 if len(points) < 200 else 5,
        facecolor="white",
        edgecolor=GREY,
        zorder=3,
    )
    for vertex, point in zip(c.vertices if labelled else (), points, strict=False):
        panel.annotate(literal(vertex), point, ha="center", va="center", fontsize=8, zorder=4)
    panel.margins(0.15)
    panel.set_aspect("equal", "datalim")
    panel.set_axis_off()
    return {kind for kind, corners in shapes.items() if corners}


def _shapes(c: Complex, points: np.ndarray) -> tuple[dict[str, list[np.ndarray]], np.ndarray]:
    """The patches of each style, and the edges to draw."""
    if not _shows_faces(c):
        wide = (points[row] for rows in c.facet_layers()[::-1] if rows.shape[1] > 2 for row in rows)
        return {
            "facet": [each[ConvexHull(each, qhull_options="QJ").vertices] for each in wide]
        }, c.facet_rows(1)
    closed, filled, exposed = ({*map(tuple, rows)} for rows in (c.candidates(2), c.rows(2), c.facet_rows(2)))
    kinds = zip(_STYLES, (closed - filled, exposed, filled - exposed), strict=False)
    return {kind: [points[list(row)] for row in sorted(rows)] for kind, rows in kinds}, c.rows(1)

"""Every format: its name, its reader, and the evidence by which a file is known to have it."""

import re
from collections.abc import Callable
from typing import NamedTuple

from maxent.files.formats import (
    brackets,
    dimacs,
    dl,
    gmt,
    graphs,
    hif,
    hmetis,
    market,
    matrices,
    neighbours,
    nverts,
    off,
    pajek,
    sif,
)
from maxent.files.records import Records
from maxent.files.source import Source
from maxent.files.workbook import is_workbook
from observables.errors import InputError

_UNREAD = (".lgl", ".tgf", ".metis", ".dot", ".gv", ".gdf", ".vna", ".leda", ".g6", ".obj", ".ply", ".stl")
_START = 20_000  # characters; enough for a long preamble of comments


class Format(NamedTuple):
    title: str
    read: Callable[[Source], Records]
    suffixes: tuple[str, ...] = ()
    begins: str | None = None
    """How its text begins."""
    has_shape: Callable[[Source], bool] | None = None
    """For delimited text, whether its rows show it. Such a format takes `header=` and `delimiter=`."""


def _after(comment: str, start: str) -> str:
    return rf"(\s*({comment})[^\r\n]*+)*+\s*({start})"


_XML = r"\s*(<[?!][^>]*>\s*)*+"
FORMATS = {
    "nverts": Format("the nverts layout", nverts.read),
    "xgi": Format(
        "xgi's JSON", hif.open_xgi, (), r'\s*\{\s*"(hypergraph-data|node-data|edge-data|edge-dict)"'
    ),
    "brackets": Format("lists in brackets", brackets.read, (), _after("#|%|//", brackets.BEGINS)),
    "hif": Format("HIF", hif.open_hif, (".json", ".hif"), r'\s*\{\s*["}]'),
    "node-link": Format("node-link JSON", graphs.read_node_link),
    "mtx": Format("MatrixMarket", market.read, (".mtx",), r"(?i)\s*%+\s*MatrixMarket"),
    "gexf": Format("GEXF", graphs.read_gexf, (".gexf",), rf"{_XML}<gexf"),
    "graphml": Format("GraphML", graphs.read_graphml, (".graphml",), r"\s*<(\?xml|graphml|!|html)"),
    "gml": Format("GML", graphs.read_gml, (".gml",), _after(r"#|Creator\b|Version\b", r"graph\s*\[")),
    "pajek": Format("Pajek", pajek.read, (".paj",), "(?i)" + _after("%", r"\*(vertices|network)\b")),
    "dl": Format("UCINET DL", dl.read, (".dl",), r"(?i)\s*dl[\s,]+(n[rcm]?\s*[=\s]\s*\d|format\b)"),
    "off": Format("an OFF mesh", off.read, (".off",), _after("#", rf"{off.KEYWORD}\s+[#\d]")),
    "dimacs": Format(
        "DIMACS", dimacs.read, (".clq", ".col", ".dimacs"), _after(r"c\b", r"p[ \t]+[a-z]+[ \t]+\d+[ \t]+\d")
    ),
    "hmetis": Format("hMETIS", hmetis.read, (".hgr", ".hmetis")),
    "gmt": Format("GMT", gmt.read, (".gmt",)),
    "sif": Format("SIF", sif.read, (".sif",)),
    "adjacency": Format("an adjacency matrix", matrices.read_adjacency, has_shape=matrices.is_square),
    "incidence": Format("an incidence table", matrices.read_incidence, has_shape=lambda _: False),
    "neighbours": Format("an adjacency list", neighbours.read, (".adjlist",), has_shape=neighbours.has_shape),
}


def recognised(source: Source) -> str | None:
    """By its content, then its suffix, then the shape of its rows. None leaves it to the tables of `layout`."""
    if nverts.companions(source.path):
        return "nverts"
    if source.is_ours:
        return None
    if not is_workbook(source.path):
        text = source.text
        if re.match(r'\s*\{\s*"', text) and '"incidences"' not in text:
            if '"edge-dict"' in text or re.match(r'\s*\{\s*"type"', text) and not brackets.is_wrapped(text):
                return "xgi"
            if '"nodes"' in text and re.search(r'"source"\s*:', text):
                return "node-link"
            if brackets.is_wrapped(text) or re.match(r'\s*\{\s*"[^"]*"\s*:\s*\[\s*["\d]', text):
                return "brackets"
        by_content = (
            name for name, each in FORMATS.items() if each.begins and re.match(each.begins, text[:_START])
        )
        by_suffix = (name for name, each in FORMATS.items() if source.suffix in each.suffixes)
        if found := next(by_content, None) or next(by_suffix, None):
            return found
    if source.suffix in _UNREAD:
        raise InputError(
            f"{source.suffix} files are not read; save it as GraphML or CSV, or name its format="
        )
    options = source.options
    if options.columns or any(
        each is not None for each in (options.by, options.window, options.weight, options.time)
    ):
        return None
    return next((name for name, each in FORMATS.items() if each.has_shape and each.has_shape(source)), None)

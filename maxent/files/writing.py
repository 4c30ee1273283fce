"""Save a complex as a group list or as HIF."""

import gzip
from os import PathLike
from pathlib import Path

from maxent.atomic import save_bytes
from maxent.files.formats.hif import hif_text
from maxent.files.source import MARK
from maxent.files.text import escaped
from observables.complexes.complex import Complex
from observables.errors import InputError, as_path, one_of

_SUFFIXES = {
    ".json": "hif",
    ".hif": "hif",
    ".csv": "groups",
    ".txt": "groups",
    ".groups": "groups",
    "": "groups",
}


def write(c: Complex, path: str | PathLike[str], format: str | None = None) -> None:
    """Save the facets, whole or not at all. A name ending in .json or .hif means HIF, and .gz compresses.

    Labels and isolated vertices are kept in either format; attributes and missing simplices only in HIF.
    """
    if not isinstance(c, Complex):
        raise InputError(f"write takes a Complex and then a path; got {type(c).__name__}")
    path = as_path(path)
    one_of(format, "format", ("groups", "hif"))
    format = format or _SUFFIXES.get(Path(path.name.removesuffix(".gz")).suffix.lower())
    if format is None:
        raise InputError(
            f'cannot write {path.name}: end the name in .csv, .txt or .json, or pass format="groups" or "hif"'
        )
    if format == "groups" and c.missing:
        raise InputError(
            f"a group list cannot say that simplices such as {c.missing[0]} are missing. End the name in .json "
            "for HIF, which can; or write c.with_missing([]) to count them as absent"
        )
    for label in c.vertices:
        if type(label) not in (int, str) or (format == "groups" and "\0" in str(label)):
            raise InputError(
                f"the label {label!r} cannot be saved; labels must be integers or text (see relabel)"
            )
    data = (hif_text(c) if format == "hif" else group_list_text(c)).encode()
    save_bytes(path, gzip.compress(data, 6, mtime=0) if path.suffix == ".gz" else data)


def group_list_text(c: Complex) -> str:
    cells = {vertex: escaped(vertex) for vertex in c.vertices}  # type: ignore[arg-type]
    return "".join(
        f"{line}\n" for line in [MARK, *(",".join(map(cells.__getitem__, facet)) for facet in c.facets())]
    )

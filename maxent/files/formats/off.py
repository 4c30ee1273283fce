"""OFF meshes. Vertices count from 0, and their coordinates are ignored."""

import re

import numpy as np

from maxent.files.records import Records, declared, integers
from maxent.files.source import Source
from observables.errors import InputError

KEYWORD = r"(ST)?C?N?4?n?OFF"


def read(source: Source) -> Records:
    lines = [(number, line.partition("#")[0].split()) for number, line in source.lines(("#",))]
    head: list[str] = []
    has_dimension = "nOFF" in source.text[: source.text.find("OFF") + 3]
    while lines and len(head) < 2 + has_dimension:
        number, cells = lines.pop(0)
        head += re.sub(KEYWORD, "", " ".join(cells)).split()
    if len(head) < 2 + has_dimension:
        raise InputError("it has no line with the numbers of vertices and faces")
    count, total = integers(head[has_dimension:][:2], number)
    if len(lines) != count + total:
        raise InputError(
            f"it declares {count:,} vertices and {total:,} faces, but {len(lines):,} lines follow"
        )
    faces = []
    for number, cells in lines[count:]:
        (size,) = integers(cells[:1], number)
        if not 0 < size < len(cells):
            raise InputError(f"line {number} does not list the {size} vertices of its face")
        if size > 3 and source.options.format is None:
            raise InputError(
                f"line {number} has a face of {size} vertices. If it is a polygon, triangulate the mesh; if it is "
                'a simplex, pass format="off" (--format off)'
            )
        faces.append(integers(cells[1 : size + 1], number))
    return Records.of_groups(faces, declared(count, np.concatenate([[], *faces]) + 1) - 1)

"""The subcommands that describe and convert files."""

from collections import Counter
from math import comb
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import maxent
from maxent.command import options as o
from maxent.command.reading import Source

_MOST_FACES = 3_000_000


def summary(source: Source, json: o.Json = False) -> None:
    """Count a file's simplices and boundaries, by dimension."""
    import pandas as pd

    from maxent.reports.report import Report

    data = source.read()
    complexes = data if isinstance(data, list) else [data]
    top, sizes = max([0, *(c.dim for c in complexes)]), Counter[int]()
    for rows in (rows for c in complexes for rows in c.facet_layers()):
        sizes[rows.shape[1]] += len(rows)
    # φ of a dimension takes about as long as listing it.
    costly = (
        d
        for d in range(1, top + 1)
        if sum(n * comb(size, d + 1) for size, n in sizes.items()) > _MOST_FACES and max(sizes) > 5
    )
    dims = range(next(costly, top + 1))
    counts = {name: [sum(getattr(c, name)(d) for c in complexes) for d in dims] for name in ("f", "phi")}
    table = pd.DataFrame(counts).rename(index="dimension {}".format)
    table["f / phi"] = table["f"] / table["phi"]
    title = "Simplices (f) and boundaries (phi)" + f", summed over {len(complexes):,} complexes" * (
        len(complexes) > 1
    )
    note = f"{sizes.total():,} facets, of up to {top + 1} vertices." + (
        f" The faces of dimension {dims.stop} and above are too many to count here." * (dims.stop <= top)
    )
    facts = {"complexes": len(complexes), "dim": top, "facets": dict(sorted(sizes.items()))}
    o.show(lambda: Report.of(title, table, note), lambda: counts | facts, json)


def convert(
    source: Source,
    output: Annotated[Path, Argument(help="A group list (.csv, .txt) or HIF (.json); add .gz to compress.")],
    to: Annotated[str | None, Option(help="groups or hif, if the name does not say.")] = None,
    json: o.Json = False,
) -> None:
    """Write a file's complex as a group list or as HIF. Only HIF keeps attributes."""
    o.check_output(output, (source.file, source.attributes))
    c = source.read_one()
    maxent.write(c, output, to)
    counts = c.f_vector if isinstance(c.f_vector, tuple) else c.f_vector[:2]
    o.show(
        lambda: f"Wrote {output}, with f {'=' if len(counts) > c.dim else 'beginning'} {counts}.",
        lambda: {"output": str(output), "f": counts},
        json,
    )

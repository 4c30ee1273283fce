"""The subcommands that describe and convert files."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import maxent
from maxent.command import options as o
from maxent.command.reading import Source


def summary(source: Source, json: o.Json = False) -> None:
    """Count a file's simplices and boundaries, by dimension."""
    import pandas as pd

    from maxent.reports.report import Report

    data = source.read()
    complexes = data if isinstance(data, list) else [data]
    dims = range(max([0, *(c.dim for c in complexes)]) + 1)
    counts = {name: [sum(getattr(c, name)(d) for c in complexes) for d in dims] for name in ("f", "phi")}
    table = pd.DataFrame(counts).rename(index="dimension {}".format)
    table["f / phi"] = table["f"] / table["phi"]
    title = "Simplices (f) and boundaries (phi)" + f", summed over {len(complexes):,} complexes" * (
        len(complexes) > 1
    )
    o.show(lambda: Report.of(title, table), lambda: counts | {"complexes": len(complexes)}, json)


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
    o.show(
        lambda: f"Wrote {output}, with f = {c.f_vector}.",
        lambda: {"output": str(output), "f": c.f_vector},
        json,
    )

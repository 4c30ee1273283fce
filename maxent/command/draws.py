"""The subcommand that draws complexes."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import maxent
from maxent.command import options as o


def sample(
    where: o.SpaceOptions,
    running: o.Running,
    theta: Annotated[list[str] | None, Argument(help='θ for each term, such as "f(1)=4" "f(2)=5.5".')] = None,
    delta: Annotated[str | None, Option(help="Draw from Kahle's Δ instead, with these p: 0.1,0.5")] = None,
    count: Annotated[int, Option(help="How many draws.")] = 1,
    method: Annotated[str | None, Option(help="auto, exact, mcmc or perfect.")] = None,
    output: Annotated[
        Path | None, Option(help="Save the draws: draw.json, or draw-1.json and so on.")
    ] = None,
    effort: o.Effort = None,
    json: o.Json = False,
) -> None:
    """Draw complexes on N vertices, and show their f-vectors."""
    import pandas as pd

    from maxent.reports.report import Report

    ensemble = _ensemble(where, theta, delta, effort)
    draws = ensemble.sample(count, method=method, **vars(running))
    for number, c in enumerate(draws if output else (), 1):
        assert output is not None
        name, dot, suffixes = output.name.partition(".")
        maxent.write(c, output if count == 1 else output.with_name(f"{name}-{number}{dot}{suffixes}"))
    table = (
        pd.DataFrame([dict(enumerate(c.f_vector)) for c in draws], range(1, count + 1))
        .fillna(0)
        .rename(columns="f({})".format)
    )
    o.show(
        lambda: Report.of(f"Draws from the {ensemble.space}", table),
        lambda: {"draws": [{"f": c.f_vector} | ({} if output else {"facets": c.facets()}) for c in draws]},
        json,
    )


def _ensemble(where: o.SpaceOptions, theta: list[str] | None, delta: str | None, effort: float | None) -> Any:
    if bool(theta) == bool(delta):
        raise maxent.InputError('give either θ, as in "f(1)=4" "f(2)=5.5", or --delta 0.1,0.5')
    if theta:
        return maxent.Ensemble(where.space(), o.assignments(theta), effort=effort)
    if where.flag or where.any_vertices:
        raise maxent.InputError("--delta fixes its own space, so --flag and --any-vertices do not apply")
    return maxent.Delta(where.n, str(delta).split(","), max_dim=where.max_dim)  # type: ignore[arg-type]

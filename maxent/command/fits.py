"""The subcommands that describe data and find θ."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import maxent
from maxent.command import options as o

KAHLE = "f(1) + f(2)"


def summary(file: o.File, max_dim: o.MaxDim = None, json: o.Json = False) -> None:
    """Count a file's simplices and boundaries."""
    import pandas as pd

    from maxent.report import Report

    c = maxent.read(file, max_dim=max_dim)
    counts = {"f": c.f_vector, "phi": c.phi_vector}
    table = pd.DataFrame(counts).rename(index="dimension {}".format)
    o.show(
        lambda: Report.of(file.name, table.assign(**{"f / phi": table.f / table.phi})), lambda: counts, json
    )


def fit(
    file: o.File,
    terms: Annotated[
        str | None, Option(help=f'Such as "{KAHLE}". Without it: Kahle\'s Δ to dimension 2.')
    ] = None,
    layered: Annotated[bool, Option("--layered", help="Fit each dimension given the one below (Δ).")] = False,
    max_dim: o.MaxDim = None,
    method: o.Method = None,
    solver: o.Solver = None,
    seed: o.Seed = None,
    n_jobs: o.Jobs = None,
    progress: o.Progress = None,
    json: o.Json = False,
) -> None:
    """Fit θ to the complex in a file."""
    from maxent.summary import as_dict
    from observables.parsing import parse

    if terms is None:
        terms, layered = (
            " + ".join(f"f({d})" for d in range(1, max(2 if max_dim is None else max_dim, 1) + 1)),
            True,
        )
    parsed = parse(terms)
    reads = [term.reads for term in parsed if term.reads is not None]
    if max_dim is None and len(reads) == len(parsed):
        max_dim = max(*reads, 1)
    elif max_dim is not None and max(reads, default=0) > max_dim:
        raise maxent.InputError(
            f"the terms read dimension {max(reads)}, which --max-dim {max_dim} leaves out"
        )
    c = maxent.read(file, max_dim=max_dim)
    found = maxent.fit(
        c, parsed, layered=layered, method=method, solver=solver, seed=seed, n_jobs=n_jobs, progress=progress
    )
    o.show(found.summary, lambda: as_dict(found), json)


def compare(
    n: o.Vertices,
    p: Annotated[list[float], Argument(help="Kahle's p_1, p_2, …")],
    terms: Annotated[
        str | None, Option(help="Whose distributions to compare; by default f(1) to f(3).")
    ] = None,
    plot: Annotated[Path | None, Option(help="Save the figure here.")] = None,
    seed: o.Seed = None,
    n_jobs: o.Jobs = None,
    progress: o.Progress = None,
    json: o.Json = False,
) -> None:
    """Compare Δ(N; P…) with the Λ that has the same mean simplex counts."""
    from maxent.summary import as_dict

    delta = maxent.Delta(n, p)
    lam = delta.to_lambda(seed=seed, n_jobs=n_jobs, progress=progress)
    found = maxent.compare(delta, lam, terms, names=("Δ", "Λ"), seed=seed, n_jobs=n_jobs, progress=progress)
    if plot:
        o.save_figure(found.plot(), plot)
    o.show(lambda: f"{found}\n\nΛ: {lam}", lambda: vars(found) | {"lambda": as_dict(lam)}, json)


def solve(
    n: o.Vertices,
    targets: Annotated[list[str], Argument(help='A mean for each term, such as "f(1)=10" "f(2)=4".')],
    max_dim: o.MaxDim = None,
    flag: o.Flag = False,
    all_vertices: o.AllVertices = True,
    method: o.Method = None,
    solver: o.Solver = None,
    seed: o.Seed = None,
    n_jobs: o.Jobs = None,
    progress: o.Progress = None,
    json: o.Json = False,
) -> None:
    """Find θ for given means, on the complexes with N vertices."""
    from maxent.summary import as_dict

    space = maxent.Space(n, max_dim, all_vertices=all_vertices, flag=flag)
    found = maxent.solve(
        space,
        o.assignments(targets),
        method=method,
        solver=solver,
        seed=seed,
        n_jobs=n_jobs,
        progress=progress,
    )
    o.show(found.summary, lambda: as_dict(found), json)

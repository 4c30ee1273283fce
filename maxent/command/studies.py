"""The subcommand for the study of adjacency factors."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import maxent
from maxent.command import options as o
from maxent.command.reading import Source


def adjacency(
    source: Source,
    running: o.Running,
    replicates: Annotated[int, Option(help="How many networks to grow, and to draw.")] = 10,
    with_maxent: Annotated[
        bool, Option("--maxent", help="Fit a maximum-entropy model beside Holme–Kim.")
    ] = False,
    plot: Annotated[Path | None, Option(help="Save the figure here.")] = None,
    json: o.Json = False,
) -> None:
    """Measure a network's S* and T* adjacency factors, and compare them with Holme–Kim growth."""
    if plot:
        o.check_output(plot, [source.file])
    study = maxent.adjacency_study(source.read_one(1), replicates, maxent=with_maxent, **vars(running))
    o.show(study.summary, lambda: _as_dict(study), json)
    if plot:
        o.save_figure(study.plot(), plot)


def _as_dict(study: Any) -> dict[str, Any]:
    names = ("s_star_fit", "t_star_fit", "piecewise_fit", "baseline_mnd", "triad_probability", "notes")
    return {name: getattr(study, name) for name in names} | {
        "profile": study.profile.T,
        "distances": study.distances.T,
        "table": study.table.reset_index(names=["factor", "parameter"]).to_dict("records"),
        "s_star_histogram": study.real.s_star,
        "t_star_histogram": study.real.t_star,
    }

"""The subcommands that hold a fit against its data. FILE is the data, or a saved fit."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import maxent
from maxent.command import options as o
from maxent.command.fits import Modelling, Outputs
from maxent.command.reading import Source

Count = Annotated[int, Option(help="How many draws.")]
Given = Annotated[int | None, Option(help="For a layered fit, show only the null that keeps this dimension.")]
Null = Annotated[
    str | None,
    Option(
        help="\"configuration\": fit nothing, and draw uniformly given the facets' sizes and the vertices' facets."
    ),
]


def _unfitted(kind: str, source: Source, *others: Any) -> tuple[Any, Any]:
    """The data and their null."""
    if others != (Modelling(), Outputs(), None):
        raise maxent.InputError("--null fits nothing, so options that choose or save a model do not apply")
    data, space = source.with_space(kind, "--null")
    return data, maxent.Ensemble(space, {})


def check(
    source: Source,
    modelling: Modelling,
    running: o.Running,
    outputs: Outputs,
    statistics: Annotated[
        str | None, Argument(help="Terms to check, in place of the usual statistics.")
    ] = None,
    count: Annotated[
        int | None, Option(help="How many draws: by default 200, or fewer on large data.")
    ] = None,
    given: Given = None,
    null: Null = None,
    plot: Annotated[Path | None, Option(help="Save the figure here.")] = None,
    json: o.Json = False,
) -> None:
    """Fit a model, say what it gets wrong, and suggest a term to add."""
    outputs.check(source)
    if null is None:
        fit = modelling.fit(source, running)
        found = fit.check(statistics, count, given=given, **vars(running))
    else:
        data, fit = _unfitted(null, source, modelling, outputs, given)
        found = fit.check(data, statistics, count, **vars(running))
    tables = {
        "suggestions": found.suggestions.reset_index(),
        "overview": found.overview,
        "table": found.table,
    }
    o.show(
        found.summary,
        lambda: (
            {"verdict": found.verdict, "rejected": found.rejected, "count": found.count, "notes": found.notes}
            | {name: each.to_dict("records") for name, each in tables.items()}
        ),
        json,
    )
    if plot:
        o.save_figure(found.plot(), plot)
    outputs.write(fit, check=found)


def test(
    source: Source,
    statistics: Annotated[str, Argument(help='What to test, such as "betti(1)".')],
    modelling: Modelling,
    running: o.Running,
    outputs: Outputs,
    count: Count = 999,
    given: Given = None,
    null: Null = None,
    adjust: Annotated[bool, Option(help="Allow for the fitted statistics.")] = True,
    json: o.Json = False,
) -> None:
    """Fit a null model, and give a p-value for a feature of the data."""
    from maxent.reports.report import significance_report
    from observables.terms.parsing import parse

    outputs.check(source)
    terms = parse(statistics)
    if null is None:
        fit = modelling.fit(source, running)
        found = fit.test(terms, count, given=given, adjust=adjust, **vars(running))
    else:
        data, fit = _unfitted(null, source, modelling, outputs, given)
        found = fit.test(data, terms, count, **vars(running))
    o.show(
        lambda: significance_report(found), lambda: found.reset_index(names="term").to_dict("records"), json
    )
    outputs.write(fit, test=found)

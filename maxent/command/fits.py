"""The subcommands that find θ."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import maxent
from maxent.command import options as o
from maxent.command.reading import Source

Full = Annotated[
    bool, Option("--full", help="Give summary(full=True): every parameter, and ln Z even if it takes chains.")
]


@dataclass(frozen=True)
class Modelling:
    terms: Annotated[
        str | None, Option(help='Such as "f(1) + f(2)". Without it: Kahle\'s Δ to dimension 2.')
    ] = None
    layered: Annotated[bool, Option("--layered", help="Fit each dimension given the one below (Δ).")] = False
    space: Annotated[
        str | None,
        Option(help="\"configuration\" keeps the facets' sizes, and each vertex's number of facets."),
    ] = None
    taper: o.Taper = False
    method: o.Method = None
    solver: o.Solver = None
    effort: o.Effort = None

    def fit(self, source: Source, running: o.Running) -> Any:
        """The fit to a data file; or the file's own, if it is a saved fit."""
        from observables.terms.parsing import parse

        if source.is_saved_fit():
            if self != Modelling() or source != Source(source.file):
                raise maxent.InputError(
                    f"{source.file} is a saved fit, so options that read data or choose a model do not apply"
                )
            return maxent.load(source.file)

        if self.space is not None:
            return self._on_facets(source, running)
        top = 2 if source.max_dim is None else max(source.max_dim, 1)
        terms = parse(" + ".join(f"f({d})" for d in range(1, top + 1)) if self.terms is None else self.terms)
        reads = [term.reads for term in terms if term.reads is not None]
        data = source.read(max([1, *reads]) if len(reads) == len(terms) else None)
        layered = self.layered or self.terms is None
        return maxent.fit(
            data,
            terms,
            layered=layered,
            taper=self.taper,
            method=self.method,
            solver=self.solver,
            effort=self.effort,
            **vars(running),
        )

    def _on_facets(self, source: Source, running: o.Running) -> Any:
        from observables.terms.parsing import parse

        if self.terms is None:
            raise maxent.InputError('--space needs --terms, such as "f(1)"; for no terms, use test --null')
        terms, (data, space) = parse(self.terms), source.with_space(self.space, "--space")
        options = {name: value for name, value in vars(self).items() if name not in ("terms", "space")}
        return maxent.fit(data, terms, space=space, **options, **vars(running))


@dataclass(frozen=True)
class Outputs:
    save: Annotated[Path | None, Option(help="Save the fit here, as JSON.")] = None
    report: Annotated[
        Path | None, Option(help="Write an HTML page with estimates, diagnostics and checks.")
    ] = None

    def check(self, source: Source | None = None) -> None:
        """Before any long work: the folders exist, and no input would be overwritten."""
        for path in filter(None, (self.save, self.report)):
            o.check_output(path, (source.file, source.attributes) if source else ())

    def write(self, found: Any, **results: Any) -> None:
        if self.save:
            found.save(self.save)
        if self.report:
            found.report(self.report, **results)


def fit(
    source: Source,
    modelling: Modelling,
    running: o.Running,
    outputs: Outputs,
    posterior: Annotated[
        bool, Option("--posterior", help="Also draw θ from its posterior, under normal priors with sd 2.")
    ] = False,
    full: Full = False,
    json: o.Json = False,
) -> None:
    """Fit θ to the complex in a file."""
    outputs.check(source)
    found = modelling.fit(source, running)
    if not (posterior and json):
        _show(found, json, full)
    outputs.write(found)  # first, so that a posterior that is refused does not cost the fit
    if posterior:
        from maxent.reports.summary import as_dict

        drawn = found.posterior(effort=modelling.effort, **vars(running))
        o.show(lambda: f"\n{drawn}", lambda: as_dict(found) | {"posterior": drawn.as_dict()}, json)


def solve(
    where: o.SpaceOptions,
    targets: Annotated[list[str], Argument(help='A mean for each term, such as "f(1)=10" "f(2)=4".')],
    running: o.Running,
    outputs: Outputs,
    taper: o.Taper = False,
    method: o.Method = None,
    solver: o.Solver = None,
    effort: o.Effort = None,
    full: Full = False,
    json: o.Json = False,
) -> None:
    """Find θ for given means, on the complexes with N vertices."""
    outputs.check()
    found = maxent.solve(
        where.space(),
        o.assignments(targets),
        taper=taper,
        method=method,
        solver=solver,
        effort=effort,
        **vars(running),
    )
    _show(found, json, full)
    outputs.write(found)


def compare(
    n: o.Vertices,
    p: Annotated[list[float], Argument(help="Kahle's p_1, p_2, …")],
    running: o.Running,
    terms: Annotated[
        str | None, Option(help="Whose distributions to compare; by default f(1) to f(3).")
    ] = None,
    plot: Annotated[Path | None, Option(help="Save the figure here.")] = None,
    effort: o.Effort = None,
    json: o.Json = False,
) -> None:
    """Compare Δ(N; P…) with the Λ that has the same mean simplex counts."""
    from maxent.reports.summary import as_dict

    delta = maxent.Delta(n, p)
    lam = delta.to_lambda(effort=effort, **vars(running))
    found = maxent.compare(delta, lam, terms, names=("Δ", "Λ"), **vars(running))
    if plot:
        o.save_figure(found.plot(), plot)
    o.show(lambda: f"{found}\n\nΛ: {lam}", lambda: vars(found) | {"lambda": as_dict(lam)}, json)


def _show(found: Any, json: bool, full: bool) -> None:
    from maxent.reports.summary import as_dict

    o.show(lambda: found.summary(full), lambda: as_dict(found), json)

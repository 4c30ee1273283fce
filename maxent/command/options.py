"""Options that several subcommands share, and how results are printed."""

import io
import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import maxent
from maxent.files.plain import plain

Json = Annotated[bool, Option("--json", help="Print JSON instead of a table.")]
Method = Annotated[str | None, Option(help="auto, exact or mcmc.")]
Solver = Annotated[str | None, Option(help="newton, lbfgs or adam.")]
Effort = Annotated[float | None, Option(help="Multiplies the work that chains may do; by default 1.")]
Taper = Annotated[bool, Option("--taper", help="Constrain each term's spread as well as its mean.")]
Vertices = Annotated[int, Argument(metavar="N", help="The number of vertices.")]


@dataclass(frozen=True)
class Running:
    seed: Annotated[int | None, Option(help="Makes random results repeatable.")] = None
    n_jobs: Annotated[int | None, Option(help="Threads to use; by default, every core.")] = None
    progress: Annotated[
        bool | None, Option("--progress/--no-progress", help="By default, shown in a terminal.")
    ] = None


@dataclass(frozen=True)
class SpaceOptions:
    n: Vertices
    max_dim: Annotated[int | None, Option(help="The highest dimension.")] = None
    flag: Annotated[bool, Option("--flag", help="Flag (clique) complexes only.")] = False
    any_vertices: Annotated[bool, Option("--any-vertices", help="Let vertices be absent.")] = False

    def space(self) -> Any:
        return maxent.Space(self.n, self.max_dim, all_vertices=not self.any_vertices, flag=self.flag)


def assignments(texts: list[str]) -> dict[str, float]:
    """{term: number} from arguments such as "f(1)=10"."""
    found = {}
    for text in texts:
        term, _, value = text.rpartition("=")
        try:
            number = float(value)
        except ValueError:
            term = ""
        if not term.strip() or term.strip() in found:
            raise maxent.InputError(f'give each term once, with its number, as in "f(1)=10"; got {text!r}')
        found[term.strip()] = number
    return found


def check_output(path: Path, inputs: Iterable[Path | None]) -> None:
    if not path.parent.is_dir():
        raise maxent.InputError(f"cannot write {path}: there is no folder {path.parent}")
    if path.exists() and any(path.samefile(each) for each in inputs if each and each.exists()):
        raise maxent.InputError(f"{path} is an input, and would be lost; choose another name")


def save_figure(figure: Any, path: Path) -> None:
    from maxent.atomic import save_bytes

    data = io.BytesIO()
    try:
        path = path if path.suffix else path.with_suffix(".png")
        figure.savefig(data, format=path.suffix[1:], dpi=150)
    except (OSError, ValueError) as error:
        raise maxent.InputError(f"cannot save the figure as {path}: {error}") from None
    save_bytes(path, data.getvalue())


def show(report: Callable[[], object], data: Callable[[], Any], as_json: bool) -> None:
    """Print the report, or the data as JSON. Both are functions, so that only one is computed."""
    typer.echo(json.dumps(plain(data()), indent=2, allow_nan=False) if as_json else str(report()))

"""The options with which every subcommand opens its file."""

import functools
import inspect
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import maxent

_FORMATS = (
    "groups, named, edges, members, contacts, adjacency, incidence, neighbours, brackets, nverts, hif, xgi, off, "
    "hmetis, gmt, mtx, graphml, gexf, gml, node-link, pajek, dl, dimacs or sif."
)


@dataclass(frozen=True)
class Source:
    file: Annotated[Path, Argument(help="The data file.")]
    max_dim: Annotated[int | None, Option(help="Leave out simplices above this dimension.")] = None
    min_count: Annotated[int, Option(help="Leave out simplices that fewer records hold.")] = 1
    until: Annotated[str | None, Option(help="Leave out records after this number or ISO date.")] = None
    format: Annotated[str | None, Option(help=_FORMATS)] = None
    columns: Annotated[
        str | None, Option(help="The columns to use: names, or numbers from 0, with commas.")
    ] = None
    header: Annotated[
        bool | None, Option("--header/--no-header", help="Whether the first row names the columns.")
    ] = None
    delimiter: Annotated[str | None, Option(help='One character, or "tab" or "space".')] = None
    by: Annotated[str | None, Option(help='A column that splits the file into many complexes, or "day".')] = (
        None
    )
    window: Annotated[float | None, Option(help="Contacts within each such span of time form groups.")] = None
    time: Annotated[str | None, Option(help="The column of times, if its name does not say.")] = None
    weight: Annotated[str | None, Option(help="A column of repeats, in which 0 means no tie.")] = None
    split: Annotated[str | None, Option(help="What parts several members in one cell.")] = None
    encoding: Annotated[str | None, Option(help="Such as cp1252 or utf-16; by default UTF-8.")] = None
    sheet: Annotated[str | None, Option(help="A workbook's sheet: its name, or its number from 0.")] = None
    attributes: Annotated[Path | None, Option(help="A table with a row per vertex.")] = None
    names: Annotated[str | None, Option(help="Names for that table's columns, if it has no header.")] = None

    def read(self, needed_dim: int | None = None) -> Any:
        """The data, cut to `needed_dim` unless --max-dim was given. Says on standard error how it was read."""
        options = self._options()
        if self.max_dim is None:
            options["max_dim"] = needed_dim
        elif needed_dim is not None and needed_dim > max(self.max_dim, 1):
            raise maxent.InputError(
                f"the terms read dimension {needed_dim}, which --max-dim {self.max_dim} leaves out"
            )
        return maxent.read(self.file, **options)

    def read_groups(self) -> Any:
        self._refuse_by()
        return maxent.read_groups(self.file, **self._options())

    def _options(self) -> dict[str, Any]:
        options = {name: value for name, value in vars(self).items() if name != "file"}
        return options | {"tell": lambda line: typer.echo(line, err=True)}

    def with_space(self, kind: str | None, option: str) -> tuple[Any, Any]:
        """The data, and the space of that kind which they define."""
        if kind != "configuration":
            raise maxent.InputError(f'{option} must be "configuration"; got {kind!r}')
        if self.max_dim is not None:
            raise maxent.InputError(
                f"{option} keeps the facets' sizes, which --max-dim would change; leave it out"
            )
        c = self.read_one()
        return c, maxent.Space.configuration(c)

    def is_saved_fit(self) -> bool:
        with suppress(OSError), self.file.open("rb") as stream:
            return b'"format": "simplicial-maxent fit"' in stream.read(100)
        return False

    def read_one(self, needed_dim: int | None = None) -> Any:
        self._refuse_by()
        return self.read(needed_dim)

    def _refuse_by(self) -> None:
        if self.by is not None:
            raise maxent.InputError("this command works on one complex, so --by does not apply")


def with_shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer the fields of each dataclass parameter as options of their own, and gather them again."""
    own = inspect.signature(command).parameters
    bundles = {
        name: each.annotation
        for name, each in own.items()
        if hasattr(each.annotation, "__dataclass_fields__")
    }
    flat = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name, each in own.items()
        for parameter in (inspect.signature(bundles[name]).parameters.values() if name in bundles else [each])
    ]

    @functools.wraps(command)
    def wrapper(**given: Any) -> None:
        gathered = {
            name: kind(**{each.name: given.pop(each.name) for each in fields(kind)})
            for name, kind in bundles.items()
        }
        command(**gathered, **given)

    wrapper.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return wrapper

"""The `maxent` command. Its modules import the numerical libraries only when a subcommand runs."""

import atexit
import gc
import sys

import typer

from maxent.command import checks, draws, files, fits, forecasts, studies
from maxent.command.reading import with_shared_options

app = typer.Typer(
    help="Maximum-entropy models of simplicial complexes.",
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for subcommand in (
    files.summary,
    fits.fit,
    fits.solve,
    fits.compare,
    draws.sample,
    checks.check,
    checks.test,
    forecasts.forecast,
    studies.adjacency,
    files.convert,
):
    app.command()(with_shared_options(subcommand))


def main() -> None:
    gc.set_threshold(50_000)  # the libraries' imports make many objects and no garbage
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="maxent")
    except (ValueError, RuntimeError) as error:
        from observables.errors import InputError, TooLargeError
        from solvers.errors import ConvergenceError, InfeasibleError

        if not isinstance(error, ConvergenceError | InfeasibleError | InputError | TooLargeError):
            raise
        sys.exit(f"Error: {error}")

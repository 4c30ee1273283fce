"""The subcommand that forecasts closure."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import maxent
from maxent.command import options as o
from maxent.command.reading import Source


def forecast(
    source: Source,
    dim: Annotated[int, Option(help="The dimension of the simplices; 2 for triangles.")] = 2,
    top: Annotated[int, Option(min=0, help="How many of the likeliest to show.")] = 10,
    output: Annotated[
        Path | None, Option(help="Write every probability here as CSV, likeliest first.")
    ] = None,
    json: o.Json = False,
) -> None:
    """Give each open triangle's probability of being filled by the next records."""
    if source.max_dim is not None or source.min_count != 1:
        raise maxent.InputError(
            "a forecast uses every record whole, so --max-dim and --min-count do not apply"
        )
    if output:
        o.check_output(output, (source.file, source.attributes))
    found = maxent.forecast_closure(source.read_groups(), dim)
    o.show(lambda: found.summary(top), lambda: _as_dict(found, top), json)
    if output:
        _write(found.probabilities, output)


def _as_dict(found: Any, top: int) -> dict[str, Any]:
    chances = found.probabilities
    return {
        "theta": found.fit.theta,
        "open": len(chances),
        "expected": chances.sum(),
        "horizon": found.horizon,
        "likeliest": [{"simplex": each, "probability": p} for each, p in chances.nlargest(top).items()],
        "notes": found.notes,
    }


def _write(chances: Any, path: Path) -> None:
    from maxent.atomic import save_bytes
    from maxent.files.text import escaped

    chances = chances.sort_values(ascending=False, kind="stable")
    index = chances.index
    cells = [
        level.map(escaped).to_numpy()[codes] for level, codes in zip(index.levels, index.codes, strict=True)
    ]
    header = [*(f"vertex{i + 1}" for i in range(index.nlevels)), "probability"]
    rows = zip(*cells, map("{:.6g}".format, chances.tolist()), strict=True)
    save_bytes(path, "\n".join([",".join(header), *map(",".join, rows), ""]).encode())

"""A fit as one self-contained HTML page."""

from __future__ import annotations

import base64
import io
from html import escape
from os import PathLike
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd

from maxent.atomic import save_bytes
from maxent.estimation.result import Result
from maxent.plots.traces import plot_traces
from maxent.reports.check import Check
from maxent.reports.report import Report, significance_report
from maxent.reports.summary import summarise

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1a1a1a; max-width: 74em; margin: 2em auto; padding: 0 1em }
h1 { font-size: 1.5em; overflow-wrap: anywhere } h3 { border-bottom: 1px solid #ccc; margin-top: 2em }
div { overflow-x: auto } img { max-width: 100% }
table { border-collapse: collapse; margin: 1em 0; font-variant-numeric: tabular-nums }
table.dataframe { white-space: nowrap; font-size: 0.93em }
th, td { padding: 0.15em 0.7em; text-align: right } tbody th { text-align: left }
thead th { border-bottom: 1px solid #888 } table.dataframe tbody tr:nth-child(even) { background: #f4f4f4 }
"""


def write_page(
    fit: Result, path: str | PathLike[str], check: Check | None, test: pd.DataFrame | None
) -> None:
    parts = [Report.of("Verdict", check.verdict)._repr_html_()] if check else []
    parts.append(summarise(fit)._repr_html_())
    if len(chains := fit.diagnostics):
        parts.append(Report.of("Diagnostics", chains.nsmallest(20, "ess").round(3))._repr_html_())
    if traces := [trace for each in fit.estimates for trace in each.traces()]:
        parts.append(_image(plot_traces(traces), "Trace plots of the final chains"))
    if test is not None:
        parts.append(significance_report(test)._repr_html_())
    if check is not None:
        parts += [
            check.details()._repr_html_(),
            _image(check.plot(), "The data against draws from the model"),
        ]
    title = escape(repr(fit.terms))
    page = (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{title}</title><style>{_STYLE}</style></head>\n<body><h1>{title}</h1>\n"
        + "\n".join(parts)
        + "</body></html>\n"
    )
    save_bytes(path, page.encode())


def _image(figure: Any, description: str) -> str:
    data = io.BytesIO()
    figure.savefig(data, format="png", dpi=120, pil_kwargs={"compress_level": 3})
    plt.close(figure)
    return (
        f'<img alt="{description}" src="data:image/png;base64,{base64.b64encode(data.getvalue()).decode()}">'
    )

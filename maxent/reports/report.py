"""Text and tables that show themselves in a terminal or a notebook."""

from __future__ import annotations

import textwrap
from abc import ABC, abstractmethod
from html import escape
from typing import Any, TypeAlias

import pandas as pd

from maxent.console import printable

Block: TypeAlias = str | dict[str, Any] | pd.DataFrame

_NAMED = 3  # statistics that share a note; a term can have thousands


def figure(value: Any) -> str:
    """A number to six significant digits, whole ones in full; anything else as it is."""
    if not isinstance(value, float):
        return "" if value is None else str(value)
    if abs(value) < 1e15 and (abs(value) >= 1e5 or value.is_integer()):
        return f"{value + 0.0:.0f}"
    return f"{value:.6g}".replace("nan", "NaN")


def p_value_text(p: float) -> str:
    return "<0.0001" if p < 1e-4 else f"{p:.4f}"


def with_error(value: float, error: float) -> str:
    return f"{figure(value)} ± {error:.2g}" if error else figure(value)


class Reported(ABC):
    """A result that shows itself as its summary."""

    @abstractmethod
    def summary(self) -> Report: ...

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


class Report(str):
    """Plain text with an HTML view, from a title and blocks: paragraphs, facts by name, and tables.

    The text is fit to print on the console at hand; the HTML keeps every character.
    """

    title_text: str
    blocks: tuple[Block, ...]

    @classmethod
    def of(cls, title: str, *blocks: Block) -> Report:
        report = cls(printable("\n\n".join([title, *map(_text, blocks)])))
        report.title_text, report.blocks = title, blocks
        return report

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return f"<div><h3>{escape(self.title_text)}</h3>{''.join(map(_html, self.blocks))}</div>"


def _text(block: Block) -> str:
    """Characters are spelled out before the layout, so that columns stay in line."""
    if isinstance(block, str):
        return textwrap.fill(printable(block), 100, break_long_words=False, break_on_hyphens=False)
    if isinstance(block, dict):
        width = max(len(printable(name)) for name in block) + 2
        return "\n".join(f"{printable(name):<{width}}{figure(value)}" for name, value in block.items())
    table = block.map(figure).map(printable).rename(index=_label, columns=_label)
    with pd.option_context("display.max_colwidth", None):
        return "\n".join(line.rstrip() for line in table.to_string(index_names=False).split("\n"))


def _label(label: Any) -> Any:
    return printable(label) if isinstance(label, str) else label


def _html(block: Block) -> str:
    if isinstance(block, str):
        return f'<p style="max-width:46em">{escape(block)}</p>'
    if isinstance(block, dict):
        cell = '<t{0} style="text-align:left">{1}</t{0}>'.format
        rows = (
            f"<tr>{cell('h', escape(name))}{cell('d', escape(figure(value)))}</tr>"
            for name, value in block.items()
        )
        return f"<table>{''.join(rows)}</table>"
    with pd.option_context("display.max_colwidth", None):
        return block.map(figure).to_html(border=0, index_names=False)


def significance_report(table: pd.DataFrame) -> Report:
    """The table that `Fit.test` returns, with its notes set apart."""
    shown = table.drop(columns="note").rename(columns={"p_value": "p-value", "p_plain": "plain p"})
    notes = []
    for (null, note), rows in table[table["note"] != ""].groupby(["null", "note"], sort=False):
        names = ", ".join(rows.index[:_NAMED]) + f" and {len(rows) - _NAMED:,} more" * (len(rows) > _NAMED)
        notes.append(f"{names}, {null}: {note}")
    legend = '"expected", z and the p-value allow for the fitted statistics; "plain p" does not.'
    return Report.of("Test", shown, *notes, *[legend] * bool((table["expected"] != table["mean"]).any()))

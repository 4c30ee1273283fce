"""A spreadsheet's sheet, as comma-separated text."""

from pathlib import Path

import pandas as pd

from observables.errors import InputError


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def sheet_text(path: Path, sheet: int | str | None) -> str:
    try:
        sheets = pd.read_excel(path, None, header=None, dtype=object, na_filter=False, engine="calamine")
    except Exception as error:  # the parser has a kind of error for each format
        raise InputError(f"it cannot be read as a workbook: {error}") from None
    filled = [name for name, table in sheets.items() if table.size]
    choices = dict(zip(map(str, range(len(sheets))), sheets, strict=True)) | {name: name for name in sheets}
    name = filled[0] if sheet is None and len(filled) == 1 else choices.get(str(sheet))
    if not filled or (name is not None and name not in filled):
        raise InputError("it is empty" if name is None else f"its sheet {name!r} is empty")
    if name is None:
        raise InputError(
            f"it has the sheets {', '.join(map(repr, filled))}; choose one with sheet= (--sheet)"
        )
    table = sheets[name]
    margin = (table != "").any().to_numpy().argmax()
    return table.iloc[:, margin:].to_csv(header=False, index=False)

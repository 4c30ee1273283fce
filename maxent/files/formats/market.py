"""MatrixMarket adjacency matrices."""

import io
import re

import numpy as np

from maxent.files.records import Records, declared
from maxent.files.source import Source
from observables.complexes.gaps import ties_and_gaps
from observables.errors import InputError


def read(source: Source) -> Records:
    from scipy import sparse
    from scipy.io import mminfo, mmread

    text = source.text.lstrip()
    data = re.sub(r"\A\s*%+", "%%", text, count=1).replace("\r\n", "\n").replace("\r", "\n").encode() + b"\n"
    try:
        rows, columns, entries, *_ = mminfo(io.BytesIO(data))
        if entries > len(data):
            raise ValueError(f"its size line promises {entries:,} entries")
        matrix = sparse.coo_array(mmread(io.BytesIO(data)))
    except (ValueError, OverflowError) as error:
        raise InputError(f"it is not valid MatrixMarket: {error}") from None
    if rows != columns:
        raise InputError(
            f"it is a {rows} × {columns} matrix, not a square adjacency matrix. For vertices by groups, "
            "use maxent.Complex.from_incidence(scipy.io.mmread(path))"
        )
    vertices, cells = declared(rows), np.column_stack([matrix.row, matrix.col])
    kept, gaps = ties_and_gaps(cells, matrix.data, rows)
    if "general" not in text[:200].partition("\n")[0].lower():
        kept &= matrix.row >= matrix.col  # scipy has mirrored each entry
    found = Records.of_edges(cells[kept] + np.int64(1), vertices, weights=matrix.data[kept].real)
    found.missing = gaps + 1
    return found

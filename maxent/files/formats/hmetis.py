"""hMETIS hypergraphs: a line of counts, then a group on each line, then perhaps the vertices' weights."""

from itertools import chain

import numpy as np
import pandas as pd

from maxent.files.records import Records, declared, integers
from maxent.files.source import Source
from observables.errors import InputError


def read(source: Source) -> Records:
    head, *rows = [integers(line.split(), number) for number, line in source.lines(("%",))] or [[]]
    if len(head) not in (2, 3) or head[2:] not in ([], [0], [1], [10], [11]):
        raise InputError(
            "its first line must give the numbers of groups and vertices, and then perhaps 1, 10 or 11"
        )
    total, count, code = (*head, 0)[:3]
    if len(rows) != total + count * (code >= 10):
        raise InputError(
            f"it declares {total:,} groups on {count:,} vertices, but {len(rows):,} lines follow"
        )
    groups = [row[code % 10 :] for row in rows[:total]]
    vertices = declared(count, np.array([*chain.from_iterable(groups)]))
    weights = pd.DataFrame({"weight": [row[0] for row in rows[total:]]}, vertices) if code >= 10 else None
    found = Records.of_groups(groups, vertices, weights)
    found.weights = np.array([row[0] for row in rows[:total]], float) if code % 10 else None
    return found

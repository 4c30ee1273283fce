"""What was found in a file, and what was merged or dropped, in one line."""

from collections import Counter
from collections.abc import Hashable
from typing import Any

import numpy as np

from maxent.files.records import Records
from maxent.files.source import Options
from observables.complexes.closure import distinct_groups
from observables.complexes.complex import Complex
from observables.complexes.groups import Groups


def account(
    records: list[Records],
    parts: dict[Hashable, Groups],
    complexes: dict[Hashable, Complex] | None,
    options: Options,
    min_count: float,
    until: Any,
) -> str:
    """Without `complexes`, of the records as they are."""
    groups, max_dim = list(parts.values()), options.max_dim
    if complexes is not None:
        unit = records[0].unit if options.window is None else "group"
        clauses = _closed(groups, complexes, unit, max_dim != 0 and min_count == 1)
    elif None in parts:
        clauses = [str(parts[None])]
    else:
        clauses = [f"{_counted(sum(map(len, groups)), 'record')}, in {_counted(len(groups), 'part')}"]
    if dropped := sum((Counter(each.dropped) for each in records), Counter()):
        clauses.append(f"dropped {' and '.join(_counted(count, noun) for noun, count in dropped.items())}")
    if gaps := sum(len(each.missing) for each in records):
        clauses.append(f"{gaps:,} missing")
    if options.counted and any(each.has_signs for each in records):
        clauses.append("counted each record once, as some weights are not positive")
    elif options.counted and any(
        each.weights is not None and np.isnan(each.weights).any() for each in records
    ):
        clauses.append("counted a record once where it has no weight")
    if until is not None:
        clauses.append(f"left out what follows {until}")
    if min_count > 1:
        clauses.append(f"kept the simplices that are counted at least {min_count:g} times")
    if (
        complexes
        and max_dim is not None
        and (cut := sum(int((each.sizes > max_dim + 1).sum()) for each in groups))
    ):
        clauses.append(f"cut {_counted(cut, 'larger group')} to dimension {max_dim}")
    return "; ".join(clauses)


def _closed(
    groups: list[Groups], complexes: dict[Hashable, Complex], unit: str, has_all_edges: bool
) -> list[str]:
    if unit == "edge" and has_all_edges:
        distinct = sum(c.f(1) for c in complexes.values())
    else:
        distinct = sum(distinct_groups(each.positions, each.sizes) for each in groups)
    text = f"{_counted(distinct, unit)} on {_counted(sum(c.f(0) for c in complexes.values()), 'vertex')}"
    if None not in complexes:
        text += f", in {len(complexes):,} complexes"
    repeats = sum(map(len, groups)) - distinct
    return [text, *[f"merged {_counted(repeats, 'repeat')}"] * (repeats > 0)]


def _counted(count: int, noun: str) -> str:
    plural = noun.replace("vertex", "vertices") if "vertex" in noun else f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"

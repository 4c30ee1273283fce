"""Pajek networks and projects. networkx's parser merges vertices that share a name and skips lists, so this is ours."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from maxent.files.delimited import NUMBER
from maxent.files.records import UNDIRECTED, Records, declared, merged, one_way
from maxent.files.source import Source
from maxent.files.text import typed
from observables.errors import InputError

_TIES = ("edges", "arcs", "edgeslist", "arcslist", "matrix")
_VALUES = ("partition", "vector", "permutation", "cluster", "hierarchy")


@dataclass
class _Network:
    count: int
    members: int = 0
    """In a two-mode network, the vertices of the first mode; the rest are groups."""
    names: dict[int, str] = field(default_factory=dict)
    ties: list[tuple[int, int, float]] = field(default_factory=list)
    cells: list[tuple[int, int, float]] = field(default_factory=list)
    """The ties that are given as a matrix."""
    relations: set[str] = field(default_factory=set)
    is_directed: bool = False

    def add(self, section: str, relation: str, row: int, cells: list[str]) -> None:
        if cells[0].endswith(":"):
            relation, cells = cells[0].strip(":"), cells[1:]
        self.relations.add(relation)
        self.is_directed |= section.startswith("arcs")
        if section == "matrix":
            if len(cells) != self.count - self.members:
                raise ValueError(f"a row of the matrix needs {self.count - self.members} cells")
            values = enumerate(map(float, cells), self.members + 1)
            self.cells += [(row, column, value) for column, value in values if value]
        elif section.endswith("list"):
            self.ties += [(int(cells[0]), abs(int(other)), 1) for other in cells[1:]]
        elif value := float(cells[2]) if len(cells) > 2 and NUMBER.fullmatch(cells[2]) else 1:
            self.ties.append((int(cells[0]), int(cells[1]), value))

    def own_names(self) -> list[str] | None:
        """If every vertex has one of its own."""
        names = [self.names.get(vertex) for vertex in declared(self.members or self.count).tolist()]
        return None if None in names or len(set(names)) < len(names) else [*map(str, names)]


def _parsed(source: Source) -> tuple[list[_Network], dict[str, list[str]]]:
    networks, values = list[_Network](), dict[str, list[str]]()
    section, relation, row, column = "", "1", 0, None
    for number, line in source.lines(("%",)):
        cells = [quoted or bare for quoted, bare in re.findall(r'"([^"]*)"|(\S+)', line)]
        try:
            if line.lstrip().startswith("*"):
                section, row = cells[0][1:].lower(), 0
                relation = cells[1].strip(":") if len(cells) > 1 and cells[1].startswith(":") else "1"
                if section in _VALUES:
                    column = (
                        values.setdefault(" ".join(cells[1:]) or section, [])
                        if section in _VALUES[:2]
                        else []
                    )
                elif section == "network":
                    column = None
                elif section == "vertices" and column is None:
                    networks.append(_Network(int(cells[1]), int(cells[2]) if cells[2:] else 0))
            elif column is not None:
                column.append(cells[0])
            elif section == "vertices":
                networks[-1].names[int(cells[0])] = cells[1] if len(cells) > 1 else cells[0]
            elif section in _TIES:
                networks[-1].add(section, relation, row := row + 1, cells)
            else:
                raise ValueError(f"data in a section *{section} cannot be read")
        except (ValueError, IndexError, TypeError) as error:
            raise InputError(f"line {number} is not valid Pajek: {error}") from None
    return networks, values


def read(source: Source) -> Records:
    networks, values = _parsed(source)
    if not networks:
        raise InputError("it has no network with a *Vertices line")
    first, names = networks[0], networks[0].own_names()
    if any(
        (each.count, each.members, each.names) != (first.count, first.members, first.names)
        for each in networks
    ):
        raise InputError("its networks have different vertices; save one to a file of its own")
    ties = np.array([tie for each in networks for tie in each.ties + one_way(each.cells)], object).reshape(
        -1, 3
    )
    ends, weights = ties[:, :2], ties[:, 2].astype(float)
    if np.isnan(weights).any():
        raise InputError("its matrix has a missing value; write 0 for no tie, or save it as CSV with NA")
    numbers = declared(first.count, ends)[: first.members or None]
    labels, ends = typed(np.array(names, object)) if names else numbers, np.sort(ends.astype(np.int64))
    columns: dict[str, Any] = {
        name: pd.to_numeric(each[: len(labels)], errors="coerce")
        for name, each in values.items()
        if len(each) == first.count
    }
    if first.names and not names:
        columns["label"] = [*map(first.names.get, numbers.tolist())]
    attributes = pd.DataFrame(columns, labels) if columns else None
    notes = merged(sum(len(each.relations) for each in networks), "relations")
    if not first.members:
        notes += [UNDIRECTED] * any(each.is_directed for each in networks)
        return Records.of_edges(labels[ends - 1], labels, attributes, notes, weights=weights)
    if ((ends <= first.members).sum(axis=1) != 1).any():
        raise InputError("it is two-mode, but an edge joins two vertices of one mode")
    return Records.of_memberships(
        ends[:, 1], labels[ends[:, 0] - 1], vertices=labels, attributes=attributes, notes=["two-mode", *notes]
    )

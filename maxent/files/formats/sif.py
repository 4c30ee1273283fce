"""Cytoscape's SIF: a source, a relation and its targets. Tabs split the cells if there are any, and else spaces."""

from maxent.files.records import Records, merged
from maxent.files.source import Source
from observables.errors import InputError


def read(source: Source) -> Records:
    delimiter, lists, relations = "\t" if "\t" in source.text else None, [], set()
    for number, line in source.lines(("# ",)):
        cells = [name for cell in line.split(delimiter) if (name := cell.strip())]
        if len(cells) == 2:
            raise InputError(
                f'line {number} lacks a relation or a target. For plain pairs, pass format="edges"'
            )
        relations |= set(cells[1:2])
        lists.append(cells[:1] + cells[2:])
    return Records.of_neighbours(lists, merged(len(relations), "relations"))

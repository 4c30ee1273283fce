"""GMT gene sets: a name, a description and the members, split by tabs."""

import numpy as np

from maxent.files.records import Records
from maxent.files.source import Source
from maxent.files.text import typed
from observables.errors import InputError


def read(source: Source) -> Records:
    groups = []
    for number, line in source.lines(("# ",)):
        if "\t" not in line:
            raise InputError(
                f"line {number} has no tabs between a set's name, its description and its members"
            )
        groups.append([name for cell in line.split("\t")[2:] if (name := cell.strip().strip('"'))])
    members = typed(np.array([name for group in groups for name in group], object))
    return Records(members, np.fromiter(map(len, groups), np.int64))

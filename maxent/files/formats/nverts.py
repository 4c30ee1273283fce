"""The layout of three files: NAME-nverts.txt, NAME-simplices.txt and NAME-times.txt."""

import re
from pathlib import Path

import numpy as np

from maxent.files.records import Records
from maxent.files.source import Source
from maxent.files.text import text_of, typed
from observables.errors import InputError

_NAME = re.compile(r"(.*)-(?:nverts|simplices|times)\.txt(?:\.gz)?")


def companions(path: Path) -> list[Path] | None:
    """The files of sizes, members and any times in the set that `path` belongs to, or is the folder of."""
    inside = list(path.glob("*-nverts.txt*")) if path.is_dir() else [path]
    if len(inside) != 1 or not (match := _NAME.fullmatch(inside[0].name)):
        return None
    found = []
    for part in ("nverts", "simplices", "times"):
        choices = (inside[0].with_name(f"{match[1]}-{part}.txt{suffix}") for suffix in ("", ".gz"))
        found += [choice for choice in choices if choice.is_file()][:1]
        if part != "times" and not (found and f"-{part}.txt" in found[-1].name):
            return None
    return found if inside[0].exists() else None


def read(source: Source) -> Records:
    if (paths := companions(source.path)) is None:
        raise InputError("the nverts layout needs NAME-nverts.txt and NAME-simplices.txt side by side")
    sizes, members = (typed(np.array(text_of(each).split(), object)) for each in paths[:2])
    if sizes.dtype == object or (sizes < 0).any() or sizes.sum() != len(members):
        raise InputError(
            f"{paths[0].name} must list group sizes that add up to the {len(members):,} entries of {paths[1].name}"
        )
    if len(paths) < 3 or not source.options.in_full:
        return Records(members, sizes)
    times = [line for line in map(str.strip, text_of(paths[2]).splitlines()) if line]
    if len(times) != len(sizes):
        raise InputError(
            f"{paths[2].name} has {len(times):,} times for the {len(sizes):,} groups of {paths[0].name}"
        )
    return Records(members, sizes, times=typed(np.array(times, object)))

"""The layout of three files: NAME-nverts.txt, NAME-simplices.txt and NAME-times.txt."""

import re
from pathlib import Path

import numpy as np

from maxent.files.records import Records
from maxent.files.text import text_of, typed
from observables.errors import InputError

_NAME = re.compile(r"(.*)-(?:nverts|simplices|times)\.txt(?:\.gz)?")


def companions(path: Path) -> list[Path] | None:
    """The sizes and members files of the set that `path` belongs to, or is the folder of."""
    inside = list(path.glob("*-nverts.txt*")) if path.is_dir() else [path]
    if len(inside) != 1 or not (match := _NAME.fullmatch(inside[0].name)):
        return None
    found = []
    for part in ("nverts", "simplices"):
        choices = (inside[0].with_name(f"{match[1]}-{part}.txt{suffix}") for suffix in ("", ".gz"))
        found += [choice for choice in choices if choice.is_file()][:1]
    return found if len(found) == 2 and inside[0].exists() else None


def read_nverts(path: Path) -> Records:
    if (paths := companions(path)) is None:
        raise InputError("the nverts layout needs NAME-nverts.txt and NAME-simplices.txt side by side")
    sizes, members = (typed(np.array(text_of(each).split(), object)) for each in paths)
    if sizes.dtype == object or (sizes < 0).any() or sizes.sum() != len(members):
        raise InputError(
            f"{paths[0].name} must list group sizes that add up to the {len(members):,} entries of {paths[1].name}"
        )
    return Records(members, sizes)

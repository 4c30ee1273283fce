"""Write a file whole or not at all."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from observables.errors import InputError, as_path


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A stream whose contents take the place of `path` only if the block ends without an error.

    A file that is replaced hands on its permissions, and one that is read-only stays as it is.
    """
    draft, exists = path.with_name(f".{path.name}.{secrets.token_hex(6)}.tmp"), path.exists()
    if exists and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, "it is read-only")
    try:
        # The draft of a private file must be private from the start.
        with open(draft, "xb", opener=partial(os.open, mode=0o600 if exists else 0o666)) as stream:
            if exists:
                _inherit(path, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _inherit(old: Path, new: Path) -> None:
    """The group, owner, mode and access list, as far as this user and this file system allow."""
    was = old.stat()
    for owner, group in ((-1, was.st_gid), (was.st_uid, -1)) if hasattr(os, "chown") else ():
        with suppress(OSError):
            os.chown(new, owner, group)
    with suppress(OSError):
        shutil.copystat(old, new)  # the times too, until the contents are written


def save_bytes(path: str | os.PathLike[str], data: bytes) -> None:
    target = as_path(path)
    try:
        if target.exists() and not target.is_file():  # a pipe or a device is written to, never replaced
            target.write_bytes(data)
            return
        with replacing(target.resolve()) as stream:
            stream.write(data)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None

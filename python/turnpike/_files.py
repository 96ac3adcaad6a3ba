"""Where a model comes from: a path, or the file's bytes."""

import os
from collections.abc import Callable
from typing import TypeVar

from ._errors import Error, error, invalid, wrong_type

Source = str | os.PathLike[str] | os.PathLike[bytes] | bytes | bytearray | memoryview
T = TypeVar("T")


def load(source: Source, loader: Callable[[str | bytes], T]) -> T:
    if isinstance(source, bytes | bytearray | memoryview):
        return loader(bytes(source))
    if not isinstance(source, str | os.PathLike):
        raise wrong_type("path", type(source).__name__, "a path, or the file's bytes")
    path = os.fsdecode(source)
    if not _can_name_a_file(path):
        raise invalid("path", ascii(path), "a name that a file can have")
    try:
        return loader(path)
    except Error as cause:
        if cause.code == "unreadable" and _is_missing(path):
            raise error(cause.code, str(cause), FileNotFoundError) from None
        raise


def _can_name_a_file(path: str) -> bool:
    try:
        return b"\0" not in os.fsencode(path)
    except UnicodeEncodeError:
        return False


def _is_missing(path: str) -> bool:
    try:
        os.stat(path)
    except OSError as cause:
        return isinstance(cause, FileNotFoundError)
    return False

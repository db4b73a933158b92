"""The way to the host's interfaces, whose bindings exist only inside a component."""

import dataclasses
import enum
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

CHUNK_BYTES = 256 << 10


class Error(Exception):
    """A failure that the operator sees as a message, without a traceback.

    `kind` is denied, not_found, already_exists, timed_out, too_large, invalid or other.
    """

    def __init__(self, message: str, kind: str = "other") -> None:
        super().__init__(message)
        self.kind = kind


@contextmanager
def interface(name: str, rules: str = "") -> Iterator[Any]:
    """Give the bindings of an interface, and raise its errors as `Error`."""
    if "brine._component" not in sys.modules:
        raise Error("capabilities work only while a function runs on a minion")
    bindings = sys.modules.get(f"wit_world.imports.{name}")
    if bindings is None:
        raise Error(f"the module requests no {rules} rule: add one to pyproject.toml", "denied")
    try:
        yield bindings
    except sys.modules["componentize_py_types"].Err as failure:
        raise Error(failure.value.message, failure.value.kind.name.lower()) from None


def read_all(stream: Any) -> bytes:
    return b"".join(iter(lambda: stream.read(CHUNK_BYTES), b""))


def milliseconds(seconds: float | None) -> int | None:
    return None if seconds is None else max(1, round(seconds * 1000))


def encode(value: object) -> bytes:
    return json.dumps(value, allow_nan=False, default=_plain).encode()


def _plain(value: object) -> object:
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, set | frozenset):
        return sorted(value)
    raise TypeError(f"JSON cannot hold a value of type {type(value).__name__}")

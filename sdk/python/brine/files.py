"""Files, under `read:` and `write:` rules. Paths are absolute."""

from contextlib import AbstractContextManager
from typing import Any

from ._host import CHUNK_BYTES, Error, interface, read_all


def read_bytes(path: str) -> bytes:
    with _files() as files, files.open(path) as reader:
        return read_all(reader)


def read_text(path: str) -> str:
    return read_bytes(path).decode()


def write(
    path: str,
    content: str | bytes,
    *,
    mode: int | None = None,
    user: str | None = None,
    group: str | None = None,
) -> None:
    """Replace or create the file atomically. An old file's mode and owners stay unless given."""
    with _files() as files, files.replace(path, files.Attributes(mode, user, group)) as writer:
        _commit(writer, content)


def append(path: str, content: str | bytes) -> None:
    with _files() as files, files.append(path) as writer:
        _commit(writer, content)


def stat(path: str, *, follow_link: bool = True) -> Any:
    """The `metadata` record of `wit/deps/files.wit`: `size`, `mode`, `user`, `modified`..."""
    with _files() as files:
        return files.stat(path, follow_link)


def exists(path: str) -> bool:
    """A refusal is an error, since it says nothing about the file."""
    try:
        stat(path)
    except Error as error:
        if error.kind != "not_found":
            raise
        return False
    return True


def listdir(path: str) -> list[str]:
    with _files() as files:
        return [entry.name for entry in files.list_directory(path)]


def mkdir(path: str, *, mode: int | None = None) -> None:
    with _files() as files:
        files.create_directory(path, files.Attributes(mode, None, None))


def remove(path: str, *, recursive: bool = False) -> None:
    with _files() as files:
        files.remove(path, recursive)


def rename(source: str, destination: str) -> None:
    with _files() as files:
        files.rename(source, destination)


def _files() -> AbstractContextManager[Any]:
    return interface("files", "`read:` or `write:`")


def _commit(writer: Any, content: str | bytes) -> None:
    data = content.encode() if isinstance(content, str) else content
    for start in range(0, len(data), CHUNK_BYTES):
        writer.write(data[start : start + CHUNK_BYTES])
    writer.commit()

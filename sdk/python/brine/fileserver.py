"""The files behind `salt://`, under `fileserver:` rules."""

from ._host import Error, interface, read_all


def read_bytes(url: str, saltenv: str = "base") -> bytes:
    """Read `salt://path`, or `salt://path?saltenv=another`."""
    if not url.startswith("salt://"):
        raise Error(f"{url!r} is no salt:// URL", "invalid")
    path, _, named = url.removeprefix("salt://").lstrip("/").partition("?saltenv=")
    with (
        interface("fileserver", "`fileserver:`") as fileserver,
        fileserver.open(named or saltenv, path) as reader,
    ):
        return read_all(reader)


def read_text(url: str, saltenv: str = "base") -> str:
    return read_bytes(url, saltenv).decode()

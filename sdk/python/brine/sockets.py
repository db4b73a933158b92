"""Outgoing TCP and UDP, under `net:` rules."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

from ._host import CHUNK_BYTES, interface, milliseconds


class Connection:
    def __init__(self, connection: Any) -> None:
        self._connection = connection

    def send(self, data: bytes) -> None:
        with interface("sockets"):
            self._connection.send(data)

    def receive(self, limit: int = CHUNK_BYTES) -> bytes:
        """Over TCP, nothing at all means that the peer has closed. Over UDP, one datagram."""
        with interface("sockets"):
            return bytes(self._connection.receive(limit))


@contextmanager
def connect(
    host: str, port: int, *, protocol: Literal["tcp", "udp"] = "tcp", timeout: float = 30
) -> Iterator[Connection]:
    """The timeout holds for connecting, and for each later operation."""
    with interface("sockets", "`net:`") as sockets:
        kind = sockets.Protocol[protocol.upper()]
        with sockets.connect(kind, host, port, milliseconds(timeout)) as connection:
            yield Connection(connection)

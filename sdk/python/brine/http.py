"""HTTP and HTTPS, under `net:` rules. The host verifies certificates and checks every redirect."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ._host import interface, milliseconds, read_all


@dataclass(frozen=True)
class Response:
    status: int
    headers: list[tuple[str, str]]
    body: bytes

    def text(self) -> str:
        return self.body.decode()

    def json(self) -> Any:
        return json.loads(self.body)


def get(url: str) -> Response:
    return request("GET", url)


def request(
    method: str,
    url: str,
    *,
    headers: Mapping[str, str] | None = None,
    body: str | bytes = b"",
    timeout: float | None = None,
) -> Response:
    """A status such as 404 is no error."""
    with interface("http", "`net:`") as http:
        message = http.Request(
            method=method,
            url=url,
            headers=list((headers or {}).items()),
            body=body.encode() if isinstance(body, str) else body,
            follow_redirects=True,
            trusted_certificates=None,
            timeout_milliseconds=milliseconds(timeout),
        )
        with http.send(message) as response:
            return Response(response.status(), response.headers(), read_all(response))

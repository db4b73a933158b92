"""Other modules' functions, under `call:` rules."""

import json
from typing import Any

from ._host import Error, encode, interface


def call(function: str, /, *args: object, **kwargs: object) -> Any:
    """Call `module.function`, which runs with its own grants. A return code but 0 is an error."""
    with interface("calls", "`call:`") as calls:
        reply = calls.call(function, encode(args), encode(kwargs))
    if reply.retcode != 0:
        raise Error(f"{function} failed with return code {reply.retcode}")
    return json.loads(reply.value)

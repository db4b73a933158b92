"""What the host knows of itself, under `grains:`, `pillar:` and `config:` rules."""

import json
from typing import Any

from ._host import interface


class Facts:
    def __init__(self, scope: str) -> None:
        self._scope = scope

    def get(self, key: str, default: Any = None) -> Any:
        """What is under `key`, a path such as `app:port`. The empty key is everything."""
        with interface("facts", f"`{self._scope}:`") as facts:
            found = facts.get(facts.Scope[self._scope.upper()], key)
        return default if found is None else json.loads(found)


grains = Facts("grains")
pillar = Facts("pillar")
config = Facts("config")

"""Greets, and knows the machine's name."""

import brine


@brine.function(read_only=True)
def hello(name: str = "world") -> str:
    """Greet someone."""
    return f"Hello, {name}!"


@brine.function(read_only=True)
def hostname() -> str:
    """Return the name in /etc/hostname."""
    return brine.files.read_text("/etc/hostname").strip()

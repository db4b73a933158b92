"""Write a Brine module as plain, annotated functions in `module.py`."""

from . import files, fileserver, http, log, process, sockets
from ._calls import call
from ._facts import config, grains, pillar
from ._functions import Sensitive, function, set_retcode
from ._host import Error

__all__ = [
    "Error",
    "Sensitive",
    "call",
    "config",
    "files",
    "fileserver",
    "function",
    "grains",
    "http",
    "log",
    "pillar",
    "process",
    "set_retcode",
    "sockets",
]

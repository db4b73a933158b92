"""The component's entry point. componentize-py runs it once, and every call starts from there."""

import importlib
import json
import os
import pkgutil
import random
import traceback

from componentize_py_types import Err
from wit_world import imports
from wit_world.imports import runtime, types

from . import _functions
from ._host import Error, encode

FUNCTIONS = _functions.exported(importlib.import_module("module"))

# Nothing can be imported once the component is built.
for found in pkgutil.iter_modules(imports.__path__):
    importlib.import_module(f"{imports.__name__}.{found.name}")


class Functions:
    def call(self, function: str, arguments: bytes) -> object:
        # Or every call would draw the same numbers.
        random.seed()
        try:
            value = _functions.invoke(FUNCTIONS[function], json.loads(arguments))
            return types.Reply(encode(value), _functions.retcode)
        except Error as error:
            raise Err(str(error)) from None
        except BaseException as fault:
            runtime.report_panic(_traceback(fault))
            os.abort()


def _traceback(fault: BaseException) -> str:
    """Without source lines, which the component does not hold, and without the SDK's frames."""
    lines = ["Traceback (most recent call last):"]
    for frame, number in traceback.walk_tb(fault.__traceback__):
        if frame.f_globals.get("__package__") != __package__:
            file = os.path.basename(frame.f_code.co_filename)
            lines.append(f'  File "{file}", line {number}, in {frame.f_code.co_name}')
    return "\n".join([*lines, f"{type(fault).__name__}: {fault}"])

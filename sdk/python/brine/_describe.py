"""Writes the help and the functions of `module.py` to a file, for `brine module build`."""

import importlib
import inspect
import sys
from pathlib import Path

from ._functions import describe, exported
from ._host import Error, encode


def main(output: Path) -> None:
    module = importlib.import_module("module")
    functions = [describe(name, target) for name, target in exported(module).items()]
    if not functions:
        raise Error("it has no public function")
    output.write_bytes(encode({"help": inspect.getdoc(module) or "", "functions": functions}))


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]))
    except Error as error:
        sys.exit(f"module.py: {error}")

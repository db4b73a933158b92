"""Lines for the minion's log."""

from ._host import interface


def debug(message: str) -> None:
    _log("DEBUG", message)


def info(message: str) -> None:
    _log("INFO", message)


def warning(message: str) -> None:
    _log("WARNING", message)


def error(message: str) -> None:
    _log("ERROR", message)


def _log(level: str, message: str) -> None:
    with interface("runtime") as runtime:
        runtime.log(runtime.Level[level], message)

"""From a Python module to its functions, and from a signature to its entry in the manifest."""

import inspect
import types
import typing
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from inspect import Parameter
from typing import Annotated, Any, TypeVar

from ._host import Error, encode

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., object])

_SENSITIVE = object()
_OPTIONS = "_brine_options"
_KINDS = {str: "text", int: "integer", float: "number", bool: "boolean"}

Sensitive = Annotated[T, _SENSITIVE]
"""`password: Sensitive[str]` keeps an argument out of logs and job records."""

retcode = 0


@dataclass(frozen=True)
class Options:
    name: str | None = None
    aliases: Sequence[str] = ()
    read_only: bool = False
    immediate: bool = False
    sensitive: bool = False


def function(
    *,
    name: str | None = None,
    aliases: Sequence[str] = (),
    read_only: bool = False,
    immediate: bool = False,
    sensitive: bool = False,
) -> Callable[[F], F]:
    """Set a function's options. A function that needs none needs no decorator."""

    def mark(target: F) -> F:
        setattr(target, _OPTIONS, Options(name, aliases, read_only, immediate, sensitive))
        return target

    return mark


def set_retcode(code: int) -> None:
    """Set the job's return code. Anything but 0 fails the job, though its result is shown."""
    global retcode
    retcode = code


def exported(module: types.ModuleType) -> dict[str, Callable[..., object]]:
    """The functions in `__all__`, or else the module's own that have no leading underscore."""
    listed = getattr(module, "__all__", None)
    found: dict[str, Callable[..., object]] = {}
    for name, value in vars(module).items():
        if not (callable(value) and inspect.isfunction(inspect.unwrap(value))):
            continue
        is_public = value.__module__ == module.__name__ and not name.startswith("_")
        if is_public if listed is None else name in listed:
            options = getattr(value, _OPTIONS, Options())
            for called in (options.name or name, *options.aliases):
                if found.setdefault(called, value) is not value:
                    raise Error(f"two functions are called {called}")
    return found


def invoke(target: Callable[..., object], arguments: dict[str, Any]) -> object:
    positional, keywords = [], {}
    for name, parameter in inspect.signature(target).parameters.items():
        value = arguments[name]
        if parameter.kind is Parameter.VAR_POSITIONAL:
            positional.extend(value)
        elif parameter.kind is Parameter.VAR_KEYWORD:
            keywords.update(value)
        elif parameter.kind is Parameter.KEYWORD_ONLY:
            keywords[name] = value
        else:
            positional.append(value)
    return target(*positional, **keywords)


def describe(name: str, target: Callable[..., object]) -> dict[str, object]:
    if inspect.iscoroutinefunction(target):
        raise Error(f"{name} cannot be async: capabilities simply block")
    options = getattr(target, _OPTIONS, Options())
    hints = typing.get_type_hints(target, include_extras=True)
    parameters = inspect.signature(target).parameters.values()
    return {
        "name": name,
        "help": inspect.getdoc(target) or "",
        "parameters": [_parameter(name, each, hints.get(each.name)) for each in parameters],
        "read_only": options.read_only,
        "immediate": options.immediate,
        "sensitive": options.sensitive,
    }


def _parameter(owner: str, parameter: Parameter, hint: object) -> dict[str, object]:
    kinds, sensitive = _read(hint)
    entry: dict[str, object] = {
        "name": parameter.name,
        "kind": kinds.pop() if len(kinds) == 1 else "any",
        "sensitive": sensitive,
    }
    if parameter.kind is Parameter.VAR_POSITIONAL:
        entry["style"] = "variadic"
    elif parameter.kind is Parameter.VAR_KEYWORD:
        entry["style"] = "keywords"
    elif parameter.default is not Parameter.empty:
        try:
            encode(parameter.default)
        except (TypeError, ValueError) as problem:
            raise Error(f"the default of {parameter.name} in {owner}: {problem}") from None
        entry.update(style="optional", default=parameter.default)
    return entry


def _read(hint: Any) -> tuple[set[str], bool]:
    """The kinds of word that a type takes, and whether it is marked as sensitive."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is Annotated:
        kinds, sensitive = _read(arguments[0])
        return kinds, sensitive or _SENSITIVE in arguments[1:]
    if origin in (typing.Union, types.UnionType):
        cases = [_read(case) for case in arguments if case is not type(None)]
        return {kind for kinds, _ in cases for kind in kinds}, any(flag for _, flag in cases)
    if origin is typing.Literal:
        return {_KINDS.get(type(choice), "any") for choice in arguments}, False
    if origin is not None:
        # A list of secrets is a secret.
        return {"any"}, any(_read(inner)[1] for inner in arguments if typing.get_origin(inner))
    return {_KINDS.get(hint, "any")}, False

"""What every public function does for a script: it checks types, names arguments, and raises warnings.

Messages are written once, with the command line's options in them, and are respelled here.
"""

import functools
import inspect
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, ParamSpec, TypeVar, Unpack, get_args, get_origin, get_type_hints

from eegprint.core.errors import AnalysisWarning, InputError

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")

ARGUMENTS = {
    "event": "events",
    "region": "regions",
    "contrast": "contrasts",
    "reject": "reject_uv",
    "covariate": "covariates",
    "per-bit": "per_bit_uv",
}
"""The options whose arguments have other names."""

_OPTION = re.compile(
    r"(?<![\w'-])--([a-z][a-z-]*)(?: (\"[^\"]*\"|[A-Z]+=[A-Z]+|0x[0-9A-F]+|-?\d+(?:\.\d+)?(?![\w-])))?"
)
_translating = ContextVar("translating", default=True)


def public(function: Callable[Arguments, Value]) -> Callable[Arguments, Value]:
    """Marks a function of the Python API. Whatever its result lists as `warnings` is raised as such."""

    @functools.wraps(function)
    def call(*values: Arguments.args, **named: Arguments.kwargs) -> Value:
        if not _translating.get():
            return function(*values, **named)
        signature = inspect.signature(function)
        for name, value in signature.bind(*values, **named).arguments.items():
            parameter = signature.parameters[name]
            if get_origin(parameter.annotation) is Unpack:
                _check_keywords(value, get_type_hints(get_args(parameter.annotation)[0]))
            elif value is not parameter.default and parameter.annotation is not parameter.empty:
                _check_type(name, value, parameter.annotation)
        with as_written():
            try:
                result = function(*values, **named)
            except InputError as error:
                raise InputError(for_python(str(error))) from None
        for caveat in getattr(result, "warnings", ()):
            warnings.warn(for_python(caveat), AnalysisWarning, stacklevel=2)
        return result

    return call


@contextmanager
def as_written() -> Iterator[None]:
    """Within this, public functions leave messages and caveats to their caller, such as a command."""
    token = _translating.set(False)
    try:
        yield
    finally:
        _translating.reset(token)


def for_python(message: str) -> str:
    """The message with each option as its argument: `--depth 4` becomes `depth=4`."""

    def argument(option: re.Match[str]) -> str:
        name, value = ARGUMENTS.get(option[1], option[1].replace("-", "_")), option[2]
        if value and (pair := re.fullmatch(r'("?)(.*)=(\w+)\1', value)):
            value = f"{{{pair[1]}{pair[2]}{pair[1]}: {pair[3]}}}"
        return f"`{name}={value}`" if value else f"`{name}`"

    return _OPTION.sub(argument, message)


def refuse(reason: str, **arguments: Any) -> None:
    """Refuses the first of these arguments that was given, since it cannot take effect."""
    options = {argument: option for option, argument in ARGUMENTS.items()}
    for name, value in arguments.items():
        if value is not None and value is not False:
            raise InputError(f"--{options.get(name, name.replace('_', '-'))} {reason}. Leave it out.")


def several(value: Any) -> Any:
    """A lone name as a list of one, since Python would take it for a sequence of letters."""
    return [value] if isinstance(value, str) else value


def _check_keywords(keywords: dict[str, Any], types: dict[str, Any]) -> None:
    for name, value in keywords.items():
        if name not in types:
            raise TypeError(f"got an unexpected keyword argument '{name}'")
        if value is not None:
            _check_type(name, value, types[name])


def _check_type(name: str, value: Any, annotation: Any) -> None:
    from pydantic import ConfigDict, TypeAdapter, ValidationError

    # A quoted annotation names a library that is slow to import. The function checks that argument itself.
    if isinstance(annotation, str):
        return
    adapter = TypeAdapter(tuple[annotation], config=ConfigDict(arbitrary_types_allowed=True))
    try:
        adapter.validate_python((_builtin(value),), strict=True)
    except ValidationError:
        expected = re.sub(r"[\w.]+\.(?=\w)", "", inspect.formatannotation(annotation))
        raise InputError(f"`{name}` must be {expected}, not {value!r:.60}.") from None


def _builtin(value: Any) -> Any:
    """NumPy's numbers and arrays count as Python's numbers and lists."""
    if isinstance(value, dict):
        return {_builtin(key): _builtin(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [_builtin(item) for item in value]
        return tuple(items) if isinstance(value, tuple) else items
    return value.tolist() if hasattr(value, "tolist") else value

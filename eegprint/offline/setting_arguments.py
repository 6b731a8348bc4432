"""The analysis settings as the keyword arguments of a public function."""

from collections.abc import Mapping, Sequence
from os import PathLike, fspath
from typing import Any, Literal, TypedDict, get_type_hints

from eegprint.core.api import several
from eegprint.core.errors import InputError
from eegprint.core.settings import Method
from eegprint.core.symbols import typed_symbol
from eegprint.core.tree import ContextTree, load_tree
from eegprint.stream.events.labels import plain

Names = str | Sequence[str]
Tree = ContextTree | str | PathLike


class SettingArguments(TypedDict, total=False):
    """`eegprint.analyze` explains each."""

    contrasts: Names
    events: Mapping[str | int, int | str]
    channels: Names
    regions: Mapping[str, Names]
    bads: Names
    reference: Names
    highpass: float
    lowpass: float
    tmin: float
    tmax: float
    reject_uv: float
    response_window: Sequence[float]
    method: Method
    depth: int
    k: int
    directions: int
    medoids: Literal["best", "iterate"]
    seed: int


def given(**arguments: Any) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if value is not None}


def as_changes(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """What `Settings.changed` takes. Arguments that are None were not given."""
    types = get_type_hints(SettingArguments)
    changes = given(**arguments)
    for name, value in changes.items():
        if name not in types:
            raise InputError(f"There is no argument `{name}`.")
        if name == "events":
            changes[name] = symbols_by_label(value)
        elif name == "regions":
            changes[name] = {region: tuple(several(own)) for region, own in value.items()}
        elif types[name] == Names and not (name == "reference" and str(value) in ("auto", "average", "none")):
            changes[name] = tuple(several(value))
    return changes


def symbols_by_label(events: Mapping[Any, Any]) -> dict[str, int]:
    try:
        return {str(label): typed_symbol(plain(str(symbol))) for label, symbol in events.items()}
    except InputError as error:
        raise InputError(f"{error} Give each label a symbol with --event.") from None


def as_trees(tree: Tree | Mapping[str, Tree] | None) -> dict[str, ContextTree]:
    """By condition. The name "" stands for every condition."""
    if tree is None:
        return {}
    named = tree if isinstance(tree, Mapping) else {"": tree}
    return {
        name: one if isinstance(one, ContextTree) else load_tree(fspath(one)) for name, one in named.items()
    }

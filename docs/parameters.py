"""Keeps the generated reference true where griffe, which reads the docstrings, would guess.

It takes the first of `{"V", "mV"}` for a default, gives every name in `a, b, c` the type of `a`, and prints
a constant's name in place of its value.
"""

from itertools import groupby
from typing import Any

import griffe


class PlainParameters(griffe.Extension):
    def on_function(self, *, func: griffe.Function, **_: Any) -> None:
        for parameter in func.parameters:
            if isinstance(parameter.default, griffe.ExprName):
                constant = func.module.members.get(parameter.default.name)
                if isinstance(constant, griffe.Attribute) and constant.value:
                    parameter.default = constant.value
        for section in func.docstring.parsed if func.docstring else []:
            if isinstance(section, griffe.DocstringSectionParameters):
                groups = groupby(section.value, key=lambda entry: entry.description)
                section.value = [_joined(list(entries), func) for _, entries in groups]


def _joined(entries: list[griffe.DocstringParameter], func: griffe.Function) -> griffe.DocstringParameter:
    """One entry for the names that share a description. The signature above it shows their defaults."""
    first = entries[0]
    annotation = first.annotation
    if len(entries) > 1 and annotation is func.parameters[first.name].annotation:
        annotation = None
    elif isinstance(annotation, griffe.ExprTuple):  # words with commas, which the page puts in brackets
        annotation = ", ".join(map(str, annotation.elements))
    names = ", ".join(entry.name for entry in entries)
    return griffe.DocstringParameter(names, description=first.description, annotation=annotation)

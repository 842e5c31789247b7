"""Signatures and docstrings that list every keyword, from the one description that each has."""

import inspect
import re
import textwrap
from collections.abc import Callable
from typing import Any, TypeVar, Unpack, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from lassoband_schemas.options import METHODS
from lassoband_schemas.roles import ROLES, ROW_ROLES

T = TypeVar("T", bound=Callable[..., Any])

_WIDTH = 96
_FIRST_SECTION = re.compile(r"^(?=\w+\n-+$)", re.MULTILINE)
# The arguments that Python calls have and requests do not, or that take other values there.
_ARGUMENTS = {
    "X": "The predictors, with a row for each sample: a DataFrame, an array or a sparse matrix. A "
    "DataFrame may also hold ids, categories, and the columns that other arguments name.",
    "y": "The response: a vector, or the name of a column of `X` or `traits`.",
    "method": f"One of {', '.join(METHODS)}; or a dict with its `name` and options.",
    "traits": "A second table, joined on the row labels.",
    "progress": "Is called with the fraction done, and cancels the work by raising.",
    "spec": "A whole simulation request as a dict, or the name of a preset. The other keywords "
    "override its fields.",
}


def documented(*schemas: type[BaseModel], **descriptions: str) -> Callable[[T], T]:
    """Spell out the `**keywords` of a function or class, and add Parameters to its docstring.

    A parameter is described by `descriptions`, or else by the first of `schemas` that has it, or
    else by the methods that have it as an option.
    """
    fields = {name: field for one in reversed(schemas) for name, field in one.model_fields.items()}
    described = {name: field.description for name, field in fields.items()}
    for name in fields.keys() & ROLES:
        described[name] = ROLES[name].meaning + " It may also be a vector." * (name in ROW_ROLES)
    described |= _ARGUMENTS | descriptions

    def decorate(function: T) -> T:
        signature = _spelled_out(inspect.signature(function), fields)
        entries = [
            f"{name}\n{_paragraph(described.get(name) or _describe_option(name))}"
            for name in signature.parameters
            if name != "self"
        ]
        summary, *sections = _FIRST_SECTION.split(inspect.getdoc(function) or "", maxsplit=1)
        section = "\n".join(["Parameters", "----------", *entries])
        function.__doc__ = f"{summary.rstrip()}\n\n{section}\n\n{''.join(sections)}".rstrip()
        if not inspect.isclass(function):
            vars(function)["__signature__"] = signature
        return function

    return decorate


def _spelled_out(signature: inspect.Signature, fields: dict[str, FieldInfo]) -> inspect.Signature:
    """Replace `**keywords: Unpack[SomeTypedDict]` with a keyword-only parameter for each key."""
    *parameters, last = signature.parameters.values()
    if get_origin(last.annotation) is not Unpack:
        return signature
    for name, annotation in get_args(last.annotation)[0].__annotations__.items():
        default = fields[name].default if name in fields else None
        if not isinstance(default, bool | int | float | str):
            default = () if default == [] and type(None) not in get_args(annotation) else None
        parameters.append(
            inspect.Parameter(name, last.KEYWORD_ONLY, default=default, annotation=annotation)
        )
    return signature.replace(parameters=parameters)


def _describe_option(name: str) -> str:
    """What an option means to each method that has it."""
    owners: dict[str, list[str]] = {}
    for method, options in METHODS.items():
        if field := options.model_fields.get(name):
            default = "" if field.default is None else f" By default {field.default!r}."
            owners.setdefault(f"{field.description}{default}", []).append(method)
    return " ".join(f"For {', '.join(methods)}: {text}" for text, methods in owners.items())


def _paragraph(text: str) -> str:
    return textwrap.indent(textwrap.fill(" ".join(text.split()), _WIDTH), "    ")

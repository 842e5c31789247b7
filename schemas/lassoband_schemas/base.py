"""Base classes and field types that requests and results share."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetCoreSchemaHandler,
    ValidationError,
    model_validator,
)
from pydantic_core import CoreSchema

from lassoband_schemas.errors import InputError, LimitError, describe_errors, name_some
from lassoband_schemas.lists import check_lengths, fail_fast

LONGEST_TITLE = 200

_MOST_UNKNOWN = 100


def _refuse_percent(level: Any) -> Any:
    if isinstance(level, int | float) and 1 < level < 100:
        raise ValueError(f"this is a share between 0 and 1, so for {level:g}% give {level / 100:g}")
    return level


def doubts_about(level: float) -> list[str]:
    """A note on a level that looks like a significance level."""
    note = (
        f"These are {level * 100:g}% intervals, which miss the truth more often than not. For a "
        f"significance level of {level:g}, the level is {1 - level:g}."
    )
    return [note] * (level < 0.5)


def _unless_blank(title: str) -> str:
    """A title that shows nothing counts as none."""
    return title if "".join(filter(str.isprintable, title)).strip() else ""


Level = Annotated[
    float,
    Field(gt=0, lt=1, description="Coverage of each interval, such as 0.95."),
    BeforeValidator(_refuse_percent),
]
Seed = Annotated[int, Field(ge=0, lt=2**63, description="The same seed gives the same numbers.")]
Title = Annotated[str, Field(max_length=LONGEST_TITLE), AfterValidator(_unless_blank)]
Positive = Annotated[float, Field(ge=1e-100, le=1e100)]


class Request(BaseModel):
    """Input from a user: unknown fields, NaN and infinities are errors.

    In every request, each list or mapping has a limit on its length and stops at its first fault.
    """

    model_config = ConfigDict(
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
        defer_build=True,  # a command builds only the few models that it uses
    )

    @classmethod
    def __get_pydantic_core_schema__(
        cls, source: type[BaseModel], handler: GetCoreSchemaHandler
    ) -> CoreSchema:
        schema = handler(source)
        fail_fast(handler.resolve_ref_schema(schema))
        return schema

    @model_validator(mode="before")
    @classmethod
    def _refuse_many_unknown_fields(cls, fields: Any) -> Any:
        """Each would otherwise get an error of its own."""
        if isinstance(fields, dict) and len(fields) > len(cls.model_fields) + _MOST_UNKNOWN:
            unknown = [name for name in fields if name not in cls.model_fields]
            raise ValueError(f"unknown fields {name_some(unknown)}")
        return fields

    @classmethod
    def parse(cls, fields: Any) -> Self:
        """Validate `fields`, raising an InputError that names each offending one."""
        for name, value in fields.items() if isinstance(fields, dict) else ():
            if name != "data":  # inline data are a table, which has limits of its own
                check_lengths(value, str(name))
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            faults: list[dict[str, Any]] = [
                {**fault, "loc": _as_typed(fault, fields)} for fault in error.errors()
            ]
        causes = (fault.get("ctx", {}).get("error") for fault in faults)
        is_limit = all(isinstance(cause, LimitError) for cause in causes)
        raise (LimitError if is_limit else InputError)(describe_errors(faults))


def _as_typed(fault: Mapping[str, Any], given: Any) -> list[int | str]:
    """Where a fault is in the user's input. Pydantic's path also names the members of unions."""
    place = []
    for step in fault["loc"]:
        if isinstance(given, dict | list | tuple):
            with suppress(LookupError, TypeError):
                given = given[step]
                place.append(step)
    return [*place, fault["loc"][-1]] if fault["type"] == "missing" else place


class Answer(BaseModel):
    """Output for a user. NaN and infinities are written as null."""

    model_config = ConfigDict(
        ser_json_inf_nan="null", use_attribute_docstrings=True, defer_build=True
    )

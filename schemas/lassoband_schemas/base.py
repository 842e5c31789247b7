"""Base classes and field types that requests and results share."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from lassoband_schemas.errors import InputError, LimitError, describe_errors

LONGEST_TITLE = 200

Level = Annotated[float, Field(gt=0, lt=1, description="Coverage of each interval, such as 0.95.")]
Seed = Annotated[int, Field(ge=0, lt=2**63, description="The same seed gives the same numbers.")]
Title = Annotated[str, Field(max_length=LONGEST_TITLE)]
Positive = Annotated[float, Field(ge=1e-100, le=1e100)]


class Request(BaseModel):
    """Input from a user: unknown fields, NaN and infinities are errors."""

    model_config = ConfigDict(
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
    )

    @classmethod
    def parse(cls, fields: Any) -> Self:
        """Validate `fields`, raising an InputError that names each offending one."""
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

    model_config = ConfigDict(ser_json_inf_nan="null", use_attribute_docstrings=True)

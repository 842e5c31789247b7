"""Base classes and field types that requests and results share."""

from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from lassoband_schemas.errors import InputError, describe_errors

Level = Annotated[float, Field(gt=0, lt=1, description="Coverage of each interval, such as 0.95.")]
Seed = Annotated[int, Field(ge=0, lt=2**63, description="The same seed gives the same numbers.")]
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
            raise InputError(describe_errors(error.errors())) from None


class Answer(BaseModel):
    """Output for a user. NaN and infinities are written as null."""

    model_config = ConfigDict(ser_json_inf_nan="null", use_attribute_docstrings=True)

"""One error hierarchy, and the problem+json shape that carries it."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from pydantic import BaseModel

_MOST_NAMED = 5


class Problem(BaseModel):
    """An error as RFC 9457 describes it. `type` is stable; `detail` is for people."""

    type: str
    title: str
    status: int
    detail: str


class LassobandError(Exception):
    """An error whose message is fit to show to the user."""

    slug: ClassVar[str] = "internal-error"
    title: ClassVar[str] = "Internal error"
    status: ClassVar[int] = 500

    def problem(self) -> Problem:
        return Problem(
            type=f"urn:lassoband:{self.slug}",
            title=self.title,
            status=self.status,
            detail=str(self),
        )


class InputError(LassobandError, ValueError):
    """The data or the request cannot be used as given."""

    slug = "invalid-input"
    title = "Invalid input"
    status = 422


class LimitError(InputError):
    """The input is past a configured limit."""

    slug = "limit-exceeded"
    title = "Limit exceeded"
    status = 413


class ExactFitError(InputError):
    """The predictors determine the response, so there is no noise to measure."""


class ConvergenceError(LassobandError, RuntimeError):
    """A solver or chain spent its budget without converging."""

    slug = "not-converged"
    title = "Not converged"
    status = 422


def name_some(names: Sequence[object]) -> str:
    """The first few names, quoted, and a count of the rest."""
    shown = ", ".join(repr(str(name)) for name in names[:_MOST_NAMED])
    rest = len(names) - _MOST_NAMED
    return f"{shown} and {rest} more" if rest > 0 else shown


def describe_errors(errors: Sequence[Mapping[str, Any]]) -> str:
    """Pydantic's errors as one message that names each field."""
    parts = []
    for error in errors[:_MOST_NAMED]:
        place = "".join(f"[{at}]" if isinstance(at, int) else f".{at}" for at in error["loc"])
        message = error["msg"].removeprefix("Value error, ")
        if error["type"] == "extra_forbidden":
            message = "unknown field or option; check its spelling or remove it"
        parts.append(f"{place.removeprefix('.')}: {message}" if place else message)
    if len(errors) > _MOST_NAMED:
        parts.append(f"and {len(errors) - _MOST_NAMED} more")
    return "; ".join(parts)

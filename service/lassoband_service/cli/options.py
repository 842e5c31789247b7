"""Options that `fit`, `scan` and `simulate` share."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args

from typer import Option

from lassoband_schemas.roles import ROLES, Missing, Role

if TYPE_CHECKING:
    from lassoband.api import Calls

Methods = Annotated[
    list[str] | None,
    Option(
        "--method",
        "-m",
        metavar="NAME[:KEY=VALUE,…]",
        help="A method with any options, such as desparsified:robust=true. Repeat to compare. "
        "A name that is not a method, such as ?, lists them all.",
    ),
]

Names = list[str] | None
Traits = Annotated[
    Path | None, Option(metavar="FILE", help="A second table, joined on the row labels.")
]

SecondReading = Annotated[
    str | None,
    Option(metavar="KEY=VALUE,…", help="How to read that table, such as sheet=Mice,skip=Remarks."),
]

Format = Annotated[
    Literal["table", "csv", "json"], Option(help="A short table, or the whole result.")
]
Plot = Annotated[Path | None, Option(metavar="FILE", help="Save a plot as .svg, .png or .pdf.")]
PerSd = Annotated[
    bool, Option("--per-sd", help="Effects of numeric columns per standard deviation.")
]
Url = Annotated[
    str | None,
    Option(help="Run on the service at this address, with the key in LASSOBAND_API_KEY."),
]


def _role_option(role: Role) -> Any:
    text = role.meaning.replace("`", "")
    if role.most == 1:
        return Annotated[str | None, Option(metavar="COLUMN", help=text)]
    return Annotated[Names, Option(metavar="A,B,…", help=text)]


_FIELDS = {
    "level": Annotated[float | None, Option(help="Coverage of each interval; 0.95 by default.")],
    "seed": Annotated[
        int | None, Option(help="The same seed gives the same numbers; 0 by default.")
    ],
    "model": Annotated[
        Literal["linear", "logistic", "poisson", "cox"] | None,
        Option(help="By default cox with --event, logistic for two values, or else linear."),
    ],
    **{name: _role_option(role) for name, role in ROLES.items()},
    "reference": Annotated[
        Names, Option(metavar="COLUMN=LEVEL", help="A category's reference level.")
    ],
    "interactions": Annotated[
        Names,
        Option(metavar="A:B,…", help="Add products of columns or patterns, as in female:exp*."),
    ],
    "missing": Annotated[
        Missing | None, Option(help="Refuse missing values, drop their rows, or impute.")
    ],
    "title": Annotated[str | None, Option(help="What the service at --url calls the job.")],
}
_READING = {
    "separator": Annotated[str | None, Option(help="Between cells: a character, tab or space.")],
    "decimal": Annotated[str | None, Option(help="The decimal mark, . or ,")],
    "encoding": Annotated[str | None, Option(help="The text encoding, such as cp1252.")],
    "sheet": Annotated[str | None, Option(help="A workbook's sheet, or an R or SAS table.")],
    "header": Annotated[int | None, Option(metavar="LINE", help="The line of names; 0 for none.")],
    "missing_marks": Annotated[
        Names, Option(metavar="A,B,…", help="Further marks of missing; bmi=-9 for one column.")
    ],
    "keep": Annotated[Names, Option(metavar="A,B*,…", help="Read only these columns of the file.")],
    "skip": Annotated[Names, Option(metavar="A,B,…", help="Columns of the file to leave unread.")],
    "labels": Annotated[str | None, Option(metavar="COLUMN", help="The column of row ids.")],
    "text": Annotated[
        Names, Option(metavar="A,B,…", help="Columns to read as text, not as numbers.")
    ],
    "real": Annotated[
        Names, Option(metavar="A,B,…", help="Values such as -9, and samples, that are real data.")
    ],
    "number_repeats": Annotated[
        bool, Option("--number-repeats", help="With --transpose, number the names that repeat.")
    ],
    "transpose": Annotated[bool, Option("--transpose", help="The file has variables in rows.")],
}
_GROUPS: dict[str, dict[str, Any]] = {"field_options": _FIELDS, "read_options": _READING}


def with_shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """Put a group of options in place of each parameter that is named in `_GROUPS`.

    The command gets each group's values as a dict.
    """
    parameters = []
    for own in signature(command).parameters.values():
        spelled = [
            Parameter(
                name,
                own.kind,
                default=False if get_args(kind)[0] is bool else None,
                annotation=kind,
            )
            for name, kind in _GROUPS.get(own.name, {}).items()
        ]
        parameters += spelled or [own]

    @wraps(command)
    def run(**values: Any) -> None:
        groups = {group: {key: values.pop(key) for key in keys} for group, keys in _GROUPS.items()}
        command(**values, **groups)

    vars(run)["__signature__"] = Signature(parameters)
    run.__annotations__ = {own.name: own.annotation for own in parameters}
    return run


def calls(url: str | None) -> "AbstractContextManager[Calls]":
    """What does the work: the service at `--url`, or else this process."""
    import lassoband.api

    return nullcontext(lassoband.api.Calls()) if url is None else lassoband.Client(url)

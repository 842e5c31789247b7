"""Options that `fit` and `simulate` share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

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
Level = Annotated[float | None, Option(help="Coverage of each interval; 0.95 by default.")]
Seed = Annotated[int | None, Option(help="The same seed gives the same numbers; 0 by default.")]

Names = list[str] | None
Model = Annotated[
    Literal["linear", "logistic", "poisson", "cox"] | None,
    Option(help="By default cox with --event, logistic for two values, or else linear."),
]
Event = Annotated[str | None, Option(help="For cox: the column that says which times are events.")]
Offset = Annotated[str | None, Option(help="A column added on the link scale, such as a log time.")]
Weights = Annotated[str | None, Option(help="A column of sampling weights.")]
Treatments = Annotated[
    Names, Option(metavar="A,B,…", help="Columns whose effects are the question.")
]
Targets = Annotated[Names, Option(metavar="A,B,…", help="Report only these coefficients.")]
Interactions = Annotated[
    Names, Option(metavar="A:B,…", help="Add products of columns or patterns, as in female:exp*.")
]
AdjustFor = Annotated[Names, Option(metavar="A,B,…", help="Columns always in the model.")]
Exclude = Annotated[Names, Option(metavar="A,B,…", help="Columns to leave out.")]
Categorical = Annotated[Names, Option(metavar="A,B,…", help="Numeric columns that are categories.")]
Reference = Annotated[Names, Option(metavar="COLUMN=LEVEL", help="A category's reference level.")]
Missing = Annotated[
    Literal["error", "drop_rows"] | None, Option(help="What to do about missing values.")
]
Cluster = Annotated[str | None, Option(help="A column that groups rows with correlated noise.")]
Traits = Annotated[
    Path | None, Option(metavar="FILE", help="A second table, joined on the row labels.")
]

Separator = Annotated[str | None, Option(help="Between cells: a character, tab or space.")]
Decimal = Annotated[str | None, Option(help="The decimal mark, . or ,")]
Encoding = Annotated[str | None, Option(help="The text encoding, such as cp1252.")]
Sheet = Annotated[str | None, Option(help="A workbook's sheet, or an R file's table.")]
Header = Annotated[int | None, Option(metavar="LINE", help="The line of names; 0 for none.")]
MissingMarks = Annotated[Names, Option(metavar="A,B,…", help="Further cells that mean missing.")]
Keep = Annotated[Names, Option(metavar="A,B*,…", help="Read only these columns of the file.")]
Skip = Annotated[Names, Option(metavar="A,B,…", help="Columns of the file to leave unread.")]
Labels = Annotated[str | None, Option(metavar="COLUMN", help="The column of row ids.")]
Text = Annotated[Names, Option(metavar="A,B,…", help="Columns to read as text, not as numbers.")]
Real = Annotated[
    Names, Option(metavar="A,B,…", help="Values such as -9, and samples, that are real data.")
]
NumberRepeats = Annotated[
    bool, Option("--number-repeats", help="With --transpose, number the names that repeat.")
]
Transpose = Annotated[bool, Option("--transpose", help="The file has variables in rows.")]
SecondReading = Annotated[
    str | None,
    Option(metavar="KEY=VALUE,…", help="How to read that table, such as sheet=Mice,skip=Remarks."),
]

Format = Annotated[
    Literal["table", "csv", "json"], Option(help="A short table, or the whole result.")
]
Plot = Annotated[Path | None, Option(metavar="FILE", help="Save a plot as .svg, .png or .pdf.")]
Url = Annotated[
    str | None,
    Option(help="Run on the service at this address, with the key in LASSOBAND_API_KEY."),
]
Title = Annotated[str | None, Option(help="What the service at --url calls the job.")]

"""The parts that columns can play in a fit.

`Roles` is the one table of them. The fields of requests and results, inline vectors, the library's
keywords, the command line's options, the page's controls and the account of a fit follow from it.
The command line reads it for `--help`, so it imports nothing that is slow to load.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, Literal, get_args

Missing = Literal["error", "drop_rows", "impute"]


@dataclass(frozen=True)
class Role:
    label: str  # on the page
    meaning: str  # in `help()`, in `--help` and in the API's specification
    hint: str | None = None  # under the page's control, if `meaning` does not suit it
    # A role that `holds` something gives each row a value. Its columns are no predictors, and may
    # come as vectors. `outcomes` are two levels, as numbers or text. `labels` only group or order
    # the rows: they may be the row labels, and are predictors too if the request forces them in.
    # `values` are amounts or categories, as predictors are.
    holds: Literal["numbers", "outcomes", "labels", "values"] | None = None
    most: int | None = 1  # columns; None for any number
    model: str | None = None  # the only model that has this role, and so the default with it
    models: tuple[str, ...] | None = None  # those that have it, if they are several but not all
    instead: str | None = None  # why the other models refuse it, or what serves them
    suits_all: bool = False  # whether it is dealt with before any method runs
    is_basic: bool = False  # whether the page's first form shows it, or only "More settings"
    # How a fit tells of it, with {} for the columns: under a table, and in a methods section.
    phrase: str | None = None
    sentence: str | None = None

    def refusal(self, field: str, model: str) -> str | None:
        able = self.models or (self.model or model,)
        if model in able:
            return None
        named = " or ".join(f'"{own}"' for own in able)
        text = f'{field} applies only to model {named}, and the model is "{model}"'
        return f"{text}. {self.instead}" if self.instead else text

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> Any:
        return handler(schema) | {"title": self.label, "description": self.meaning}


class Roles:
    """A base of the requests and results. A field is None, a name or a list of names."""

    event: Annotated[
        str | None,
        Role(
            "Event",
            "For `cox`: the column that says whether the time in the response ended in the event.",
            hint="For survival: the column that says which times ended in the event.",
            holds="outcomes",
            model="cox",
            is_basic=True,
            phrase="events in {}",
        ),
    ] = None
    treatments: Annotated[
        list[str],
        Role(
            "Treatments",
            "Columns whose effects are the question, chosen before seeing the response. They are "
            "always in the model, and their `p_adjusted` corrects over them alone.",
            hint="Columns whose effects are the question, chosen before seeing the data.",
            most=None,
            is_basic=True,
            phrase="treatments {}",
            sentence="The effects of interest, which every model included, were those of {}.",
        ),
    ] = []
    adjust_for: Annotated[
        list[str],
        Role(
            "Adjust for",
            "Columns that are always in the model, with no penalty.",
            hint="Covariates that are always in the model.",
            most=None,
            is_basic=True,
            phrase="adjusted for {}",
            sentence="Every model included {}.",
        ),
    ] = []
    exclude: Annotated[
        list[str],
        Role(
            "Leave out",
            "Columns to leave out.",
            hint="Columns that are not predictors.",
            most=None,
            is_basic=True,
            phrase="without {}",
            sentence="We excluded {} from the predictors.",
        ),
    ] = []
    targets: Annotated[
        list[str] | None,
        Role(
            "Report only",
            "Report only these coefficients; by default the treatments, or else all. Every "
            "predictor is still adjusted for.",
            hint="The others are still adjusted for.",
            most=None,
            phrase="only {} reported",
        ),
    ] = None
    categorical: Annotated[
        list[str],
        Role(
            "Treat as categories",
            "Numeric columns to treat as categories, such as a batch number.",
            hint="Numbers that are labels, such as a batch.",
            most=None,
        ),
    ] = []
    offset: Annotated[
        str | None,
        Role(
            "Offset",
            "A column that is added to the linear predictor, on the scale of the link.",
            holds="numbers",
            phrase="offset {}",
            sentence="The linear predictor had {} as an offset.",
        ),
    ] = None
    exposure: Annotated[
        str | None,
        Role(
            "Exposure",
            "For `poisson`: a column such as person-years, whose logarithm is the offset.",
            hint="For counts: the time or population that each was counted in, not its logarithm.",
            holds="numbers",
            model="poisson",
            phrase="per unit of {}",
            sentence="The logarithm of the exposure {} was the offset.",
        ),
    ] = None
    weights: Annotated[
        str | None,
        Role(
            "Weights",
            "A column of sampling weights. Rescaling them changes nothing.",
            holds="numbers",
            phrase="weighted by {}",
            sentence="Observations had the sampling weights {}.",
        ),
    ] = None
    cluster: Annotated[
        str | list[str] | None,
        Role(
            "Cluster by",
            "A column whose values group rows with correlated noise; or two, such as firm and "
            "year.",
            holds="labels",
            most=2,
            phrase="clustered by {}",
            sentence="Standard errors were clustered by {}.",
        ),
    ] = None
    instruments: Annotated[
        list[str],
        Role(
            "Instruments",
            "Columns or patterns that move the one column in `treatments`, and the response only "
            "through it. They are no predictors.",
            hint="Columns that move the treatment, and the response only through it.",
            holds="values",
            most=None,
            model="linear",
            instead="A ratio of two slopes is the effect only where effects add up, so fit the "
            "response, or its probability, with the linear model",
            phrase="instrumented by {}",
            sentence="The treatment was instrumented by {}.",
        ),
    ] = []
    time: Annotated[
        str | None,
        Role(
            "Time order",
            "The column that orders the rows in time, within `cluster` if there is one. Without "
            "it, the rows' own order is checked for serial correlation.",
            hint="For a time series: a date or a number. It is not a survival time.",
            holds="labels",
            suits_all=True,
            phrase="in the order of {}",
            sentence="Observations were ordered in time by {}.",
        ),
    ] = None
    absorb: Annotated[
        list[str],
        Role(
            "Fixed effects",
            "Categories whose levels are adjusted for and not reported, however many there are.",
            hint="Categories with many levels, such as firms and years. They are not reported.",
            holds="labels",
            most=None,
            models=("linear", "poisson"),
            instead="Under Cox's model give them as strata, as also for matched cases and "
            "controls. In a logistic fit, so many effects would bias the others",
            phrase="fixed effects of {}",
            sentence="The model had fixed effects for the levels of {}.",
        ),
    ] = []
    strata: Annotated[
        list[str],
        Role(
            "Strata",
            "For `cox`: columns whose levels have their own baseline hazard, or matched sets.",
            hint="For survival: groups with their own baseline hazard, such as centres.",
            holds="labels",
            most=None,
            model="cox",
            instead="Under the linear and Poisson models, give them as absorb",
            phrase="stratified by {}",
            sentence="Each stratum of {} had its own baseline hazard.",
        ),
    ] = []
    entry: Annotated[
        str | None,
        Role(
            "Entry",
            "For `cox`: the time after which a row is at risk, on the scale of the response.",
            hint="For survival: when each row came under risk, such as the age at enrolment.",
            holds="numbers",
            model="cox",
            phrase="at risk from {}",
            sentence="Observations were at risk from the time {}.",
        ),
    ] = None

    def given_roles(self) -> Iterator[tuple[str, list[str]]]:
        """Each role that has columns, with their names."""
        for field in ROLES:
            if given := getattr(self, field):
                yield field, [given] if isinstance(given, str) else given


ROLES: dict[str, Role] = {name: get_args(own)[1] for name, own in Roles.__annotations__.items()}
ROW_ROLES = {name: role for name, role in ROLES.items() if role.holds}

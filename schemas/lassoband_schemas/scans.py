"""A scan fits many responses against one X. These are its request and its answers."""

from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Discriminator, Field, StrictStr, Tag, model_validator

from lassoband_schemas.base import Answer, Request
from lassoband_schemas.errors import Problem
from lassoband_schemas.intervals import Analysis, with_vector_fields
from lassoband_schemas.options import DEFAULT_METHOD, METHODS_IN_SCANS
from lassoband_schemas.options.base import MethodOptions, Model
from lassoband_schemas.results import Account, Signal, Status, Timing

ONLY_IN_SINGLE_FITS = ("groups", "contrasts", "new_rows", "intercept", "simultaneous")


class ScanAnalysis(Analysis):
    """What to compute for each response, apart from the data."""

    keep_below: float = Field(0.001, gt=0, le=1)
    """Keep the pairs of a response and a predictor whose p-value is at most this. 1 keeps all."""

    @property
    def method(self) -> MethodOptions:
        """The one method, with a scan's own defaults."""
        return self.methods[0].for_scan()

    @model_validator(mode="after")
    def _refuse_what_a_scan_cannot_honour(self) -> Self:
        method, *others = self.methods
        if others or not method.has_p_values:
            raise ValueError(f"a scan takes one method that gives p-values: {METHODS_IN_SCANS}")
        if method.model_dump(exclude_unset=True).get("correction", "bh") != "bh":
            raise ValueError("correction: a scan always uses Benjamini–Hochberg over all pairs")
        for field in ONLY_IN_SINGLE_FITS:
            if self._gives(field):
                raise ValueError(f"{field}: a scan gives only coefficients. Use a single fit")
        return self


class StoredScanData(Request):
    """Uploaded data sets. Give `response_dataset`, `responses`, or both."""

    dataset: str
    """The predictors."""
    response_dataset: str | None = None
    """The responses. Rows are matched by label if both data sets have labels, or else in order."""
    responses: list[str] | None = Field(None, min_length=1)
    """Names or patterns of the responses: among the columns of `response_dataset` if it is given
    (by default all), and otherwise among those of `dataset` and `traits`."""
    traits: str | None = None
    """A further data set, joined to `dataset` on the row labels."""


@with_vector_fields
class InlineScanData(Request):
    """A small data set inside the request. Null marks a missing value."""

    X: list[list[float | None]]
    """The predictors, one list for each row."""
    Y: list[list[float | StrictStr | None]]
    """The responses, one list for each row."""
    names: list[str] | None = None
    """Names of the columns of X; `x1`, `x2`, … by default."""
    response_names: list[str] | None = None
    """Names of the columns of Y; `y1`, `y2`, … by default."""


def _kind_of_data(data: Any) -> str:
    stored = "dataset" in data if isinstance(data, dict) else isinstance(data, StoredScanData)
    return "stored" if stored else "inline"


def _offer_method(schema: dict[str, Any]) -> None:
    fields = schema["properties"]
    fields["method"] = fields["methods"]["items"] | {"description": "In place of `methods`."}
    fields["mc_tolerance"] = {"type": "number", "description": "That option of the method."}


class ScanRequest(ScanAnalysis):
    model_config = ConfigDict(json_schema_extra=_offer_method)

    data: Annotated[
        Annotated[StoredScanData, Tag("stored")] | Annotated[InlineScanData, Tag("inline")],
        Discriminator(_kind_of_data),
    ]

    @model_validator(mode="before")
    @classmethod
    def _take_method(cls, given: Any) -> Any:
        """A scan has one method, so it takes `method` and `mc_tolerance` as the library does."""
        if not isinstance(given, dict) or not given.keys() & {"method", "mc_tolerance"}:
            return given
        if "methods" in given:
            raise ValueError("methods: give the method and its options here or beside it, not both")
        fields = dict(given)
        method = fields.pop("method", DEFAULT_METHOD)
        options = {key: fields.pop(key) for key in ["mc_tolerance"] if key in fields}
        named = method if isinstance(method, dict) else {"name": method}
        return fields | {"methods": [named | options]}


class ScanColumns(Answer):
    """Kept pairs, with a list for each field. Entry i of every list belongs to one pair."""

    response: list[str]
    name: list[str]
    estimate: list[float | None]
    lower: list[float | None]
    upper: list[float | None]
    std_error: list[float | None]
    p_value: list[float | None]
    p_adjusted: list[float | None]
    """Benjamini–Hochberg over all pairs, also those that were not kept."""
    inclusion_probability: list[float | None]
    mc_error: list[float | None]
    status: list[Status]
    ratio: list[float | None] | None = None
    """The odds, rate or hazard ratio. Null if every response has a linear model."""
    ratio_lower: list[float | None] | None = None
    ratio_upper: list[float | None] | None = None


class ScanPage(Answer):
    """Some of the kept pairs, starting with the smallest p-value."""

    total: int
    """How many pairs match, on all pages together."""
    offset: int
    columns: ScanColumns


class ScanSignal(Signal):
    response: str


class ScannedResponse(Answer):
    name: str
    n: int | None = None
    """The rows that were used for it."""
    model: Model | None = None
    notes: list[str] = []
    """The notes on this response alone."""
    error: Problem | None = None
    """Why it could not be fitted. The other responses still stand."""


class ScanResult(Account):
    n: int
    p: int
    n_responses: int
    """How many were asked for. A partial result has fewer in `responses`."""
    method: str
    options: dict[str, Any] = {}
    level: float
    seed: int
    keep_below: float
    version: str
    notes: list[str] = []
    dropped_rows: list[str] = []
    """Each row that no response uses, by its id. A response also lacks its own blank rows."""
    n_tests: int
    """The pairs that `p_adjusted` corrects over, which are all but those of `covariates`."""
    n_discoveries: int
    """Those of them that were kept, and whose `p_adjusted` is at most 1 − level."""
    covariates: list[str] = []
    """The coefficients of `adjust_for`, unless `targets` asks for them. Their pairs are corrected
    among themselves, and are no discoveries."""
    responses: list[ScannedResponse]
    signals: list[ScanSignal]
    table: ScanPage
    """The first page of the kept pairs. The job's `pairs` gives the others."""
    timing: Timing


class PairsQuery(Request):
    response: str | None = None
    """Only the pairs of this response."""
    name: str | None = None
    """Only the pairs of this predictor."""
    without: list[str] = []
    """Leave out the pairs of these predictors, such as the result's `covariates`."""
    search: str | None = Field(None, max_length=200)
    """Only the pairs with this text in either name, in any case."""
    offset: int = Field(0, ge=0, lt=2**31)
    limit: int = Field(1000, ge=1, le=100_000)
    format: Literal["json", "csv", "parquet"] = "json"
    """`json` gives one page. The other two give every pair that matches."""
    partial: bool = False
    """Give what has finished of a scan that is running, failed or cancelled."""

"""The response, and all else that belongs to a row and is no predictor."""

from dataclasses import dataclass, field

from lassoband.core.arrays import Floats, Indices, Mask
from lassoband_schemas.options.base import Model
from lassoband_schemas.results import Outcome


@dataclass(frozen=True, eq=False)
class Response:
    """Each array has a value for each row."""

    y: Floats  # values, 0 and 1, counts, or times
    model: Model = "linear"
    event: Mask | None = None  # under `cox`, whether the time ended in the event
    offset: Floats | None = None  # on the link scale
    weights: Floats | None = None  # positive sampling weights of mean 1
    cluster: Indices | None = None  # codes 0, 1, …
    crossed: Indices | None = None  # the codes of a second way of clustering
    strata: Indices | None = None  # under `cox`, codes of the rows that share a baseline hazard
    entry: Floats | None = None  # under `cox`, the time after which a row is at risk
    absorbed: Indices | None = None  # (sets, n) each row's level in each, as codes 0, 1, …
    instruments: dict[str, Floats] = field(default_factory=dict)  # by name, as they were given
    order: Indices | None = None  # the rows in the order of `time`
    outcome: Outcome | None = None  # what 1 stands for in `y` or `event`

    @property
    def units(self) -> int:
        """How many independent observations there are: the fewer clusters, or else rows."""
        return min((int(codes.max()) + 1 for codes in self.clusterings), default=len(self.y))

    @property
    def clusterings(self) -> list[Indices]:
        return [codes for codes in (self.cluster, self.crossed) if codes is not None]

    @property
    def levels(self) -> Indices | None:
        """(sets, n) the levels that have effects of their own, which are not reported."""
        return self.absorbed if self.strata is None else self.strata[None]

    def plain(self, y: Floats) -> "Response":
        """A linear response in the same clusters, with nothing else."""
        return Response(y, cluster=self.cluster, crossed=self.crossed)

    @property
    def is_plain(self) -> bool:
        """Whether ordinary least squares fits the model."""
        return self.model == "linear" and self.weights is None

"""One study, which the factors build up step by step."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from lassoband.core.arrays import Floats, Indices

_SPAN = 5  # standard deviations; a column with a wider range is measured by its range


@dataclass
class Study:
    seed: int
    levels: dict[str, str]
    n: int = 0
    p: int = 0  # the columns x1, x2, …; factors may add others
    cluster: Indices | None = None
    columns: dict[str, Any] = field(default_factory=dict)  # of the table, ending with `y`
    effects: dict[str, float] = field(default_factory=dict)  # those that are not zero
    # Each row's noise is standard normal here, however the rows depend on one another. It is then
    # mapped to the model's own distribution, so the effects stay true for each row alone.
    noise: Floats = field(default_factory=lambda: np.empty(0))
    spread: Floats | float = 1.0  # of the noise, under the linear model
    shift: Floats | float = 0.0  # the effects of absorbed levels or strata
    request: dict[str, Any] = field(default_factory=dict)  # the keywords of the call

    @property
    def model(self) -> str:
        return self.levels["model"]

    @property
    def is_planted(self) -> bool:
        return self.levels["truth"] == "planted"

    @property
    def names(self) -> list[str]:
        return [f"x{column + 1}" for column in range(self.p)]

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(self.columns)

    @property
    def eta(self) -> Floats:
        """The linear predictor with its offset, centred."""
        parts = [effect * self.columns[name] for name, effect in self.effects.items()]
        total = sum(parts, np.zeros(self.n)) + self.columns.get("offset", 0.0) + self.shift
        return total - total.mean()

    def add_role(self, role: str, values: Any) -> None:
        """Add a column that is no predictor, such as the weights."""
        self.columns[role], self.request[role] = values, role

    def plant(self, name: str, rng: np.random.Generator) -> None:
        """Give a column an effect that a fit of it alone would find about half of the time."""
        values = self.columns[name]
        unit = max(values.std(), np.ptp(values) / _SPAN)
        if self.is_planted and unit > 0:
            information = {"linear": 1, "logistic": 0.25, "poisson": 1, "cox": 0.6}[self.model]
            size = min(rng.uniform(1.5, 6) / np.sqrt(self.n * information), 1.0)
            self.effects[name] = rng.choice([-1, 1]) * size / unit

    def take_rows(self, rows: Indices) -> None:
        self.columns = {name: values[rows] for name, values in self.columns.items()}
        self.n = len(rows)

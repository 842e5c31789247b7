"""Size limits. Each is read from the environment variable LASSOBAND_<NAME>."""

import os
from functools import cache

from pydantic import BaseModel, PositiveInt

from lassoband_schemas.errors import LimitError


class Limits(BaseModel):
    max_upload_bytes: PositiveInt = 2**30
    max_json_bytes: PositiveInt = 64 * 2**20
    max_cells: PositiveInt = 10**8
    max_genotypes: PositiveInt = 25 * 10**9
    max_genotyped_samples: PositiveInt = 25_000
    max_compact_columns: PositiveInt = 10**7
    max_dense_genotypes: PositiveInt = 10**7
    max_draws: PositiveInt = 10**6
    max_fits: PositiveInt = 10**6
    max_scan_pairs: PositiveInt = 5 * 10**6
    max_entries: PositiveInt = 10**6
    max_nested_entries: PositiveInt = 50_000
    max_unfinished_jobs: PositiveInt = 1000
    max_open_requests: PositiveInt = 256
    max_stored_bytes: PositiveInt = 10 * 2**30


@cache
def limits() -> Limits:
    """They are read without pydantic-settings, whose import every command would wait for."""
    given = {name: os.environ.get(f"LASSOBAND_{name.upper()}") for name in Limits.model_fields}
    return Limits.model_validate({name: value for name, value in given.items() if value})


def enforce(limit: str, amount: int, what: str) -> None:
    """Refuse an `amount` of `what` (a plural, such as "cells in the design") past `limit`."""
    most = getattr(limits(), limit)
    if amount > most:
        raise LimitError(
            f"{amount:,} {what} is past the limit of {most:,} (LASSOBAND_{limit.upper()})."
        )

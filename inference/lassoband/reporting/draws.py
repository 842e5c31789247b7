"""A sampler's draws in binary, as a job stores them and the client fetches them."""

import numpy as np
import pandas as pd

from lassoband.tables import Table, dump_table, load_table


def dump_draws(draws: pd.DataFrame) -> bytes:
    return dump_table(Table(list(draws), draws.to_numpy(np.float64)))


def load_draws(stored: bytes) -> pd.DataFrame:
    frame = load_table(stored).to_frame()
    return frame.astype({"chain": np.int64, "draw": np.int64})

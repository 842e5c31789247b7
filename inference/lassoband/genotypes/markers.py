"""What the readers share: the names of markers and samples, and the limits on their numbers."""

from typing import Any

import pandas as pd

from lassoband_schemas.errors import InputError
from lassoband_schemas.limits import enforce
from lassoband_schemas.results import MARKER_FIELDS


def check_size(samples: int, markers: int) -> None:
    enforce("max_genotyped_samples", samples, "samples in the genotypes")
    enforce("max_compact_columns", markers, "markers")
    enforce("max_genotypes", samples * markers, "genotypes (samples × markers)")
    if not samples or not markers:
        raise InputError(f"The genotypes have no {'markers' if samples else 'samples'}.")


def name_markers(ids: Any, *fields: Any) -> tuple[pd.DataFrame, list[str]]:
    """The `MARKER_FIELDS` under a name of each marker's own, and a note if any was made up."""
    about = pd.DataFrame(dict(zip(MARKER_FIELDS, fields, strict=True)))
    names = pd.Series(ids, dtype="str")
    is_unclear = (names.eq(".") | names.duplicated(keep=False)).to_numpy()
    notes = []
    if is_unclear.any():
        own, *others = (about[field][is_unclear].astype("str") for field in about)
        places = own.str.cat([others[0], others[2], others[1]], sep=":")
        made = places.where(names[is_unclear] == ".", names[is_unclear] + ":" + places)
        turns = made.groupby(made).cumcount() + 1
        names[is_unclear] = made.where(turns == 1, made + " (" + turns.astype("str") + ")")
        notes.append(
            f"{len(made):,} markers have no id of their own, and are named with their place and "
            f"alleles, like {made.iloc[0]!r}."
        )
    texts = [field for field in MARKER_FIELDS if field != "position"]
    about = about.astype(dict.fromkeys(texts, "category") | {"position": "Int64"})
    about["position"] = about["position"].where(about["position"] > 0)  # 0 and −9 mean unknown
    return about.set_axis(pd.Index(names, name="name")), notes

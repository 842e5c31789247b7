"""Survival data: which times ended in the event, and which times are tied."""

import re

import numpy as np

from lassoband.core.arrays import Floats, Mask
from lassoband.preparation.coding import as_category, find_level
from lassoband.preparation.two_levels import answer, code_two_levels, leaning
from lassoband.tables.table import Column
from lassoband_schemas.errors import InputError, name_some
from lassoband_schemas.results import Outcome

_SURVIVORS = re.compile(r"(is )?(still )?(alive|living|surviv(ed|or))")
# Under such names 1 is the censored time in some studies, and the event in others.
_DOUBTFUL = re.compile(
    r"(?<![a-z])(right ?|is)?cens(?!us)|cnsr|zensiert|alive|living|surviv(ed|or)|^surv(ival)?$"
    r"|(?<![a-z])(free|lost|ongoing|active|retained|no|not|non)(?![a-z])"
)
_CENSORED = re.compile(r"(is )?(right )?(censor(ed)?|cnsr)")
_ROUNDING = 1.5e-8  # the root of the machine's precision, as in R's survival


def read_event(column: Column, name: str, reference: str | None) -> tuple[Mask, Outcome, str]:
    """Which rows ended in the event, and how that was told. `reference` marks censored times."""
    category = as_category(column)
    levels = category.categories.tolist()
    words = _words(name)
    event: str | None
    if words == "cnsr" and reference is None and "0" in levels and all(map(str.isdecimal, levels)):
        event = "0"  # CDISC numbers the reasons for censoring from 1
    elif len(levels) == 1 and reference is None and _is_event(levels[0], words):
        event = levels[0]
    elif len(levels) != 2:
        raise InputError(
            f"event: {name!r} must have two values, one for an event and one for a censored "
            f"time, but it has {len(levels):,}: {name_some(levels)}."
            + (" There are no events." if len(levels) == 1 and reference is None else "")
        )
    elif reference is not None:
        event = levels[levels[0] == find_level(levels, reference, f"reference.{name}")]
    elif (event := _find_event(column, levels, words)) is None:
        raise InputError(
            f"event: which of {name_some(levels)} in {name!r} is the event? Give the other, "
            "which marks a censored time, as the column's reference."
        )
    is_event, others = np.asarray(category == event), [level for level in levels if level != event]
    count = int(is_event.sum())
    outcome = Outcome(column=name, event=event, other=", ".join(others) or None, count=count)
    note = (
        f"Times with {event!r} in {name!r} ended in the event ({count:,} rows), and those with "
        f"{name_some(others)} are censored ({len(is_event) - count:,} rows)."
        if others
        else f"By {name!r}, no time is censored."
    )
    return is_event, outcome, f"The model is Cox's. {note}"


def refuse_inherited_name(name: str, column: Column) -> None:
    """pandas calls `1 - frame.CNSR` CNSR too, so the name of a vector cannot turn it round."""
    if isinstance(column, np.ndarray) and _DOUBTFUL.search(_words(name)):
        raise InputError(
            f"event: by its name, {name!r} may mark the censored times. Say which of its values "
            f"does, as in reference={{{name!r}: 0}}."
        )


def _words(name: str) -> str:
    return " ".join(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def _find_event(column: Column, levels: list[str], words: str) -> str | None:
    """The one of two levels that marks the event, or None if only the user can know."""
    is_doubtful = _DOUBTFUL.search(words)
    if isinstance(column, np.ndarray) and levels != ["0", "1"]:
        return None if is_doubtful else levels[1]  # the larger, as in the 1 and 2 of R's survival
    if is_doubtful and any(answer(level) is not None for level in levels):
        events = [level for level in levels if _is_event(level, words)]
        return events[0] if len(events) == 1 else None
    coded = code_two_levels(as_category(column), "", None)
    return "1" if set(levels) == {"0", "1"} else None if coded.is_guess else coded.one


def _is_event(level: str, words: str) -> bool:
    """Whether the level surely marks the event. A yes or a no answers the words of the name."""
    if (is_yes := answer(level)) is None:
        return leaning(level) > 0
    if _SURVIVORS.fullmatch(words) or (_CENSORED.fullmatch(words) and not level.isdecimal()):
        return not is_yes
    return is_yes and not _DOUBTFUL.search(words)


def tie_times(times: Floats) -> Floats:
    """Times that differ only by rounding, as differences of dates do, become the least of them."""
    distinct, position = np.unique(times, return_inverse=True)
    is_new = np.append(True, np.diff(distinct) > _ROUNDING * np.abs(distinct[1:]))
    return np.asarray(distinct[is_new][np.cumsum(is_new) - 1][position])

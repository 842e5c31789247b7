"""A column with two values as 0 and 1, the way round that a reader expects."""

import re
from dataclasses import dataclass

import pandas as pd

from lassoband.core.arrays import Mask
from lassoband.preparation.coding import find_level

_ZERO_WORDS = re.compile(
    r"(no|non|not|without)\b.*|non(?=respon|case|event|smok|surviv|tum|canc).*|n|f|false|none|"
    r"never|controls?|ctrl|ctl|neg(ative)?|-|absent|healthy|normal|benign|unaffected|"
    r"alive|living|censor(ed)?|wild ?type|wt|low|survived|survivor|"
    r"(disease|event|relapse|recurrence|progression) ?free"
)
_ONE_WORDS = re.compile(
    r"y|t|yes|true|cases?|pos(itive)?|\+|present|patients?|diseased?|sick|ill|affected|infected|"
    r"tumou?r|cancer|malignant|dead|death|died|deceased|event|relapsed?|recurre(d|nce)|"
    r"(recurred/)?progress(ed|ion)|metastasis|respon(der|se)|success|high"
)
_ANSWERS = dict.fromkeys(["1", "y", "yes", "t", "true"], True)
_ANSWERS |= dict.fromkeys(["0", "n", "no", "f", "false"], False)


@dataclass(frozen=True)
class TwoLevels:
    zero: str
    one: str
    is_one: Mask
    is_guess: bool  # nothing but their order says which level is which


def code_two_levels(column: pd.Categorical, name: str, reference: str | None) -> TwoLevels:
    """The level that is 0 is `reference`, or a word such as control or no, or else the first."""
    levels = column.categories.tolist()
    leanings = [leaning(level) for level in levels]
    if reference is not None:
        zero = levels.index(find_level(levels, reference, f"reference.{name}"))
    else:
        zero = int(leanings[1] < leanings[0])
    is_guess = reference is None and leanings[0] == leanings[1] and levels != ["0", "1"]
    return TwoLevels(levels[zero], levels[1 - zero], column.codes != zero, is_guess)


def answer(level: str) -> bool | None:
    """Whether a level says yes or no, and None if it names an outcome itself."""
    return _ANSWERS.get(level.casefold())


def leaning(level: str) -> int:
    """−1 for a word that readers take as 0, 1 for one that they take as 1, and otherwise 0."""
    word = re.sub(r"^\d+: ?", "", level.casefold())  # cBioPortal writes 1:DECEASED
    word = re.sub(r"(?<=\w)[\s_-]+", " ", word)
    return -1 if _ZERO_WORDS.fullmatch(word) else int(bool(_ONE_WORDS.fullmatch(word)))

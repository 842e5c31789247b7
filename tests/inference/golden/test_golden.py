"""Every method still gives its stored answers, and the check would notice if it did not.

After a deliberate change, `python -m tests.inference.golden` stores them again.
"""

from functools import cache

import pytest

from lassoband_schemas.options import METHODS
from tests.inference.golden.answers import answer, differences, stored
from tests.inference.golden.cases import cases_of

PAIRS = [(case, method) for method in METHODS for case in cases_of(method)]


@cache
def answer_once(case, method):
    return answer(case, method, range(stored(method)[case]["seeds"]))


@pytest.mark.parametrize(("case", "method"), PAIRS)
def test_gives_the_stored_answers(case, method):
    assert differences(answer_once(case, method), stored(method)[case]) == []


@pytest.mark.parametrize(("case", "method"), PAIRS)
def test_widths_that_are_five_percent_off_are_noticed(case, method):
    found = answer_once(case, method)
    for part in filter(found.get, ["coefficients", "signals"]):
        for factor in (0.95, 1.05):
            scaled = {name: rows * [factor, 1, 1] for name, rows in found[part].items()}
            assert differences(found | {part: scaled}, stored(method)[case]), (part, factor)


def test_a_signal_with_another_set_is_noticed():
    found = answer_once("linear twins", "model_averaged")
    signals = {name.replace("x1 x12", "x1"): rows for name, rows in found["signals"].items()}
    faults = differences(found | {"signals": signals}, stored("model_averaged")["linear twins"])
    assert [fault.partition(":")[0] for fault in faults] == ["signals, x1", "signals, x1 x12"]

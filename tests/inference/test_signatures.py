"""`help()` and editors show every keyword that the request schemas have."""

import doctest
import inspect
import re

import pytest
from pandas.testing import assert_frame_equal

import lassoband
from lassoband import Client
from lassoband_schemas.datasets import ReadOptions
from lassoband_schemas.intervals import Analysis
from lassoband_schemas.options import METHODS
from lassoband_schemas.simulations import OwnDesign, SimulationRequest
from tests.inference import keywords

OPTIONS = {option for options in METHODS.values() for option in options.model_fields} - {"name"}
FIELDS = {*Analysis.model_fields, "X", "y", "traits", "progress"}
STUDY = {*SimulationRequest.model_fields, *OwnDesign.model_fields} - {"dataset"}
STUDY |= {"spec", "X", "y", "method", "progress"}
SCAN = FIELDS - {"y", "methods", "groups", "contrasts", "new_rows", "intercept", "simultaneous"}
SCAN |= {"Y", "method", "keep_below"}
SCAN |= {key for own in METHODS.values() if own.has_p_values for key in own.model_fields}
SCAN -= {"name", "correction", "family"}
PARAMETERS = {
    lassoband.scan: SCAN,
    lassoband.intervals: FIELDS - {"methods"} | OPTIONS | {"method"},
    Client.intervals: FIELDS - {"methods"} | OPTIONS | {"method", "self"},
    lassoband.compare: FIELDS,
    lassoband.simulate: STUDY | {"workers"},
    lassoband.read_table: {*ReadOptions.model_fields, "path"},
    Client.upload: {*ReadOptions.model_fields, "data", "name", "self"},
}
CLASSES = [Client, lassoband.IntervalRegressor, lassoband.IntervalClassifier]


def name_of(call):
    return call.__qualname__


def test_the_keywords_that_editors_see_are_current():
    assert keywords.FILE.read_text("utf-8") == keywords.source(), f"Run {keywords.__doc__}"


@pytest.mark.parametrize("call", PARAMETERS, ids=name_of)
def test_the_signature_matches_the_schemas(call):
    assert set(inspect.signature(call).parameters) == PARAMETERS[call]
    assert "\nReturns\n" in call.__doc__


@pytest.mark.parametrize("call", [*PARAMETERS, *CLASSES], ids=name_of)
def test_every_parameter_is_described(call):
    described = re.findall(r"^(\w+)\n    \S", call.__doc__, re.MULTILINE)
    assert set(inspect.signature(call).parameters) - {"self"} <= set(described)


def test_the_defaults_that_are_shown_are_the_defaults():
    table = lassoband.example_table().iloc[:, :9]
    call = inspect.signature(lassoband.intervals).bind(table, "y")
    call.apply_defaults()
    assert_frame_equal(
        lassoband.intervals(*call.args, **call.kwargs).table, lassoband.intervals(table, "y").table
    )


@pytest.mark.parametrize(
    "name",
    [
        "intervals",
        "compare",
        "simulate",
        "scan",
        "read_table",
        "IntervalRegressor",
        "IntervalClassifier",
    ],
)
def test_the_example_runs(name):
    example = doctest.DocTestParser().get_doctest(getattr(lassoband, name).__doc__, {}, name, "", 0)
    results = doctest.DocTestRunner().run(example)
    assert results.attempted
    assert not results.failed

"""The specification against the running service: its examples, and schemathesis.

LASSOBAND_FUZZ_EXAMPLES=200 makes the search deeper.
"""

import os
import re

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from lassoband_schemas.options import METHODS
from tests.service.calls import finished, inline, small_table, upload

EXAMPLES = int(os.environ.get("LASSOBAND_FUZZ_EXAMPLES", "8"))
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]


@pytest.fixture(scope="module")
def specification(service):
    return service.client.get("/openapi.json").json()


def request_content(specification, path):
    return specification["paths"][path]["post"]["requestBody"]["content"]


@pytest.fixture(scope="module")
def example_jobs(service, specification):
    return [
        finished(service.client, example["value"])
        for path in ("/v1/intervals", "/v1/simulations")
        for example in request_content(specification, path)["application/json"]["examples"].values()
    ]


def test_the_examples_run(service, specification, example_jobs):
    assert {job["kind"] for job in example_jobs} == {"intervals", "simulation"}
    table = request_content(specification, "/v1/datasets")["text/csv"]["example"]
    dataset = upload(service.client, table)
    result = finished(service.client, {"data": {"dataset": dataset["id"]}})["result"]
    found = {entry["name"]: entry for entry in result["results"][0]["coefficients"]}
    assert found["gene_a"]["lower"] > 0


def test_docs_need_no_internet(service):
    addresses = re.findall(r'(?:src|href)="([^"]+)"', service.client.get("/docs").text)
    assert len(addresses) >= 2
    for address in addresses:
        assert re.fullmatch(r"\w[\w./-]+", address)
        assert service.client.get(address).status_code == 200


def test_methods_are_described(service):
    methods = service.client.get("/v1/methods").json()["methods"]
    assert [method["name"] for method in methods] == list(METHODS)
    assert [method["name"] for method in methods if method["default"]] == ["model_averaged"]
    for method in methods:
        assert method["description"] and method["use_when"]
        assert all(option["description"] for option in method["options"].values())


def test_no_answer_is_a_5xx_or_breaks_the_schema(service, specification, example_jobs):
    schema = schemathesis.openapi.from_dict(specification)
    with_draws = inline(methods=[{"name": "bayesian_lasso", "draws": 100}], targets=["g0"])
    known = {
        "job_id": [job["id"] for job in (*example_jobs, finished(service.client, with_draws))],
        "dataset_id": [upload(service.client, small_table())["id"]],
    }
    operations = [found.ok() for found in schema.get_all_operations()]
    assert len(operations) > 15
    for operation in sorted(operations, key=lambda operation: operation.method == "delete"):
        fuzz(service, operation, known)


def fuzz(service, operation, known):
    """Valid and invalid cases. Most get the id of something real, so as to get past the 404."""

    @settings(
        max_examples=EXAMPLES, suppress_health_check=list(HealthCheck), phases=[Phase.generate]
    )
    @given(st.data())
    def check(data):
        can_be_invalid = operation.body or operation.query
        modes = list(GenerationMode) if can_be_invalid else [GenerationMode.POSITIVE]
        case = data.draw(operation.as_strategy(generation_mode=data.draw(st.sampled_from(modes))))
        for name, drawn in case.path_parameters.items():
            case.path_parameters[name] = data.draw(st.sampled_from([*known[name], drawn]))
        answer = case.call_and_validate(base_url=service.url, checks=CHECKS, timeout=120)
        if answer.status_code == 202:
            service.client.delete(answer.json()["links"]["self"])

    check()


def test_every_answer_has_a_schema(specification):
    for operations in specification["paths"].values():
        for operation in operations.values():
            for answer in operation["responses"].values():
                for media_type, content in answer.get("content", {}).items():
                    assert content.get("schema"), (operation["operationId"], media_type)


def test_a_generated_client_has_a_route_for_csv_and_a_type_for_plots(service):
    client, links = service.client, finished(service.client, inline())["links"]
    table = client.get(links["result"], params={"format": "csv"}).text
    assert client.get(links["result"] + ".csv").text == table
    plot = client.get(links["plot"], headers={"Accept": "application/octet-stream"})
    assert plot.headers["Content-Type"] == "application/octet-stream" and "<svg" in plot.text

"""What the forms send, and what they say when they cannot."""

import ast
import re
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

import lassoband
from lassoband_schemas.datasets import ReadOptions
from lassoband_schemas.scans import ScanAnalysis
from tests.page.steps import (
    as_file,
    button,
    drop,
    first_column,
    hold,
    open_table,
    small_table,
    submit,
)

LIBRARY = Path(lassoband.__file__).parent
CALL = """async ([file, name, cases]) => {
    const call = (await import(`./static/${file}`))[name];
    return cases.map((given) => {
        try { return call(...given); } catch (error) { return error.message; }
    });
}"""


def paste(box, text):
    box.evaluate(
        "(box, text) => { const clipboardData = new DataTransfer();"
        " clipboardData.setData('text', text);"
        " box.dispatchEvent(new ClipboardEvent('paste', { clipboardData, cancelable: true })); }",
        text,
    )


def test_every_field_without_json_then_a_new_fit_and_a_check_of_it(page):
    table = small_table(["a", "b", "dose, mg", "old 1", "old 2"]).rename(index="S{}".format)
    traits = table[["y"]].assign(diet=["lean", "fat"] * 15, cage=np.arange(30) // 3)
    traits = traits.assign(base=np.arange(30) / 100, w=[1, 2, 2] * 10)
    open_table(page, table.drop(columns="y"), index=True)
    for fold in ("More settings", "Groups, contrasts and means"):
        page.get_by_text(fold).click()
    drop(page, page.get_by_text("Choose or drop"), "traits.csv", traits.to_csv())
    paste(page.get_by_label("Leave out"), "old 1\r\nold 2\r\n")
    paste(page.get_by_label("Report only"), "a\ndose, mg\n")
    for noun in ("reference level", "interaction", "group", "contrast"):
        button(page, f"Add {noun}").click()
    typed = {
        "Response": "y",
        "Treatments": "a",
        "Cluster by": "cage",
        "Offset": "base",
        "Weights": "w",
        "Level": "0,9",
        "Seed": "1,000",
        "Category": "diet",
        "Its reference": "lean",
        "First column": "a",
        "Second column": "diet",
        "Group name": "both",
        "Members": "a, b",
        "Contrast name": "gap",
        "Means at new rows": "a\tb\tdose, mg\tdiet\n1\t0.5\t2\tfat\n",
    }
    for label, text in typed.items():
        page.get_by_label(label, exact=True).fill(text)
    for at, (column, weight) in enumerate([("a", "1"), ("b", "−0,5")]):
        page.get_by_label("Column", exact=True).nth(at).fill(column)
        page.get_by_label("Weight", exact=True).nth(at).fill(weight)
    page.get_by_label("Simultaneous").check()
    page.get_by_text("Options", exact=True).first.click()
    page.get_by_label("correction").first.select_option(label="bh")
    request = submit(page)

    design = {
        "exclude": ["old 1", "old 2"],
        "targets": ["a", "dose, mg"],
        "cluster": ["cage"],
        "reference": {"diet": "lean"},
        "interactions": [["a", "diet"]],
        "offset": "base",
        "weights": "w",
    }
    assert request == design | {
        "data": request["data"] | {"response": "y"},
        "title": "y in mine.csv: model_averaged",
        "methods": [{"name": "model_averaged", "correction": "bh"}],
        "treatments": ["a"],
        "level": 0.9,
        "seed": 1000,
        "simultaneous": True,
        "groups": {"both": ["a", "b"]},
        "contrasts": {"gap": {"a": 1, "b": -0.5}},
        "new_rows": [{"a": "1", "b": "0.5", "dose, mg": "2", "diet": "fat"}],
    }
    expect(first_column(page, "Contrasts")).to_have_text(["gap", "a on average"])

    page.get_by_role("link", name="New fit").click()
    page.reload()
    expect(page.get_by_label("Further request fields")).to_have_value("")
    assert submit(page) == request

    study = submit(page, "Check coverage")
    design |= request["data"] | {"cluster": "cage"}  # a list of one is stored as its name
    assert (study["design"], study["treatments"]) == (design, ["a"])
    simulated = page.locator("section", has_text="What was simulated")
    for text in ("clustered by 'cage'", "“Simultaneous intervals”", "“Contrasts”", "correction"):
        expect(simulated).to_contain_text(text)
    assert set(first_column(page, "coefficients").all_inner_texts()) == {"a", "dose, mg"}


def test_the_traits_that_are_shown_are_the_ones_used(page, service):
    table = small_table().rename(index="S{}".format)
    open_table(page, table.drop(columns="y"), index=True)
    page.get_by_label("Response").fill("y")
    page.get_by_text("More settings").click()
    uploads = hold(page, "**/v1/datasets?*")
    for name in ("earlier.csv", "later.csv"):
        with page.expect_request("**/v1/datasets?*"):
            page.get_by_label("Sample traits").set_input_files(as_file(table[["y"]], name))
    expect(page.get_by_text("Reading later.csv")).to_be_visible()
    for upload in reversed(uploads):
        with page.expect_response(upload.request.url):
            upload.continue_()
    expect(page.get_by_role("heading", name="later.csv")).to_be_visible()
    traits = submit(page)["data"]["traits"]
    assert service.client.get(f"/v1/datasets/{traits}").json()["name"] == "later.csv"


def test_numbers_are_understood_or_refused(page):
    page.goto("/#/study")
    page.get_by_label("Noise level").fill("1,5")
    button(page, "Run the study").click()
    expect(page.get_by_role("alert")).to_contain_text("“Noise level, σ”: 1,5 could mean")

    whole, several = {"whole": True}, {"several": True}
    understood = [
        ("0,5", {}, [0.5]),
        ("0,950", {}, [0.95]),
        ("99%", {}, [0.99]),
        ("1,000", whole, [1000]),
        ("1,000, 2,000", whole | several, [1000, 2000]),
        ("20,50", whole | several, [20, 50]),
        ("5,-4,3", several, [5, -4, 3]),
        ("0.5,0.9; 1e-2", several, [0.5, 0.9, 0.01]),
        ("quantile", {"words": ["quantile"]}, ["quantile"]),
        ("", {}, []),
    ]
    refused = [
        ("1,000", {}),
        ("1.000", whole),
        ("0,5", whole),
        ("0,5", several),
        ("100,200", whole | several),
        ("1 000", whole | several),
        ("1 2", {}),
        ("0x10", {}),
    ]
    cases = [[text, "Size", rules] for text, rules, *_ in understood + refused]
    read = page.evaluate(CALL, ["typed.js", "readNumbers", cases])
    assert read[: len(understood)] == [numbers for *_, numbers in understood]
    assert [str(message)[:7] for message in read[len(understood) :]] == ["“Size”:"] * len(refused)


@pytest.fixture
def complaints(service):
    """What the service says of a few requests, and the controls that the page should name."""
    client = service.client
    table = small_table(["adjust_for", "b"])
    table.loc[3, "b"] = np.nan
    data = {"dataset": client.post("/v1/datasets", content=table.to_csv(index=False)).json()["id"]}
    requests = {
        "tick “Drop rows with missing values”": {},
        "^“Level”: ": {"level": 101},
        "^“Leave out”: 'adjust_for' .*“Adjust for”": {
            "adjust_for": ["adjust_for"],
            "exclude": ["adjust_for"],
        },
        "^“Groups to test”, g: ": {"groups": {"g": ["none"]}, "missing": "drop_rows"},
        "cannot honour “Cluster by”": {"cluster": "b", "methods": ["bayesian_lasso"]},
    }
    answers = {
        expected: client.post("/v1/intervals", json={"data": data, **fields})
        for expected, fields in requests.items()
    }
    answers["^This job is not on the service[^/]*$"] = client.get("/v1/jobs/none")
    unclear = "y;a\n1,234;2,345\n3,456;4,567\n".replace(";", "\t")
    answers["“Decimal mark” set to Comma"] = client.post("/v1/datasets", content=unclear)
    return {expected: answer.json()["detail"] for expected, answer in answers.items()}


def test_errors_name_the_page_s_own_controls(page, complaints):
    page.goto("/")
    cases = [[detail] for detail in complaints.values()]
    shown = page.evaluate(CALL, ["labels.js", "inPageWords", cases])
    for expected, message in zip(complaints, shown, strict=True):
        assert re.search(expected, message)


def test_no_advice_in_the_source_keeps_the_spelling_of_a_call(page):
    """Any message that sets a field, with a name in place of what it would fill in."""
    fields = "|".join([*ReadOptions.model_fields, *ScanAnalysis.model_fields])
    call = re.compile(rf"\bset ({fields}):|\b({fields})=|\bwith (labels|keep|skip|sheet)\b")
    folders = ("tables", "preparation", "families", "methods", "averaging", "scans")
    files = (f for folder in folders for f in (LIBRARY / folder).rglob("*.py"))
    texts = {text for file in files if file.name != "arguments.py" for text in messages(file)}
    advice = [[text] for text in texts if call.search(text)]
    page.goto("/")
    shown = page.evaluate(CALL, ["labels.js", "inPageWords", advice])
    assert len(shown) > 8
    assert [text for text in shown if call.search(text) or "DataFrame" in text] == []


def messages(file):
    """The strings of a source file, but for its docstrings."""
    nodes = list(ast.walk(ast.parse(file.read_text("utf-8"))))
    parts = {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
    parts |= {id(part) for node in nodes if isinstance(node, ast.JoinedStr) for part in node.values}
    for node in nodes:
        if isinstance(node, ast.JoinedStr):
            yield "".join(
                part.value
                if isinstance(part, ast.Constant)
                else {ord("r"): "'a'"}.get(part.conversion, "1")
                for part in node.values
            )
        elif isinstance(node, ast.Constant) and id(node) not in parts:
            yield str(node.value)

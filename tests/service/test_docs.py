"""The examples in the README and the docs, run against a real service.

A page's `sh` blocks run as one script, then its `python` blocks. `test_r.py` runs the `r` blocks.
The line `<!-- not run -->` above a fence leaves that block out.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import lassoband

ROOT = Path(__file__).parents[2]
DOCS = sorted(ROOT.glob("docs/**/*.md"))
PAGES = [ROOT / "README.md", *(page for page in DOCS if page.name != "tutorial.md")]
ADDRESS = "http://127.0.0.1:8000"

FENCE = re.compile(r"^(<!-- not run -->\n)?```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# Commands that install, serve or measure: they have checks of their own.
SET_UP = re.compile(
    r"(\w+=\S* +)*"
    r"(git|cd|make|pip|uv|docker|\.ci/run|source|lassoband (serve|worker)|python -m benchmarks)\b"
)
STRICT_CURL = 'curl() { command curl --fail-with-body --show-error "$@"; }\n'


def examples(page, language, url):
    found = FENCE.findall(page.read_text())
    blocks = [code for left_out, kind, code in found if kind == language and not left_out]
    return "".join(blocks).replace(ADDRESS, url)


def shell_script(page, url):
    lines = examples(page, "sh", url).replace("\\\n", "").replace(".venv/bin/", "").splitlines()
    return "\n".join(line for line in lines if not SET_UP.match(line))


def run(*command):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    ran = subprocess.run(
        command, env=os.environ | {"PATH": path}, capture_output=True, text=True, errors="replace"
    )
    assert ran.returncode == 0, f"{ran.stdout[-1500:]}\n{ran.stderr[-3000:]}"
    return ran.stdout


@pytest.fixture(autouse=True)
def folder_with_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lassoband.example_table().to_csv("example.csv", index=False)


def has_examples(page):
    commands = re.sub(r"#.*", "", shell_script(page, ADDRESS))
    return bool(commands.strip() or examples(page, "python", ADDRESS).strip())


def prose(page):
    return FENCE.sub("", page.read_text())


def links(page):
    found = re.findall(r"\]\((?!https?:)([\w./-]*)(?:#([\w-]+))?\)", prose(page))
    return [(page.parent / (path or page.name), anchor) for path, anchor in found]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_guides_have_examples_to_run():
    """A page with nothing to run gets no test below, so a guide must not lose its examples."""
    guides = {"README.md", "library.md", "command-line.md", "http.md", "data.md"}
    assert guides | {"results.md", "simulations.md"} <= {
        page.name for page in PAGES if has_examples(page)
    }


@pytest.mark.parametrize("page", list(filter(has_examples, PAGES)), ids=lambda page: page.name)
def test_shell_and_python_examples_run(page, service):
    script = shell_script(page, service.url)
    for program in ("curl", "jq"):
        if program in script and not shutil.which(program):
            pytest.skip(f"{program} is not installed")
    run("bash", "-exo", "pipefail", "-c", STRICT_CURL + script)
    exec(compile(examples(page, "python", service.url), page.name, "exec"), {})


def test_links_lead_to_files_and_headings():
    pages = [*ROOT.glob("*.md"), *DOCS, ROOT / "benchmarks/README.md"]
    targets = [link for page in pages for link in links(page)]
    assert targets
    assert [path for path, _ in targets if not path.exists()] == []
    assert [(path, at) for path, at in set(targets) if at and at not in anchors(path)] == []

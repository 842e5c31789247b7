"""The tutorial runs, prints what it shows, and finds the effects that it simulated."""

import re
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[2] / "docs" / "tutorial.md"
BLOCK = re.compile(r"```python\n(.*?)```\n(?:\n```text\n(.*?)```)?", re.S)
DECIMAL = re.compile(r"-?\d+\.\d+")
EFFECTS = {"Gene012": 0.9, "Gene140": -0.7, "Gene222": 0.6}


def test_the_tutorial(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names = {}
    for code, shown in BLOCK.findall(PAGE.read_text("utf-8")):
        exec(code, names)
        printed = capsys.readouterr().out
        assert DECIMAL.sub("#", printed).split() == DECIMAL.sub("#", shown).split()
        # Another machine's arithmetic may send the sampler along another path.
        numbers = [list(map(float, DECIMAL.findall(text))) for text in (printed, shown)]
        assert numbers[0] == pytest.approx(numbers[1], abs=0.08)
    found = names["found"]
    assert list(found.index) == list(EFFECTS)
    assert ((found.lower < list(EFFECTS.values())) & (found.upper > list(EFFECTS.values()))).all()
    assert (tmp_path / "table1.csv").read_text().count("\n") == 9
    assert (tmp_path / "figure1.pdf").read_bytes().startswith(b"%PDF")

"""The plots, checked by what they draw: where the marks are, and that all text can be read."""

import io
import warnings
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import font_manager
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image

import lassoband
from lassoband import plots
from lassoband.core.rounding import rounded_alike
from lassoband.plots import fonts
from lassoband_schemas.results import Coefficient, IntervalsResult, MethodResult, Signal, Timing

LONG = "ENSG00000{} solute carrier family 25, mitochondrial adenine nucleotide translocator {}"


def made_up(names, labels=("first",)):
    """Coefficient j is j ± 1 in the first method, and only the last one is significant."""
    results = [
        MethodResult(
            method=label,
            label=label,
            coefficients=[
                Coefficient(
                    name=name,
                    estimate=j + shift,
                    lower=j + shift - 1,
                    upper=j + shift + 1,
                    p_adjusted=float(j < len(names) - 1),
                )
                for j, name in enumerate(names)
            ],
        )
        for shift, label in enumerate(labels)
    ]
    fields = {"n": 50, "p": len(names), "response": "y", "level": 0.95, "seed": 0, "version": ""}
    return IntervalsResult(**fields, results=results, timing=Timing(wall_seconds=0))


def texts(figure):
    svg = ElementTree.fromstring(plots.render(figure, "svg"))
    return [element.text for element in svg.iter("{http://www.w3.org/2000/svg}text")]


def assert_legible(figure):
    renderer = FigureCanvasAgg(figure).get_renderer()
    boxes = [(text.get_text(), text.get_window_extent(renderer)) for text in figure.texts]
    for text, box in boxes:
        assert 0 <= box.x0 <= box.x1 <= figure.bbox.x1 + 1, text
        assert 0 <= box.y0 <= box.y1 <= figure.bbox.y1, text
    for (first, one), (second, other) in combinations(boxes, 2):
        assert not one.padded(-1).overlaps(other.padded(-1)), (first, second)


@pytest.fixture(scope="module")
def study():
    spec = {"design": {"n": 30, "p": 20, "rho": [0, 0.5]}, "beta": [2, -1], "replicates": 8}
    return lassoband.simulate(spec | {"methods": ["desparsified", "oracle"]}, workers=1).result


def test_forest_draws_the_leading_intervals_where_they_are():
    figure = plots.figure(made_up([f"g{j}" for j in range(4088)], ["first", "second"]), top=3)
    assert [text for text in texts(figure) if text[0] == "g"] == ["g4087", "g4086", "g4085"]
    for shift, bars in enumerate(figure.axes[0].collections):
        ends = np.array(bars.get_segments())[:, :, 0]
        assert (ends - shift).tolist() == [[4086, 4088], [4085, 4087], [4084, 4086]]


def test_only_what_survives_the_correction_is_filled():
    points = [
        line for line in plots.figure(made_up("abc")).axes[0].lines if line.get_ls() == "None"
    ]
    filled = {x: line.get_mfc() != "white" for line in points for x in line.get_xdata()}
    assert filled == {0: False, 1: False, 2: True}


@pytest.mark.parametrize("width", [280, 760])
@pytest.mark.parametrize("labels", [["one"], [f"desparsified(penalty={k})" for k in range(5)]])
def test_long_names_neither_overlap_nor_leave_the_sheet(width, labels):
    names = [LONG.format(j, j) for j in range(8)]
    figure = plots.figure(made_up(names, labels), width=width)
    assert_legible(figure)
    assert len({text for text in texts(figure) if text.startswith("ENSG")}) == len(names)


@pytest.mark.filterwarnings("ignore:Glyph")
def test_names_stay_text():
    names = ["<b>x</b>", "=1+1", "$\\frac$", "a & b", "基因"]
    figure = plots.figure(made_up([*names, "bell\x07\x00"]))
    assert set(names) <= set(texts(figure))


@pytest.mark.parametrize(("format", "mark"), [("svg", b"<svg"), ("png", b"PNG"), ("pdf", b"%PDF")])
def test_a_result_always_gives_the_same_file(format, mark):
    first, second = (plots.render(plots.figure(made_up("ab")), format) for _ in range(2))
    assert first == second
    assert mark in first[:300]


@pytest.mark.parametrize("width", [280, 760])
@pytest.mark.parametrize("kind", ["coverage", "power"])
def test_study_plots_name_each_cell_and_method(study, kind, width):
    figure = plots.figure(study, kind, width=width)
    assert_legible(figure)
    assert {"desparsified", "oracle", *(cell.label for cell in study.cells)} <= set(texts(figure))


def test_coverage_bars_are_two_standard_errors(study):
    bars = np.array(plots.figure(study).axes[0].collections[0].get_segments())[:, :, 0]
    scores = [cell.results[0].nonzero for cell in study.cells]
    expected = [score.coverage + np.array([-2, 2]) * score.coverage_se for score in scores]
    np.testing.assert_allclose(bars, np.clip(expected, 0, 1))


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"kind": "power"}, "forest or traces"),
        ({"kind": "traces"}, "bayesian_lasso"),
        ({"top": 0}, "top"),
        ({"top": None}, "top"),
        ({"width": 1e9}, "width"),
    ],
)
def test_a_plot_that_cannot_be_drawn_says_why(arguments, named):
    with pytest.raises(lassoband.InputError, match=named):
        plots.figure(made_up("ab"), **arguments)


@given(st.floats(-1e6, 1e6), st.floats(1e-3, 1e3), st.integers(-30, 30))
def test_rounding_resolves_the_interval(middle, half, exponent):
    values = np.array([middle, middle - half, middle + half]) * 10.0**exponent
    read = np.array(list(map(float, rounded_alike(*values))))
    assert np.abs(read - values).max() <= 0.04 * (values[2] - values[1])


def test_marks_without_an_adjusted_p_are_not_filled():
    result = made_up("abc")
    for entry in result.results[0].coefficients:
        entry.p_adjusted = None
    marks = [line for line in plots.figure(result).axes[0].lines if line.get_ls() == "None"]
    assert {line.get_mfc() for line in marks if len(line.get_xdata())} == {"white"}


def test_a_png_has_300_dpi():
    image = Image.open(io.BytesIO(plots.render(plots.figure(made_up("ab"), width=960), "png")))
    assert (image.width, round(image.info["dpi"][0])) == (3000, 300)


def write_font(path, letters):
    """A font that draws each of these letters as a triangle."""
    pen, names = TTGlyphPen(None), [".notdef", "shape"]
    pen.moveTo((0, 0)), pen.lineTo((400, 800)), pen.lineTo((800, 0)), pen.closePath()
    builder = FontBuilder(1000)
    builder.setupGlyphOrder(names)
    builder.setupCharacterMap(dict.fromkeys(map(ord, letters), "shape"))
    builder.setupGlyf(dict.fromkeys(names, pen.glyph()))
    builder.setupHorizontalMetrics(dict.fromkeys(names, (1000, 0)))
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": path.stem, "styleName": "Regular", "psName": path.stem})
    builder.setupOS2(), builder.setupPost(), builder.save(path)
    return str(path)


@pytest.fixture
def install_fonts(tmp_path, monkeypatch):
    """Gives the machine just these fonts, each as its letters, whatever it really has."""

    def install(*held):
        paths = [
            write_font(tmp_path / f"{tmp_path.name}{at}.ttf", own) for at, own in enumerate(held)
        ]
        monkeypatch.setattr(font_manager, "findSystemFonts", lambda: paths)
        monkeypatch.setattr(
            font_manager.fontManager, "ttflist", [*font_manager.fontManager.ttflist]
        )
        fonts._font_of_each_letter.cache_clear()

    yield install
    fonts._font_of_each_letter.cache_clear()


@pytest.mark.parametrize("format", ["png", "pdf"])
def test_each_letter_is_drawn_by_a_font_that_has_it(format, install_fonts, caplog):
    install_fonts("汉漢あ한基", "因", "유전자")
    result = made_up(["基因あ", "유전자"]).model_copy(update={"response": "유因"})
    with warnings.catch_warnings():
        warnings.simplefilter("error")  # matplotlib warns of each letter that it cannot draw
        plots.render(plots.figure(result), format)
    assert [record.message for record in caplog.records if record.levelname == "WARNING"] == []


def test_a_font_without_korean_still_draws_chinese(install_fonts):
    install_fonts("基因")
    with pytest.warns(UserWarning, match="missing from font") as caught:
        assert plots.render(plots.figure(made_up(["基因", "유전자"])), "png")
    assert all("HANGUL" in str(warning.message) for warning in caught)


def test_a_study_with_data_in_one_cell_names_that_cell(study):
    partial = study.model_copy(update={"cells": study.cells[1:], "complete": False})
    assert "ρ=0.5" in " ".join(texts(plots.figure(partial)))


@pytest.mark.parametrize("scale", [1e-4, 0.1, 1, 30, 1e4])
def test_ratios_stand_on_a_log_axis_at_any_scale(scale):
    result = made_up("abc").model_copy(update={"model": "logistic"})
    for own in result.results[0].coefficients:
        own.estimate, own.lower, own.upper = scale * np.array([own.estimate, own.lower, own.upper])
    figure = plots.figure(result)
    (axes,) = figure.axes
    assert 1 + (scale < 1e4) <= len(axes.get_xticks()) <= 14
    assert "Odds ratio (log scale)" in texts(figure)
    formatter = axes.xaxis.get_major_formatter()
    for at, tick in enumerate(axes.get_xticks()):
        assert np.log(float(formatter(tick, at).replace("−", "-"))) == pytest.approx(tick, abs=1e-6)


@pytest.mark.parametrize("width", [280, 760])
def test_the_plot_along_the_columns_colours_each_signal_s_members(width):
    result = made_up(["$\\frac$", "b", "c", "d"], ["sets", "tests"])
    sets, tests = result.results
    for at, share in enumerate([0.0, 0.6, 0.4, 0.1]):
        sets.coefficients[at].inclusion_probability = share
        tests.coefficients[at].p_value = 10.0**-at
    sets.signals = [
        Signal(name="b", lead="b", columns=["b", "c"], probability=1, least_correlation=1)
    ]
    figure = plots.figure(result, "columns", width=width)
    assert_legible(figure)
    assert "b (set of 2)" in texts(figure)
    assert figure.axes[0].lines[1].get_xydata().tolist() == [[1, 0.6], [2, 0.4]]
    np.testing.assert_allclose(figure.axes[1].lines[0].get_ydata(), range(4))

"""A figure laid out from the top down in CSS pixels, so text keeps its size at any width."""

import io
import threading
import warnings
from collections.abc import Iterator, Sequence
from math import sqrt
from typing import Any, cast

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Affine2D, ScaledTranslation

from lassoband.plots.fonts import families
from lassoband_schemas.errors import InputError

INK, MUTED, RULE, BAND = "#1c2530", "#5a6675", "#d9dee5", "#f4f6f8"
BODY, SMALL, TITLE = 12, 10.5, 14
MARGIN = 10

# Okabe and Ito's colour-blind-safe palette. Markers differ too, for print in grey.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_MARKERS = "osD^vPX*"
_PIXELS_PER_INCH = 96
_POINTS_PER_PIXEL = 0.75
_LONGEST_TEXT = 400
_MOST_SERIES = 256
_DPI = 300
_MOST_DOTS = 1.2e8  # a picture this large takes 480 MB to draw, so a larger one gets fewer dpi

# Text stays text in SVG and PDF, and the same figure gives the same bytes. matplotlib takes
# these only as global settings, hence the lock.
_SAVING: Any = {"svg.fonttype": "none", "svg.hashsalt": "lassoband", "pdf.fonttype": 42}
_METADATA: dict[str, Any] = {"svg": {"Date": None}, "png": {}, "pdf": {"CreationDate": None}}
_SAVING_LOCK = threading.Lock()

# The font's gaps do not reach SVG, and the warning would put users' names in the service's log.
warnings.filterwarnings("ignore", r"Glyph \d+ .* missing from", module=__name__)


def render(figure: Figure, format: str) -> bytes:
    """The figure as `svg`, `png` (at 300 dpi) or `pdf`."""
    if format not in _METADATA:
        raise InputError(f"format: a plot is svg, png or pdf, not {format!r}.")
    file = io.BytesIO()
    dpi = min(_DPI, int(sqrt(_MOST_DOTS / figure.get_size_inches().prod())))
    with _SAVING_LOCK, matplotlib.rc_context(_SAVING):
        figure.savefig(file, format=format, dpi=dpi, metadata=_METADATA[format])
    return file.getvalue()


class Plot(Figure):
    """A figure that a notebook shows without pyplot."""

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return render(self, "png"), {"width": round(self.get_figwidth() * _PIXELS_PER_INCH)}


def style(index: int) -> dict[str, Any]:
    """The colour and marker of a series."""
    return {"color": _COLOURS[index % len(_COLOURS)], "marker": _MARKERS[index % len(_MARKERS)]}


def points(pixels: float) -> float:
    return pixels * _POINTS_PER_PIXEL


def measure(text: str, size: float = BODY, weight: str = "normal") -> float:
    """The width of a line of text."""
    font = FontProperties(family=families(text), size=size, weight=weight)
    return text_to_path.get_text_width_height_descent(printable(text), font, ismath=False)[0]


def shorten(text: str, room: float, size: float = BODY, weight: str = "normal") -> str:
    """Cut from the middle, since long names tend to differ at their ends."""
    shown, kept = text, min(len(text), _LONGEST_TEXT)
    while (width := measure(shown, size, weight)) > room and kept > 2:
        kept = max(2, min(kept - 1, int(kept * room / width)))
        shown = f"{text[: kept - kept // 2]}…{text[-(kept // 2) :]}"
    return shown


def wrap(text: str, room: float, size: float, weight: str = "normal") -> list[str]:
    lines: list[str] = []
    for word in text[:_LONGEST_TEXT].split():
        if lines and measure(f"{lines[-1]} {word}", size, weight) <= room:
            lines[-1] += f" {word}"
        else:
            lines.append(shorten(word, room, size, weight))
    return lines


def as_text(text: str) -> dict[str, Any]:
    """Settings under which a user's text has its letters, and is never read as mathematics."""
    return {"family": families(text), "parse_math": False, "usetex": False}


def printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text[:_LONGEST_TEXT])


class Sheet:
    """Things are added at `y`, which moves down. `finish` gives the figure its height."""

    def __init__(self, width: float) -> None:
        self.width = width
        self.room = width - 2 * MARGIN
        self.y: float = MARGIN
        self._figure = Plot(dpi=_PIXELS_PER_INCH, facecolor="white")
        self._figure.set_layout_engine("none")  # whatever the user's matplotlibrc says
        self._boxes: dict[Axes, tuple[float, float, float, float]] = {}
        self._pixels = (
            Affine2D().scale(1 / _PIXELS_PER_INCH, -1 / _PIXELS_PER_INCH)
            + self._figure.dpi_scale_trans
            + ScaledTranslation(0, 1, cast(Affine2D, self._figure.transFigure))
        )

    def text(self, x: float, y: float, text: str, size: float = BODY, **look: Any) -> None:
        """One line, centred on `y`."""
        self._figure.text(
            x,
            y + 0.36 * size,
            printable(text),
            transform=self._pixels,
            fontsize=points(size),
            **as_text(text),
            **{"color": INK, **look},
        )

    def paragraph(self, text: str, size: float, color: str, weight: str = "normal") -> None:
        for line in wrap(text, self.room, size, weight):
            self.text(MARGIN, self.y + 0.7 * size, line, size, color=color, weight=weight)
            self.y += 1.4 * size

    def heading(self, title: str, detail: str) -> None:
        self.paragraph(title, TITLE, INK, "bold")
        self.paragraph(detail, SMALL + 0.5, MUTED)
        self.y += 8

    def legend(self, entries: dict[str, dict[str, Any]]) -> None:
        """A label for each series' style, flowing over as many lines as it takes."""
        if len(entries) > _MOST_SERIES:
            raise InputError(f"A plot shows at most {_MOST_SERIES} methods or chains.")
        x, indent, line = float(MARGIN), 16, 18
        for label, look in entries.items():
            shown = shorten(label, self.room - indent, SMALL + 0.5)
            width = indent + measure(shown, SMALL + 0.5)
            if x > MARGIN and x + width > self.width - MARGIN:
                x, self.y = MARGIN, self.y + line
            middle = self.y + line / 2
            self._figure.add_artist(Line2D([x + 5], [middle], ms=5, transform=self._pixels, **look))
            self.text(x + indent, middle, shown, SMALL + 0.5)
            x += width + 18
        self.y += line + 8

    def band(self, top: float, height: float) -> None:
        """Shade the full width behind a row."""
        corner = (MARGIN / 2, top)
        shade = Rectangle(corner, self.width - MARGIN, height, color=BAND, lw=0, zorder=-1)
        shade.set_transform(self._pixels)
        self._figure.add_artist(shade)

    def axes(self, left: float, top: float, width: float, height: float) -> Axes:
        axes = self._figure.add_axes((0, 0, 1, 1), facecolor="none")
        self._boxes[axes] = (left, top, width, height)
        axes.spines[["top", "right", "left"]].set_visible(False)
        axes.spines["bottom"].set_color(MUTED)
        axes.tick_params(labelsize=points(SMALL), colors=MUTED, length=0, pad=4)
        for axis, count in ((axes.xaxis, width // 44), (axes.yaxis, height // 24)):
            axis.set_major_locator(MaxNLocator(min(max(int(count), 2), 8), steps=[1, 2, 5, 10]))
            axis.set_major_formatter(lambda value, _: number(value, 6))
        return axes

    def facets(self, titles: Sequence[str], least_width: float, height: float) -> Iterator[Axes]:
        """A grid of titled axes, with as many columns as fit."""
        gap, gutter, line = 18, 48, 1.35 * SMALL
        columns = max(1, min(len(titles), int((self.room + gap) // (least_width + gap))))
        width = (self.room + gap) / columns - gap
        for first in range(0, len(titles), columns):
            wrapped = [wrap(title, width, SMALL, "bold") for title in titles[first:][:columns]]
            top = self.y + line * max(map(len, wrapped)) + 8
            for column, lines in enumerate(wrapped):
                left = MARGIN + column * (width + gap)
                for at, text in enumerate(lines):
                    self.text(left, self.y + (at + 0.5) * line, text, SMALL, weight="bold")
                axes = self.axes(left + gutter, top, width - gutter - 8, height)
                axes.grid(color=RULE, linewidth=0.5)
                axes.set_axisbelow(True)
                yield axes
            self.y = top + height + (44 if axes.get_xlabel() else 30)

    def finish(self) -> Figure:
        total = self.y + MARGIN
        self._figure.set_size_inches(self.width / _PIXELS_PER_INCH, total / _PIXELS_PER_INCH)
        for axes, (left, top, width, height) in self._boxes.items():
            bottom = 1 - (top + height) / total
            axes.set_position((left / self.width, bottom, width / self.width, height / total))
        return self._figure


def number(value: float, digits: int = 3) -> str:
    return f"{value + 0.0:.{digits}g}".replace("-", "−")

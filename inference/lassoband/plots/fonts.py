"""Fonts for Chinese, Japanese and Korean names, which matplotlib's own font lacks."""

from contextlib import suppress
from dataclasses import replace
from functools import cache

import matplotlib
from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

_FIRST_CJK = "\u2e80"
_SAMPLES = "汉漢あ한"  # simplified and traditional Chinese, Japanese, and Korean


def families(text: str) -> list[str]:
    """The font families for `text`, in the order that they are tried for each letter."""
    usual = list(matplotlib.rcParams["font.family"])
    return usual + _cjk_families() if max(text, default="") >= _FIRST_CJK else usual


@cache
def _cjk_families() -> list[str]:
    """The machine is searched afresh, as matplotlib's list misses fonts installed since."""
    found, lacking = [], set(_SAMPLES)
    for path in sorted(font_manager.findSystemFonts(), key=lambda path: ("Bold" in path, path)):
        with suppress(OSError, RuntimeError):  # a file that FreeType cannot read or scale
            font = FT2Font(path)
            if drawn := {letter for letter in lacking if font.get_char_index(ord(letter))}:
                _register(font)
                found.append(font.family_name)
                lacking -= drawn
        if not lacking:
            break
    return found


def _register(font: FT2Font) -> None:
    """The font also stands in for its bold form, which many of these families lack."""
    entry = font_manager.ttfFontProperty(font)
    font_manager.fontManager.ttflist += [entry, replace(entry, weight="bold")]

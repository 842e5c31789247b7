"""Fonts for Chinese, Japanese and Korean names, which matplotlib's own font lacks."""

from contextlib import suppress
from dataclasses import replace
from functools import cache

import matplotlib
from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

_FIRST_CJK = 0x2E80


def families(text: str) -> list[str]:
    """The font families for `text`, in the order that they are tried for each letter."""
    paths = (_font_of_each_letter().get(code) for code in map(ord, text) if code >= _FIRST_CJK)
    further = map(_register, filter(None, paths))
    return list(dict.fromkeys([*matplotlib.rcParams["font.family"], *further]))


@cache
def _font_of_each_letter() -> dict[int, str]:
    """The machine is searched afresh, as matplotlib's list misses fonts installed since.

    Many fonts hold only part of a script, so no sample letter can speak for the others.
    """
    found: dict[int, str] = {}
    for path in sorted(font_manager.findSystemFonts(), key=lambda path: ("Bold" in path, path)):
        with suppress(OSError, RuntimeError):  # a file that FreeType cannot read or scale
            if (font := FT2Font(path)).scalable:
                found |= dict.fromkeys(font.get_charmap().keys() - found.keys(), path)
    return found


@cache
def _register(path: str) -> str:
    """The font's family. It also stands in for its bold form, which many of these lack."""
    entry = font_manager.ttfFontProperty(FT2Font(path))
    font_manager.fontManager.ttflist += [entry, replace(entry, weight="bold")]
    return entry.name

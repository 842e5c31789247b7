"""From the text of options to request fields, and from paths to their contents."""

import csv
import json
import re
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lassoband_schemas.datasets import ReadOptions
from lassoband_schemas.errors import InputError, name_some
from lassoband_schemas.roles import ROLES

if TYPE_CHECKING:
    from lassoband.tables import Table

_LISTS = ("keep", "skip", "text", "missing_marks", "real")  # of the read options
_BEFORE_OPTION = re.compile(r",\s*(?=\w+\s*=)")


def given(**fields: Any) -> dict[str, Any]:
    """The fields that the user set."""
    return {key: value for key, value in fields.items() if value not in (None, [], {})}


def names(texts: Sequence[str] | None) -> list[str]:
    """Names between commas, as in a line of CSV: double quotes keep a comma in a name."""
    lines = csv.reader((text.replace("\n", ",") for text in texts or []), skipinitialspace=True)
    return [name for line in lines for name in line if name]


def pairs(texts: list[str] | None, option: str, form: str, mark: str = "=") -> dict[str, str]:
    """Split each text at its first `=`, or at its last `:`, since names may hold colons."""
    parts = [text.partition(mark) if mark == "=" else text.rpartition(mark) for text in texts or []]
    if malformed := ["".join(part) for part in parts if not all(part)]:
        raise InputError(f"{option} takes {form}, not {name_some(malformed)}.")
    if repeated := [key for key, count in Counter(part[0] for part in parts).items() if count > 1]:
        raise InputError(f"{option} names {name_some(repeated)} twice.")
    return {key: value for key, _, value in parts}


def methods(texts: list[str] | None) -> list[dict[str, Any]]:
    """`name:key=value,…`. A value is JSON if it reads as that, and otherwise a word."""
    parsed = []
    for text in texts or []:
        name, _, rest = text.partition(":")
        options = settings(rest, "--method", "NAME:KEY=VALUE")
        parsed.append({"name": name} | {key: _value(value) for key, value in options.items()})
    return parsed


def settings(text: str | None, option: str, form: str) -> dict[str, str]:
    """`key=value,…`, where a value may hold commas."""
    found = pairs(_BEFORE_OPTION.split(text) if text else [], option, form)
    return {key.strip(): value for key, value in found.items()}


def groups(texts: list[str] | None) -> dict[str, list[str]]:
    found = pairs(texts, "--group", "NAME=A,B,…")
    return {name: names([members]) for name, members in found.items()}


def interactions(texts: list[str] | None) -> list[list[str]]:
    found = [text.split(":") for text in names(texts)]
    if malformed := [":".join(pair) for pair in found if len(pair) != 2 or not all(pair)]:
        raise InputError(
            f"--interactions takes A:B, not {name_some(malformed)}. For a colon in a name, write *."
        )
    return found


def contrasts(texts: list[str] | None) -> dict[str, dict[str, str]]:
    form = "NAME=COLUMN:WEIGHT,…"
    found = pairs(texts, "--contrast", form)
    return {name: pairs(names([terms]), "--contrast", form, ":") for name, terms in found.items()}


def analysis_fields(options: dict[str, Any]) -> dict[str, Any]:
    """The request fields that the commands share, from the values of their options."""
    lists = {name: names(options[name]) for name, role in ROLES.items() if role.most != 1}
    parsed = {
        "reference": pairs(options["reference"], "--reference", "COLUMN=LEVEL"),
        "interactions": interactions(options["interactions"]),
    }
    return given(**options | lists | parsed)


def reading(options: dict[str, Any]) -> ReadOptions:
    """How to read the file, from the values of the options that say so."""
    fields = {
        name: names(value) if isinstance(value, list | tuple) else value
        for name, value in options.items()
        if value is not False
    }
    return ReadOptions.parse(given(**fields))


def json_object(source: str, option: str) -> dict[str, Any]:
    """JSON given in place, or in the file that `source` names."""
    text = source if source.lstrip().startswith("{") else content(Path(source))
    try:
        fields = json.loads(text)
    except ValueError as error:
        raise InputError(f"{option} is not valid JSON: {error}.") from None
    if not isinstance(fields, dict):
        raise InputError(f"{option} must be a JSON object, in braces.")
    return fields


def content(path: Path) -> bytes:
    """The bytes of a file, or of standard input for `-`."""
    from lassoband.tables.files import read_file

    return sys.stdin.buffer.read() if str(path) == "-" else read_file(path)


def table(path: Path, options: ReadOptions) -> "Table":
    """The table in a file, or in standard input for `-`. A bed file stays on disk."""
    from lassoband.tables import parse_table
    from lassoband.tables.files.genotypes import read_genotypes
    from lassoband.tables.genotypes import from_genotypes

    genotypes = read_genotypes(path, options)
    return from_genotypes(genotypes) if genotypes else parse_table(content(path), options)


def reading_fields(text: str | None, option: str) -> dict[str, Any]:
    """Reading options that are given as `key=value,…`."""
    fields: dict[str, Any] = settings(text, option, "KEY=VALUE,…")
    return fields | {key: names([fields[key]]) for key in _LISTS if key in fields}


def second_table(path: Path, option: str, text: str | None, main: ReadOptions) -> "Table":
    """The file of `option`, read as `text` says. Marks for all columns hold in every file."""
    from lassoband.tables import parse_table

    fields = reading_fields(text, f"{option}-options")
    fields["missing_marks"] = main.common_marks + fields.get("missing_marks", [])
    file = content(path)
    try:
        return parse_table(file, ReadOptions.parse(fields))
    except InputError as error:
        raise type(error)(f"{option} (read with {option}-options): {error}") from None


def check_output(path: Path | None, option: str, *suffixes: str) -> None:
    """Refuse a file that could not be written, before any time is spent on its contents."""
    if path is None:
        return
    if suffixes and path.suffix.lower() not in suffixes:
        raise InputError(f"{option}: the name must end in one of {', '.join(suffixes)}.")
    if not path.parent.is_dir() or path.is_dir():
        raise InputError(f"{option}: {path} is not a file name in an existing folder.")


def _value(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text.strip()

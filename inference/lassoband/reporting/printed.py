"""A fit's short tables for people, in a terminal, a console or a notebook."""

from collections.abc import Sequence
from html import escape
from typing import Any

from lassoband.core.rounding import rounded_bounds, rounded_p
from lassoband.families.naming import ratio_name
from lassoband.reporting.findings import separate_tests
from lassoband.reporting.paragraph import WITH_INTERVAL
from lassoband_schemas.results import IntervalsResult, MethodResult

Row = dict[str, str | None]  # the text under each head

TEXT_HEADS = {"predictor", "signal", "status", "verdict"}  # like the first, they align left


def tables_of(
    result: IntervalsResult, own: MethodResult, names: Sequence[str], with_errors: bool = False
) -> list[list[Row]]:
    """These coefficients, and then any groups, contrasts and means."""
    by_name = {entry.name: entry for entry in own.coefficients}
    shown = [by_name[name] for name in names]
    if own.signals or result.treatments:  # the marginal tests matter where these give no answer
        shown = [entry.model_copy(update={"marginal_p_adjusted": None}) for entry in shown]
    parts: dict[str, Sequence[Any]] = {
        "coefficient": [*shown, *filter(None, [own.intercept])],
        "group": separate_tests(result, own),
        "contrast": own.contrasts,
        "mean at": own.means,
    }
    ratio = ratio_name(result)
    return [
        [as_row(kind, vars(one), ratio if kind != "mean at" else None, with_errors) for one in part]
        for kind, part in parts.items()
        if part
    ]


def as_row(kind: str, entry: dict[str, Any], ratio: str | None, with_errors: bool = False) -> Row:
    """What was not selected has no interval to show. With `ratio`, that is shown by its name."""
    is_ok = entry["status"] == "ok"
    given = entry if entry["status"] in WITH_INTERVAL else {}
    estimate, lower, upper = (
        [None] * 3
        if given.get("estimate") is None
        else rounded_bounds(given["estimate"], given["lower"], given["upper"], bool(ratio))
    )
    p_value, p_adjusted = (
        None if (p := given.get(field)) is None else rounded_p(p)
        for field in ("p_value", "p_adjusted")
    )
    alone = entry.get("marginal_p_adjusted")
    return {
        kind: entry["name"],
        ratio or "estimate": estimate,
        "std err": figure(given.get("std_error")) if with_errors else None,
        "lower": lower,
        "upper": upper,
        "columns": figure(given.get("size")),
        "statistic": figure(given.get("statistic")),
        "p": p_value,
        "adjusted p": p_adjusted,
        "adjusted p, alone": None if alone is None else rounded_p(alone),
        "inclusion": None if (own := entry.get("inclusion_probability")) is None else f"{own:.3f}",
        "signal": entry.get("signal"),
        "status": None if is_ok else entry["status"].replace("_", " "),
    }


def figure(value: float | None) -> str | None:
    """A count in full, and any other number to three digits."""
    if isinstance(value, float):
        return f"{value:#.3g}".removesuffix(".") if value else "0"
    return None if value is None else str(value)


def filled_heads(rows: list[Row]) -> dict[str, bool]:
    """The heads that have anything under them, and whether each is of text."""
    heads = [head for head in rows[0] if any(row[head] is not None for row in rows)]
    return {head: at == 0 or head in TEXT_HEADS for at, head in enumerate(heads)}


def as_lines(rows: list[Row]) -> list[str]:
    """The heads, and then a line for each row."""
    columns = []
    for head, is_text in filled_heads(rows).items():
        cells = [head, *(row[head] or "" for row in rows)]
        width, pad = max(map(len, cells)), str.ljust if is_text else str.rjust
        columns.append([pad(cell, width) for cell in cells])
    return ["  ".join(cells).rstrip() for cells in zip(*columns, strict=True)]


def as_html(rows: list[Row]) -> str:
    sides = {head: "left" if is_text else "right" for head, is_text in filled_heads(rows).items()}

    def line(tag: str, row: Row) -> str:
        cells = (
            f'<{tag} style="text-align: {side}">{escape(row[head] or "")}</{tag}>'
            for head, side in sides.items()
        )
        return f"<tr>{''.join(cells)}</tr>"

    body = "".join(line("td", row) for row in rows)
    return f"<table><thead>{line('th', {h: h for h in sides})}</thead><tbody>{body}</tbody></table>"


def as_paragraphs(lines: Sequence[str]) -> str:
    return "".join(f"<p>{escape(line)}</p>" for line in lines)

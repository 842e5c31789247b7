"""Results as short tables for people."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

from rich import box
from rich.console import Console
from rich.table import Table

from lassoband.core.rounding import rounded_alike, rounded_p, rounded_ratios
from lassoband.families import FAMILIES
from lassoband.families.naming import headline_of
from lassoband.reporting.findings import separate_tests
from lassoband.reporting.paragraph import describe_fit
from lassoband.reporting.results import Comparison, Fit
from lassoband_service.cli.terminal import printable

if TYPE_CHECKING:
    from lassoband.scans.result import Scan
    from lassoband_schemas.simulations import SimulationResult

_BOUNDS = ("estimate", "lower", "upper")
_HEADS = {
    **{field: field for field in _BOUNDS},
    "size": "columns",
    "statistic": "statistic",
    "p_value": "p",
    "p_adjusted": "adjusted p",
    "inclusion_probability": "inclusion",
}
_PIPE_WIDTH = 10_000  # a row that goes to a file is never folded

Row = dict[str, Any]


def print_intervals(comparison: Comparison, top: int) -> None:
    console, result = _console(), comparison.result
    console.print(
        printable(f"{headline_of(result)}: n = {result.n:,}, p = {result.p:,}"), style="bold"
    )
    for fit in comparison.fits.values():
        _print_fit(console, fit, top)


def _print_fit(console: Console, fit: Fit, top: int) -> None:
    own = fit.result.results[fit.index]
    by_name = {entry.name: entry for entry in own.coefficients}
    leading = [by_name[name] for name in fit.leading(top).index]
    shown = f", the leading {top} of {len(by_name):,}" * (top < len(by_name))
    console.print(f"\n{fit.method} ({fit.timing['wall_seconds']:.2f} s){shown}", style="bold")
    for line in fit.found:
        console.print(printable(line))
    parts: dict[str, Sequence[Any]] = {
        "coefficient": [*leading, *filter(None, [own.intercept])],
        "group": separate_tests(fit.result, own),
        "contrast": own.contrasts,
        "mean at": own.means,
    }
    leads = {name: signal.lead for signal in own.signals or [] for name in signal.columns}
    for at, (kind, entries) in enumerate(parts.items()):
        if entries:
            console.line(at > 0)
            ratio = FAMILIES[fit.result.model].ratio_name if kind != "mean at" else None
            rows = [_row(kind, vars(entry), ratio) for entry in entries]
            for row in rows:
                if row["status"] and (lead := leads.get(row.get("coefficient", ""))):
                    row["status"] += f", in the signal of {lead}"
            _print_table(console, rows)
    console.print(f"\n{printable(describe_fit(fit.result, own))}")


def _row(kind: str, entry: Row, ratio: str | None) -> Row:
    """What was not selected has no interval to show. With `ratio`, that is shown by its name."""
    is_ok = entry["status"] == "ok"
    numbers = {head: entry.get(field) if is_ok else None for field, head in _HEADS.items()}
    numbers["inclusion"] = entry.get("inclusion_probability")
    for head in ("p", "adjusted p"):
        numbers[head] = None if (p_value := numbers[head]) is None else rounded_p(p_value)
    if None not in (bounds := [numbers[head] for head in _BOUNDS]):
        rounded = rounded_ratios if ratio else rounded_alike
        numbers |= dict(zip(_BOUNDS, rounded(*cast(list[float], bounds)), strict=True))
    status = None if is_ok else entry["status"].replace("_", " ")
    if ratio:
        numbers = {ratio: numbers.pop("estimate"), **numbers}
    return {kind: entry["name"], **numbers, "status": status}


def print_scan(scan: "Scan", top: int) -> None:
    console = _console()
    console.print(scan.headline, style="bold")
    leading = scan.first_pairs(top)
    pairs = leading.astype(object).where(leading.notna(), None).to_dict("records")
    models = {own.name: own.model or "linear" for own in scan.result.responses}
    by_scale: dict[str | None, list[Row]] = {}
    for pair in pairs:
        ratio = FAMILIES[models[pair["response"]]].ratio_name
        row = {"response": pair["response"], **_row("predictor", pair, ratio)}
        by_scale.setdefault(ratio, []).append(row)
    for rows in by_scale.values():
        console.line()
        _print_table(console, rows)
    console.print(f"\n{printable(scan.settings)}")


def print_study(result: "SimulationResult") -> None:
    from lassoband.simulation.study import headline  # a fit need not load the studies

    console = _console()
    for line in headline(result):
        console.print(printable(line))
    for cell in result.cells:
        console.print(f"\n{printable(cell.label)}", style="bold")
        rows = [
            {
                "method": own.label,
                "verdict": own.verdict,
                "coverage": _share(own.nonzero and own.nonzero.coverage),
                "±": _share(own.nonzero and own.nonzero.coverage_se),
                "worst": _share(own.worst_coverage),
                "width": own.nonzero and own.nonzero.mean_width,
                "zeros covered": _share(own.zero and own.zero.coverage),
                "power": _share(own.power),
                "type I": _share(own.type_i_error),
                "failed": own.failed or None,
            }
            for own in cell.results
        ]
        _print_table(console, rows)
        for advice in filter(None, (own.advice for own in cell.results)):
            console.print(printable(advice))


def _share(value: Any) -> str | None:
    return None if value is None else f"{value:.3f}"


def _console() -> Console:
    width = None if sys.stdout.isatty() else _PIPE_WIDTH
    return Console(width=width, markup=False, emoji=False, highlight=False)


def _print_table(console: Console, rows: list[Row]) -> None:
    """Empty columns are left out. Only names fold, so no number is cut short."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    heads = [head for head in rows[0] if any(row[head] is not None for row in rows)]
    for at, head in enumerate(heads):
        is_text = at == 0 or head in ("predictor", "status", "verdict")
        table.add_column(
            head, justify="left" if is_text else "right", overflow="fold", no_wrap=at > 0
        )
    for row in rows:
        table.add_row(*(_cell(row[head]) for head in heads))
    console.print(table)


def _cell(value: str | float | None) -> str:
    if isinstance(value, float):
        return f"{value:#.3g}".removesuffix(".") if value else "0"
    return "" if value is None else printable(str(value))

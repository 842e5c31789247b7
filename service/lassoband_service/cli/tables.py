"""Results as short tables for people."""

import sys
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.table import Table

from lassoband.families import FAMILIES
from lassoband.families.naming import headline_of
from lassoband.reporting.paragraph import describe_fit
from lassoband.reporting.printed import Row, as_row, figure, filled_heads, tables_of
from lassoband.reporting.results import Comparison, Fit
from lassoband_service.cli.terminal import printable

if TYPE_CHECKING:
    from lassoband.scans.result import Scan
    from lassoband_schemas.simulations import SimulationResult

_PIPE_WIDTH = 10_000  # a row that goes to a file is never folded


def print_intervals(comparison: Comparison, top: int) -> None:
    console, result = _console(), comparison.result
    console.print(
        printable(f"{headline_of(result)}: n = {result.n:,}, p = {result.p:,}"), style="bold"
    )
    for fit in comparison.fits.values():
        _print_fit(console, fit, top)


def _print_fit(console: Console, fit: Fit, top: int) -> None:
    own = fit.result.results[fit.index]
    count = len(own.coefficients) + own.n_unlisted
    shown = f", the leading {top} of {count:,}" * (top < count)
    console.print(f"\n{fit.method} ({fit.timing['wall_seconds']:.2f} s){shown}", style="bold")
    for line in (found := fit.found):
        console.print(printable(line))
    for at, rows in enumerate(tables_of(fit.result, own, fit.leading(top).index)):
        console.line(bool(at or found))
        _print_table(console, rows)
    console.print(f"\n{printable(describe_fit(fit.result, own))}")


def print_scan(scan: "Scan", top: int) -> None:
    console = _console()
    console.print(scan.headline, style="bold")
    leading = scan.first_pairs(top)
    pairs = leading.astype(object).where(leading.notna(), None).to_dict("records")
    models = {own.name: own.model or "linear" for own in scan.result.responses}
    by_scale: dict[str | None, list[Row]] = {}
    for pair in pairs:
        ratio = FAMILIES[models[pair["response"]]].ratio_name
        row = {"response": pair["response"], **as_row("predictor", pair, ratio)}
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
        rows: list[Row] = [
            {
                "method": own.label,
                "verdict": own.verdict,
                "coverage": _share(own.nonzero and own.nonzero.coverage),
                "±": _share(own.nonzero and own.nonzero.coverage_se),
                "worst": _share(own.worst_coverage),
                "width": figure(own.nonzero.mean_width if own.nonzero else None),
                "zeros covered": _share(own.zero and own.zero.coverage),
                "power": _share(own.power),
                "type I": _share(own.type_i_error),
                "failed": figure(own.failed or None),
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
    heads = filled_heads(rows)
    for at, (head, is_text) in enumerate(heads.items()):
        is_name = at == 0 or head == "signal"
        side: Any = "left" if is_text else "right"
        table.add_column(head, justify=side, overflow="fold", no_wrap=not is_name)
    for row in rows:
        table.add_row(*(printable(row[head] or "") for head in heads))
    console.print(table)

"""A study's coverage against the nominal level, and the width that it costs."""

from collections.abc import Sequence

from lassoband.plots.rows import MOST_MARKS, Bar, Mark, Panel, draw_rows
from lassoband.plots.sheet import Sheet, number, style
from lassoband_schemas.errors import InputError
from lassoband_schemas.simulations import Cell, Score, SimulationResult

_MOST_CELLS = 60

Scores = Sequence[Sequence[Score | None]]  # method → row


def coverage(sheet: Sheet, result: SimulationResult, top: int) -> None:
    """A row for each cell, or for each non-zero coefficient where the study has one cell."""
    methods = study_methods(result)
    most = MOST_MARKS // len(methods)
    if len(result.cells) == 1:
        labels, panels, shown = _by_coefficient(result.cells[0], min(top, most), result.level)
        shown = f"Cell: {result.cells[0].label}. {shown}"
    else:
        labels, panels, shown = _by_cell(result, methods, min(_MOST_CELLS, most))
    sheet.heading(
        f"Coverage and width of {result.level * 100:g}% intervals",
        f"{describe_study(result)} {shown}The dark line is the nominal level; "
        "bars are ± 2 Monte Carlo standard errors.",
    )
    sheet.legend({method: style(at) for at, method in enumerate(methods)})
    draw_rows(sheet, labels, panels)


def study_methods(result: SimulationResult) -> list[str]:
    labels = list(dict.fromkeys(own.label for cell in result.cells for own in cell.results))
    if not labels:
        raise InputError("This study has no finished replicate to plot.")
    return labels


def describe_study(result: SimulationResult) -> str:
    """The replicates, and the sizes that all cells share."""
    parts = [f"{'' if result.complete else 'Unfinished: up to '}{result.replicates:,} replicates"]
    for name in ("n", "p"):
        if len(sizes := {getattr(cell, name) for cell in result.cells}) == 1:
            parts.append(f"{name} = {sizes.pop():,}")
    return f"{', '.join(parts)}."


def _by_cell(
    result: SimulationResult, methods: list[str], most: int
) -> tuple[list[str], list[Panel], str]:
    cells = result.cells[:most]
    found = [{own.label: own for own in cell.results} for cell in cells]
    groups = {
        title: [[getattr(row.get(method), field, None) for row in found] for method in methods]
        for title, field in (("non-zero", "nonzero"), ("zero", "zero"))
    }
    groups = {title: scores for title, scores in groups.items() if any(map(any, scores))}
    panels = _coverage({f"Coverage, {title} β": own for title, own in groups.items()}, result.level)
    title, scores = next(iter(groups.items()))
    count = len(result.cells)
    shown = f"The first {len(cells)} of {count:,} cells. " * (len(cells) < count)
    return [cell.label for cell in cells], [*panels, _width(f"Width, {title} β", scores)], shown


def _by_coefficient(cell: Cell, most: int, level: float) -> tuple[list[str], list[Panel], str]:
    first = cell.results[0]
    planted = [at for at, entry in enumerate(first.coefficients) if entry.beta]
    rows = planted[:most]
    labels = [
        f"{first.coefficients[at].name} = {number(first.coefficients[at].beta)}" for at in rows
    ]
    scores: list[list[Score | None]] = [
        [own.coefficients[at] for at in rows] + [own.zero] * bool(first.zero)
        for own in cell.results
    ]
    if first.zero:
        labels.append(f"zeros (mean of {first.zero.count:,})")
    count = len(planted)
    shown = f"The first {len(rows)} of {count:,} non-zero coefficients. " * (len(rows) < count)
    return labels, [*_coverage({"Coverage": scores}, level), _width("Mean width", scores)], shown


def _coverage(groups: dict[str, Scores], level: float) -> list[Panel]:
    """A panel for each group, all on one scale."""

    def mark(score: Score | None) -> Mark:
        if score is None:
            return None
        value, error = score.coverage, 2 * (score.coverage_se or 0.0)
        return Bar(value, max(value - error, 0.0), min(value + error, 1.0))

    marks = {title: [list(map(mark, row)) for row in scores] for title, scores in groups.items()}
    bars = [bar for rows in marks.values() for row in rows for bar in row if isinstance(bar, Bar)]
    lowest = min([max(level - 0.15, 0.0), *(bar.lower for bar in bars)])
    return [Panel(title, rows, level, reach=(lowest, 1.0)) for title, rows in marks.items()]


def _width(title: str, scores: Scores) -> Panel:
    def mark(score: Score | None) -> Mark:
        width = None if score is None else score.mean_width
        return None if width is None else Bar(width, width, width)

    return Panel(title, [list(map(mark, row)) for row in scores], reference=0.0)

"""Results on standard output and in files."""

from pathlib import Path
from typing import TYPE_CHECKING

from lassoband_schemas.errors import InputError, LassobandError
from lassoband_schemas.options import METHODS_WITH_CHAINS
from lassoband_schemas.results import IntervalsResult
from lassoband_service.cli.terminal import printable, tell, write_data

if TYPE_CHECKING:
    from lassoband.reporting.results import Comparison
    from lassoband.simulation.study import Study
    from lassoband_schemas.simulations import SimulationResult

PLOT_SUFFIXES = (".svg", ".png", ".pdf")


def file_name(path: Path | None) -> str | None:
    """What a result calls the file that it came from. Standard input has no name."""
    return None if path is None or str(path) == "-" else printable(path.name)


def write_intervals(comparison: "Comparison", format: str, top: int) -> None:
    from lassoband.reporting.results import csv_parts, tidy

    if format == "table":
        from lassoband_service.cli.tables import print_intervals

        print_intervals(comparison, top)
    elif format == "csv":
        for part in csv_parts(tidy(comparison.result)):
            write_data(part)
    _finish(comparison.result, format)
    for fit in comparison.fits.values():
        if fit.warning:
            tell(f"Warning: {fit.warning}")


def write_study(study: "Study", format: str, summary: bool) -> None:
    from lassoband.reporting.results import to_csv

    if format == "table":
        from lassoband_service.cli.tables import print_study

        print_study(study.result)
    elif format == "csv":
        write_data(to_csv(study.summary if summary else study.table))
    _finish(study.result, format)


def _finish(result: "IntervalsResult | SimulationResult", format: str) -> None:
    """JSON holds the notes. Beside a table or CSV they go to stderr."""
    if format == "json":
        write_data(result.model_dump_json() + "\n")
    else:
        for note in result.notes:
            tell(f"Note: {note}")


def save_plot(
    result: "IntervalsResult | SimulationResult",
    path: Path | None,
    kind: str,
    top: int = 20,
    signal: str | None = None,
) -> None:
    if path is not None:
        from lassoband import plots

        path.write_bytes(
            plots.render(plots.figure(result, kind, top, signal=signal), path.suffix[1:].lower())
        )


def save_signals(comparison: "Comparison", path: Path | None) -> None:
    if path is not None:
        from lassoband.reporting.results import tidy_signals, to_csv

        path.write_bytes(to_csv(tidy_signals(comparison.result)).encode())


def save_paragraph(comparison: "Comparison", path: Path | None) -> None:
    if path is not None:
        path.write_text(comparison.methods_paragraph + "\n", "utf-8")


def save_draws(comparison: "Comparison", path: Path | None) -> None:
    """Those of the first method that has any."""
    if path is not None:
        from lassoband.reporting.results import to_csv

        found = [fit.draws for fit in comparison.fits.values() if fit.draws is not None]
        if not found:
            raise InputError(
                f"--draws: none of these methods has draws; {METHODS_WITH_CHAINS} does."
            )
        path.write_bytes(to_csv(found[0]).encode())


def raise_failures(comparison: "Comparison") -> None:
    """The other methods' results are out by now, but a script must see that one failed."""
    if comparison.errors:
        failures = (f"{label} failed: {detail}" for label, detail in comparison.errors.items())
        raise LassobandError(" ".join(failures))

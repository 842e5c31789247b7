"""`lassoband scan`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from lassoband_service.cli import options
from lassoband_service.cli.terminal import progress_bar, tell, write_data

if TYPE_CHECKING:
    from lassoband.scans.result import Scan

_ERRORS_TOLD = 10


@options.with_shared_options
def scan(
    *,
    file: Annotated[Path, Argument(help="A table of predictors; - for standard input.")],
    response_file: Annotated[
        Path | None, Argument(help="A table of responses, unless they are in the first.")
    ] = None,
    responses: Annotated[
        options.Names,
        Option(
            "--responses",
            "-r",
            metavar="A,B*,…",
            help="The columns to explain; by default all of RESPONSE_FILE.",
        ),
    ] = None,
    response_options: options.SecondReading = None,
    keep_below: Annotated[
        float | None, Option(help="Keep the pairs up to this p-value; 0.001 by default, 1 for all.")
    ] = None,
    method: Annotated[
        str | None,
        Option(
            "--method",
            "-m",
            metavar="NAME[:KEY=VALUE,…]",
            help="One method that tests each predictor, with any options.",
        ),
    ] = None,
    field_options: dict[str, Any],
    per_sd: options.PerSd = False,
    traits: options.Traits = None,
    traits_options: options.SecondReading = None,
    read_options: dict[str, Any],
    format: options.Format = "table",
    top: Annotated[int, Option(min=1, max=200, help="Pairs in the table.")] = 10,
    signals: Annotated[Path | None, Option(metavar="FILE", help="Save the signals as CSV.")] = None,
    url: options.Url = None,
) -> None:
    """Fit many responses against one table of predictors."""
    from lassoband_schemas.errors import InputError
    from lassoband_service.cli import output, parsing

    if traits_options and not traits:
        raise InputError("--traits-options applies only with --traits.")
    if response_options and not response_file:
        raise InputError("--response-options applies only with a second file.")
    if not (responses or response_file):
        raise InputError("Give a second file of responses, or name their columns in --responses.")
    parsing.check_output(signals, "--signals")
    fields = parsing.analysis_fields(field_options)
    fields |= parsing.given(
        methods=parsing.methods([method] if method else []), per_sd=per_sd or None
    )
    reading = parsing.reading(read_options)

    from lassoband.preparation.arguments import parse_fields
    from lassoband.reporting.results import to_csv
    from lassoband.scans.data import ScanData
    from lassoband.scans.result import tidy_signals
    from lassoband.tables import Table
    from lassoband_schemas.scans import ScanAnalysis

    def further(path: Path | None, option: str, text: str | None) -> Table | None:
        return parsing.second_table(path, option, text, reading) if path else None

    analysis = parse_fields(ScanAnalysis, fields | {"keep_below": keep_below})
    data = ScanData(
        parsing.table(file, reading),
        further(response_file, "--response", response_options),
        parsing.names(responses) or None,
        further(traits, "--traits", traits_options),
    )
    with options.calls(url) as calls, progress_bar("Scanning") as progress:
        found = calls.run_scan(data, analysis, progress)
    found.result.data_name = output.file_name(file)
    _write(found, format, top)
    if signals:
        signals.write_bytes(to_csv(tidy_signals(found.result)).encode())


def _write(found: "Scan", format: str, top: int) -> None:
    from lassoband.scans.pairs import batches_of, csv_file
    from lassoband.scans.result import page_of
    from lassoband_service.cli.tables import print_scan

    if format == "json":
        whole = page_of(found.pairs, 0, len(found.pairs))
        write_data(found.result.model_copy(update={"table": whole}).model_dump_json() + "\n")
        return
    if format == "csv":
        for piece in csv_file(batches_of(found.pairs)):
            write_data(piece.decode())
    else:
        print_scan(found, top)
    for note in found.notes:
        tell(f"Note: {note}")
    for name, cause in list(found.errors.items())[:_ERRORS_TOLD]:
        tell(f"Warning: {name} failed: {cause}")

"""`lassoband fit`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from lassoband_service.cli import options
from lassoband_service.cli.terminal import progress_bar, tell


@options.with_shared_options
def fit(
    *,
    file: Annotated[
        Path, Argument(help="A table, such as a CSV, bed or VCF file; - for standard input.")
    ],
    response: Annotated[str, Option("--response", "-r", help="The column to explain.")] = "y",
    method: options.Methods = None,
    field_options: dict[str, Any],
    traits: options.Traits = None,
    traits_options: options.SecondReading = None,
    group: Annotated[
        options.Names, Option(metavar="NAME=A,B,…", help="Test a set of columns. Repeatable.")
    ] = None,
    contrast: Annotated[
        options.Names,
        Option(metavar="NAME=A:1,B:-1", help="A weighted sum of coefficients. Repeatable."),
    ] = None,
    new_rows: Annotated[
        Path | None, Option(metavar="FILE", help="A table of rows at which to estimate the mean.")
    ] = None,
    new_rows_options: options.SecondReading = None,
    intercept: Annotated[bool, Option("--intercept", help="Report the intercept too.")] = False,
    simultaneous: Annotated[
        bool, Option("--simultaneous", help="Intervals that all cover at once.")
    ] = False,
    per_sd: options.PerSd = False,
    request: Annotated[
        str | None,
        Option(
            metavar="JSON", help="Request fields, in place or as a file. Options override them."
        ),
    ] = None,
    read_options: dict[str, Any],
    format: options.Format = "table",
    top: Annotated[int, Option(min=1, max=200, help="Coefficients in the table and plot.")] = 10,
    plot: options.Plot = None,
    plot_kind: Annotated[
        Literal["forest", "traces", "columns", "manhattan", "qq", "region"],
        Option(help="What to plot."),
    ] = "forest",
    plot_signal: Annotated[
        str | None, Option(metavar="COLUMN", help="The signal whose region is plotted.")
    ] = None,
    draws: Annotated[
        Path | None, Option(metavar="FILE", help="Save the posterior draws as CSV.")
    ] = None,
    signals: Annotated[Path | None, Option(metavar="FILE", help="Save the signals as CSV.")] = None,
    paragraph: Annotated[
        Path | None, Option(metavar="FILE", help="Save a paragraph for a paper's methods section.")
    ] = None,
    url: options.Url = None,
) -> None:
    """Intervals for the coefficients of a table's regression."""
    from lassoband_schemas.errors import InputError
    from lassoband_schemas.intervals import Analysis
    from lassoband_service.cli import output, parsing

    if traits_options and not traits:
        raise InputError("--traits-options applies only with --traits.")
    if new_rows_options and not new_rows:
        raise InputError("--new-rows-options applies only with --new-rows.")
    if plot_signal and plot_kind != "region":
        raise InputError("--plot-signal applies only with --plot-kind region.")
    parsing.check_output(plot, "--plot", *output.PLOT_SUFFIXES)
    parsing.check_output(draws, "--draws")
    parsing.check_output(signals, "--signals")
    parsing.check_output(paragraph, "--paragraph")
    fields = parsing.json_object(request, "--request") if request else {}
    fields |= parsing.analysis_fields(field_options)
    fields |= parsing.given(
        methods=parsing.methods(method),
        groups=parsing.groups(group),
        contrasts=parsing.contrasts(contrast),
        intercept=intercept or None,
        per_sd=per_sd or None,
        simultaneous=simultaneous or None,
    )
    reading = parsing.reading(read_options)

    from lassoband.pipeline import analyse
    from lassoband.preparation.arguments import parse_fields
    from lassoband.preparation.encode import encode

    if new_rows:
        rows = parsing.second_table(new_rows, "--new-rows", new_rows_options, reading)
        fields["new_rows"] = rows.to_frame()
        for note in rows.notes:
            tell(f"Note: New rows: {note}")
    analysis = parse_fields(Analysis, fields)
    table = parsing.table(file, reading)
    joined = parsing.second_table(traits, "--traits", traits_options, reading) if traits else None
    with progress_bar("Fitting") as progress:
        if url is None:
            problem = encode(table, response, analysis, joined)
            del table  # with categories or dropped rows, the problem has a copy of its numbers
            comparison = analyse(problem, analysis, progress)
        else:
            from lassoband.client import Client

            with Client(url) as client:
                comparison = client.run_fits(
                    table, response, analysis, joined, progress, draws=draws is not None
                )
    comparison.result.data_name = output.file_name(file)
    output.write_intervals(comparison, format, top)
    output.save_signals(comparison, signals)
    output.save_paragraph(comparison, paragraph)
    output.save_draws(comparison, draws)
    output.save_plot(comparison.result, plot, plot_kind, top, plot_signal)
    output.raise_failures(comparison)

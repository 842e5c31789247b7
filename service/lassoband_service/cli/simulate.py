"""`lassoband simulate`."""

from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from typer import Argument, Option

from lassoband_service.cli import options
from lassoband_service.cli.terminal import progress_bar


@options.with_shared_options
def simulate(
    *,
    spec: Annotated[
        str | None,
        Argument(
            help="The study: a JSON file, - for standard input, JSON in place, or a preset "
            "(coverage_grid, power_grid). Options override it."
        ),
    ] = None,
    method: options.Methods = None,
    replicates: Annotated[int | None, Option(help="For each cell; 500 by default.")] = None,
    field_options: dict[str, Any],
    data: Annotated[
        Path | None, Option(metavar="FILE", help="Take this table's predictors as the design.")
    ] = None,
    response: Annotated[
        str | None, Option("--response", "-r", help="The table's response; y by default.")
    ] = None,
    traits: options.Traits = None,
    traits_options: options.SecondReading = None,
    read_options: dict[str, Any],
    format: options.Format = "table",
    summary: Annotated[
        bool, Option("--summary", help="In CSV, a row for each cell and method, with its verdict.")
    ] = False,
    plot: options.Plot = None,
    plot_kind: Annotated[Literal["coverage", "power"], Option(help="What to plot.")] = "coverage",
    workers: Annotated[
        int | None, Option(min=1, help="Processes on this machine; one per core by default.")
    ] = None,
    url: options.Url = None,
) -> None:
    """Measure coverage, width and power by simulation."""
    from lassoband_schemas.errors import InputError
    from lassoband_schemas.simulations import SimulationRequest
    from lassoband_service.cli import output, parsing

    parsing.check_output(plot, "--plot", *output.PLOT_SUFFIXES)
    shared = parsing.analysis_fields(field_options)
    design = {
        key: shared.pop(key) for key in [*shared] if key not in SimulationRequest.model_fields
    }
    fields = _read_spec(spec) | shared
    fields |= parsing.given(methods=parsing.methods(method), replicates=replicates)
    reading = parsing.reading(read_options)
    if spec is None and data is None:
        raise InputError("Give a study as SPEC, or a table with --data.")
    stray = [
        *parsing.given(response=response, traits=traits),
        *design,
        *sorted(reading.model_fields_set),
    ]
    if data is None and stray:
        raise InputError(f"--{stray[0].replace('_', '-')} applies only with --data.")
    if traits_options and not traits:
        raise InputError("--traits-options applies only with --traits.")
    if summary and format != "csv":
        raise InputError("--summary applies only with --format csv.")
    if url is not None and workers is not None:
        raise InputError("--workers applies only without --url; a service has its own.")

    from lassoband.tables.files import as_given

    X = as_given(parsing.table(data, reading)) if data else None
    if traits:
        design["traits"] = parsing.second_table(traits, "--traits", traits_options, reading)
    with options.calls(url) as calls, progress_bar("Simulating") as progress:
        study = calls.simulate(fields, X, response, progress=progress, workers=workers, **design)
    study.result.data_name = output.file_name(data)
    output.write_study(study, format, summary)
    output.save_plot(study.result, plot, plot_kind)


def _read_spec(spec: str | None) -> dict[str, Any]:
    from lassoband_schemas.presets import Preset
    from lassoband_service.cli.parsing import json_object

    if spec is None:
        return {}
    return {"preset": spec} if spec in get_args(Preset) else json_object(spec, "SPEC")

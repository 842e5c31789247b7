"""`lassoband simulate`."""

from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from typer import Argument, Context, Option

from lassoband_service.cli import options
from lassoband_service.cli.terminal import progress_bar


def simulate(
    context: Context,
    spec: Annotated[
        str | None,
        Argument(
            help="The study: a JSON file, - for standard input, JSON in place, or a preset "
            "(coverage_grid, power_grid). Options override it."
        ),
    ] = None,
    method: options.Methods = None,
    replicates: Annotated[int | None, Option(help="For each cell; 500 by default.")] = None,
    level: options.Level = None,
    seed: options.Seed = None,
    data: Annotated[
        Path | None, Option(metavar="FILE", help="Take this table's predictors as the design.")
    ] = None,
    response: Annotated[
        str | None, Option("--response", "-r", help="The table's response; y by default.")
    ] = None,
    model: options.Model = None,
    event: options.Event = None,
    offset: options.Offset = None,
    weights: options.Weights = None,
    treatments: options.Treatments = None,
    targets: options.Targets = None,
    adjust_for: options.AdjustFor = None,
    exclude: options.Exclude = None,
    categorical: options.Categorical = None,
    interactions: options.Interactions = None,
    reference: options.Reference = None,
    missing: options.Missing = None,
    cluster: options.Cluster = None,
    traits: options.Traits = None,
    traits_options: options.SecondReading = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    header: options.Header = None,
    missing_marks: options.MissingMarks = None,
    real: options.Real = None,
    keep: options.Keep = None,
    skip: options.Skip = None,
    labels: options.Labels = None,
    text: options.Text = None,
    transpose: options.Transpose = False,
    number_repeats: options.NumberRepeats = False,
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
    title: options.Title = None,
) -> None:
    """Measure coverage, width and power by simulation."""
    from lassoband_schemas.errors import InputError
    from lassoband_service.cli import output, parsing

    parsing.check_output(plot, "--plot", *output.PLOT_SUFFIXES)
    fields = _read_spec(spec) | parsing.given(
        methods=parsing.methods(method),
        replicates=replicates,
        level=level,
        seed=seed,
        title=title,
        model=model,
        treatments=parsing.names(treatments),
    )
    design = parsing.given(
        targets=parsing.names(targets),
        adjust_for=parsing.names(adjust_for),
        exclude=parsing.names(exclude),
        categorical=parsing.names(categorical),
        interactions=parsing.interactions(interactions),
        reference=parsing.pairs(reference, "--reference", "COLUMN=LEVEL"),
        missing=missing,
        event=event,
        offset=offset,
        weights=weights,
        cluster=cluster,
    )
    reading = parsing.reading(context.params)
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

    import lassoband
    from lassoband.tables import parse_table

    X = parse_table(parsing.content(data), reading).to_frame() if data else None
    if traits:
        design["traits"] = parsing.second_table(traits, "--traits", traits_options, reading)
    with progress_bar("Simulating") as progress:
        if url is None:
            study = lassoband.simulate(
                fields, X, response, progress=progress, workers=workers, **design
            )
        else:
            with lassoband.Client(url) as client:
                study = client.simulate(fields, X, response, progress=progress, **design)
    study.result.data_name = output.file_name(data)
    output.write_study(study, format, summary)
    output.save_plot(study.result, plot, plot_kind)


def _read_spec(spec: str | None) -> dict[str, Any]:
    from lassoband_schemas.presets import Preset
    from lassoband_service.cli.parsing import json_object

    if spec is None:
        return {}
    return {"preset": spec} if spec in get_args(Preset) else json_object(spec, "SPEC")

"""The logistic, Poisson and Cox fits beside hdi's binomial fit, and beside our linear one."""

import numpy as np

from benchmarks.report import table
from benchmarks.speed.cases import Case, drawn, figure
from benchmarks.speed.peers import gain, run_peer, versions
from benchmarks.targets import Targets
from lassoband.families import FAMILIES, Scatter
from lassoband_schemas.options.base import Model

_METHODS = "model_averaged", "desparsified"
_EFFECTS: dict[Model, tuple[float, ...]] = {
    "logistic": (1, 1, 1),
    "poisson": (0.5, 0.4, 0.3),
    "cox": (0.7, 0.7, 0.7),
}
_LEAST_GAIN, _MOST_SLOWDOWN = 200, 4


def other_models(quick: bool, targets: Targets) -> str:
    sizes = [(40, 50)] if quick else [(200, 300), (200, 1000), (200, 4000)]
    rows = [_against_linear(drawn(*size), method, targets) for size in sizes for method in _METHODS]
    heads = ["CPU seconds", "Method", "Linear", "Logistic", "Poisson", "Cox"]

    case, _ = _under("logistic", drawn(*sizes[0]))
    hdi, gains = run_peer("hdi_binomial", case), []
    for method in _METHODS:
        ours = case.seconds({"name": method})
        speed = gain(targets, case, f"Logistic `{method}`", ours, hdi, _LEAST_GAIN)
        gains.append([f"`{method}`", figure(ours), hdi, speed])
    hdi_heads = [f"Logistic, {case.label}", "CPU seconds", "hdi", "Speed"]
    return "\n\n".join([table(heads, rows), table(hdi_heads, gains), versions({hdi.package})])


def _against_linear(linear: Case, method: str, targets: Targets) -> list[str]:
    base = linear.seconds({"name": method})
    row = [linear.label, f"`{method}`", figure(base)]
    for model in _EFFECTS:
        case, event = _under(model, linear)
        seconds = case.seconds({"name": method}, model=model, event=event)
        row.append(f"{figure(seconds)} ({seconds / base:.1f}×)")
        target = f"`{method}` takes at most {_MOST_SLOWDOWN} times as long as its linear fit"
        targets.record(target, f"{model}, {case.label}", seconds <= _MOST_SLOWDOWN * base)
    return row


def _under(model: Model, linear: Case) -> tuple[Case, np.ndarray | None]:
    """The same predictors with a response from `model`, and its events."""
    predictor = linear.X[:, :3] @ np.array(_EFFECTS[model])
    response = FAMILIES[model].draw(predictor, np.random.default_rng(0), Scatter(dispersion=0.5))
    return linear._replace(y=response.y), response.event

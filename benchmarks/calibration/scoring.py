"""Fit a study as its user would, and score the answer against the truth."""

import time
from typing import Any

import numpy as np
import pandas as pd

import lassoband
from benchmarks.calibration.factors import NONE
from benchmarks.calibration.screened import as_too_large
from benchmarks.calibration.study import Study

METHODS = "model_averaged", "desparsified", "marginal"
ALPHA, TINY = 0.05, 1e-4
_JOINT_QUESTIONS = "groups", "contrasts", "simultaneous"


def fit(study: Study, method: str) -> "lassoband.Fit | lassoband.Scan":
    request = dict(study.request)
    if method == "model_averaged" and study.levels["fdr"] != NONE:
        request["fdr"] = float(study.levels["fdr"])
    if study.levels["question"] == "scan":
        keep_below = 1.0 if study.is_planted else ALPHA
        return lassoband.scan(study.table, ["y"], method, keep_below=keep_below, **request)
    if study.levels["screened"] != NONE:
        with as_too_large(study) as data:
            return lassoband.intervals(**data, method=method, **request)
    unasked = _JOINT_QUESTIONS if method == "marginal" else ()
    request = {field: value for field, value in request.items() if field not in unasked}
    return lassoband.intervals(study.table, "y", method, **request)


def score(study: Study, method: str) -> dict[str, Any]:
    """One row of scores, without those that the study does not define.

    A refusal of the input is not scored. Any other error is a failed fit, and so is a coefficient
    that does not converge.
    """
    row, began = {"seed": study.seed, "method": method, **study.levels}, time.process_time()
    if study.levels["screened"] != NONE and method == "desparsified":  # it has no such path
        return row
    try:
        answer = fit(study, method)
    except lassoband.InputError as error:
        return row | {"refused": 1.0, "error": str(error)}
    except Exception as error:
        return row | {"refused": 0.0, "failed": 1.0, "error": repr(error)}
    row |= {"refused": 0.0, "seconds": time.process_time() - began}
    table = answer.table.reset_index().set_index("name")
    row["failed"] = float((table.status == "not_converged").any())
    scores = _score_coefficients(study, table[table.status != "not_identifiable"])
    if method == "marginal":  # beside real effects, a column's slope alone is not its coefficient
        unknown = scores.keys() - {"power"} if study.is_planted else {"band_miss"}
        return row | {name: value for name, value in scores.items() if name not in unknown}
    row |= scores
    if method == "model_averaged":
        sets = answer.signals["columns"]
        row["signal"] = float(any(study.effects.keys().isdisjoint(each) for each in sets))
    return row | (_score_questions(study, answer) if isinstance(answer, lassoband.Fit) else {})


def _score_coefficients(study: Study, table: pd.DataFrame) -> dict[str, float]:
    table = table[table.status != "constant"]
    truth = pd.Series(study.effects, dtype=float).reindex(table.index, fill_value=0.0)
    covered = (table.lower <= truth) & (truth <= table.upper) | (table.status == "unbounded")
    covered = covered[table.index.isin(study.request.get("targets", table.index))]
    idle, planted, question = table[truth == 0], table[truth != 0], study.levels["question"]
    scores = {}
    # A scan controls the false discovery rate, which is the family-wise error only without effects.
    if question != "scan" or not study.is_planted:
        least = idle.p_adjusted.min() if idle.p_adjusted.notna().any() else 1.0
        scores |= {
            "least_p": least,
            "finding": 1.0 * (least <= ALPHA),
            "tiny": 1.0 * (least < TINY),
        }
    if question == "band":
        scores["band_miss"] = 1.0 - covered.all()
    elif question != "scan" or study.is_planted:
        scores |= {"coverage": covered[truth != 0].mean(), "zeros": covered[truth == 0].mean()}
        scores["log_width"] = np.log(planted.upper - planted.lower).mean()
    return scores | {"power": (planted.p_value <= ALPHA).mean()}


def _score_questions(study: Study, answer: "lassoband.Fit") -> dict[str, float]:
    scores = {}
    if len(answer.groups):
        scores["group_finding"] = float((answer.groups.p_adjusted <= ALPHA).any())
    for name, weights in study.request.get("contrasts", {}).items():
        truth = sum(weight * study.effects.get(column, 0) for column, weight in weights.items())
        row = answer.contrasts.loc[name]
        if row.status == "ok":
            scores["contrast_miss"] = float(not row.lower <= truth <= row.upper)
    return scores

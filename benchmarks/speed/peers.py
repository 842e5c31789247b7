"""Each method beside the packages that do the same work."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.report import table
from benchmarks.speed.cases import METHODS, Case, drawn, figure, marked, public

_ABSENT = 3  # the exit status of a peer's script when the package is not installed
_WIDEST = 1000  # hidimstat needs 8p³ bytes, and econml takes over an hour on riboflavin
_WIDEST_WHOLE_HDI = 200


class Timed(NamedTuple):
    seconds: float | None
    remark: str = ""  # a star for an extrapolation, or why there is no time
    package: str = ""

    def __str__(self) -> str:
        return self.remark if self.seconds is None else figure(self.seconds) + self.remark

    def over(self, ours: float, target: float) -> str:
        if self.seconds is None:
            return ""
        return marked(f"{figure(self.seconds / ours)}×{self.remark}", self.seconds >= target * ours)


def against_hdi(quick: bool) -> str:
    small = [drawn(40, 50), drawn(20, _WIDEST + 1)]
    cases = small if quick else [*_standard(), *public("eyedata", "riboflavin")]
    times, ratios, packages = [], [], set()
    for case in cases:
        p = case.X.shape[1]
        hdi = _run("hdi", case) if p <= _WIDEST_WHOLE_HDI else _run("hdi_sample", case, "\\*")
        hidimstat, econml = (
            _run(peer, case) if p <= _WIDEST else Timed(None, "not run")
            for peer in ("hidimstat", "econml")
        )
        ours, averaged = (case.seconds({"name": m}) for m in ("desparsified", "model_averaged"))
        times.append([case.label, figure(ours), figure(averaged), hdi, hidimstat, econml])
        gains = [hdi.over(ours, 200), hidimstat.over(ours, 2), econml.over(ours, 2)]
        ratios.append([case.label, *gains, hdi.over(averaged, 100)])
        packages |= {hdi.package, hidimstat.package, econml.package}
    ours_heads = ["`desparsified`", "`model_averaged`"]
    ratio_heads = [
        "`desparsified` over hdi (200×)",
        "Over hidimstat (2×)",
        "Over econml (2×)",
        "`model_averaged` over hdi (100×)",
    ]
    return "\n\n".join(
        [
            table(["CPU seconds", *ours_heads, "hdi", "hidimstat", "econml"], times),
            table(["Speed (target)", *ratio_heads], ratios),
            _versions(packages),
        ]
    )


def against_monomvn(quick: bool) -> str:
    rows, packages = [], set()
    for case in [drawn(20, 25)] if quick else _standard():
        peer = _run("monomvn", case)
        row = [case.label, str(peer)]
        for selection, target in (True, 50), (False, 20):
            ours = case.seconds({"name": "bayesian_lasso", "selection": selection})
            row += [figure(ours), peer.over(ours, target)]
        rows.append(row)
        packages.add(peer.package)
    heads = ["CPU seconds", "monomvn", "`bayesian_lasso`", "Speed (50×)"]
    figures = table([*heads, "Without selection", "Speed (20×)"], rows)
    return f"{figures}\n\n{_versions(packages)}"


def against_glmnet(quick: bool) -> str:
    harder = drawn(100, 1000, 0.9, (5, -4, 3, -2, 1))
    cases = [drawn(40, 50)] if quick else [*_standard(), harder, *public("eyedata", "riboflavin")]
    labels, rows, packages = ["`adaptive_residual`", "`adaptive_perturbation`"], [], set()
    for case in cases:
        row = [case.label]
        for label in labels:
            peer, ours = _run(METHODS[label]["name"], case), case.seconds(METHODS[label])
            row += [figure(ours), str(peer), peer.over(ours, 40)]
            packages.add(peer.package)
        rows.append(row)
    heads = [head for label in labels for head in (label, "On glmnet", "Speed (40×)")]
    return f"{table(['CPU seconds', *heads], rows)}\n\n{_versions(packages)}"


def _standard() -> list[Case]:
    return [drawn(100, 200), drawn(100, 1000)]


def _run(task: str, case: Case, remark: str = "") -> Timed:
    """A peer's script prints its CPU seconds, then its package and version."""
    if task in ("hidimstat", "econml"):
        program, script = os.environ.get("LASSOBAND_PEER_PYTHON", sys.executable), "call_peer.py"
    else:
        program, script = "Rscript", "call_peer.R"
    if not shutil.which(program):
        return Timed(None, "absent")
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder) / "data.csv"
        np.savetxt(data, np.column_stack([case.y, case.X]), delimiter=",")
        command = [program, str(Path(__file__).with_name(script)), task, str(data)]
        ended = subprocess.run(command, capture_output=True, text=True)
    if ended.returncode == _ABSENT:
        return Timed(None, "absent")
    if ended.returncode:
        print(ended.stderr, file=sys.stderr)
        return Timed(None, "failed")
    seconds, package = ended.stdout.splitlines()[-1].strip().split(maxsplit=1)
    return Timed(float(seconds), remark, package)


def _versions(packages: set[str]) -> str:
    return f"Peers: {', '.join(sorted(packages - {''})) or 'none was installed'}."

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
from benchmarks.speed.cases import METHODS, Case, drawn, figure, public
from benchmarks.targets import Targets

_ABSENT = 3  # the exit status of a peer's script when the package is not installed
_WIDEST = 1000  # hidimstat needs 8p³ bytes, and econml takes over an hour on riboflavin
_WIDEST_WHOLE_HDI = 200


class Timed(NamedTuple):
    seconds: float | None
    remark: str = ""  # a star for an extrapolation, or why there is no time
    package: str = ""

    def __str__(self) -> str:
        return self.remark if self.seconds is None else figure(self.seconds) + self.remark


def gain(targets: Targets, case: Case, method: str, ours: float, peer: Timed, least: int) -> str:
    """How many times as fast as the peer we are, which is also recorded against its target."""
    if peer.seconds is None:
        return ""
    name = peer.package.split()[-2]
    target = f"{method} at least {least} times as fast as {name}"
    targets.record(target, case.label, peer.seconds >= least * ours)
    return f"{figure(peer.seconds / ours)}×{peer.remark}"


def against_hdi(quick: bool, targets: Targets) -> str:
    small = [drawn(40, 50), drawn(20, _WIDEST + 1)]
    cases = small if quick else [*_standard(), *public("eyedata", "riboflavin")]
    times, ratios, packages = [], [], set()
    for case in cases:
        p = case.X.shape[1]
        hdi = (
            run_peer("hdi", case) if p <= _WIDEST_WHOLE_HDI else run_peer("hdi_sample", case, "\\*")
        )
        hidimstat, econml = (
            run_peer(peer, case) if p <= _WIDEST else Timed(None, "not run")
            for peer in ("hidimstat", "econml")
        )
        ours, averaged = (case.seconds({"name": m}) for m in ("desparsified", "model_averaged"))
        times.append([case.label, figure(ours), figure(averaged), hdi, hidimstat, econml])
        gains = [
            gain(targets, case, "`desparsified`", ours, peer, least)
            for peer, least in ((hdi, 200), (hidimstat, 2), (econml, 2))
        ]
        gains.append(gain(targets, case, "`model_averaged`", averaged, hdi, _goal(case)))
        ratios.append([case.label, *gains])
        packages |= {hdi.package, hidimstat.package, econml.package}
    ours_heads = ["`desparsified`", "`model_averaged`"]
    ratio_heads = [
        "`desparsified` over hdi",
        "Over hidimstat",
        "Over econml",
        "`model_averaged` over hdi",
    ]
    return "\n\n".join(
        [
            table(["CPU seconds", *ours_heads, "hdi", "hidimstat", "econml"], times),
            table(["Speed", *ratio_heads], ratios),
            versions(packages),
        ]
    )


def against_hdis_others(quick: bool, targets: Targets) -> str:
    calls = {
        "`ridge.proj`": ("hdi_ridge", "ridge_projection"),
        "`ridge.proj`, no group tests": ("hdi_ridge_bare", "ridge_projection"),
        "`multi.split`": ("hdi_split", "multi_split"),
    }
    rows, packages = [], set()
    cases = [drawn(40, 50)] if quick else [*_standard(), *public("eyedata", "riboflavin")]
    for label, (task, method) in calls.items():
        for case in cases:
            peer, ours = run_peer(task, case), case.seconds({"name": method})
            speed = gain(targets, case, f"In place of {label},", ours, peer, 200)
            rows.append([label, case.label, figure(ours), peer, speed])
            packages.add(peer.package)
    heads = ["hdi's call", "Table", "Our CPU seconds", "hdi's", "Speed"]
    return f"{table(heads, rows)}\n\n{versions(packages)}"


def against_monomvn(quick: bool, targets: Targets) -> str:
    rows, packages = [], set()
    for case in [drawn(20, 25)] if quick else _standard():
        peer = run_peer("monomvn", case)
        row = [case.label, str(peer)]
        for selection, least in (True, 50), (False, 20):
            ours = case.seconds({"name": "bayesian_lasso", "selection": selection})
            method = "`bayesian_lasso`" if selection else "Without selection,"
            row += [figure(ours), gain(targets, case, method, ours, peer, least)]
        rows.append(row)
        packages.add(peer.package)
    heads = ["CPU seconds", "monomvn", "`bayesian_lasso`", "Speed"]
    figures = table([*heads, "Without selection", "Speed"], rows)
    return f"{figures}\n\n{versions(packages)}"


def against_glmnet(quick: bool, targets: Targets) -> str:
    harder = drawn(100, 1000, 0.9, (5, -4, 3, -2, 1))
    cases = [drawn(40, 50)] if quick else [*_standard(), harder, *public("eyedata", "riboflavin")]
    labels, rows, packages = ["`adaptive_residual`", "`adaptive_perturbation`"], [], set()
    for case in cases:
        row = [case.label]
        for label in labels:
            peer, ours = run_peer(METHODS[label]["name"], case), case.seconds(METHODS[label])
            row += [figure(ours), str(peer), gain(targets, case, label, ours, peer, 40)]
            packages.add(peer.package)
        rows.append(row)
    heads = [head for label in labels for head in (label, "On glmnet", "Speed")]
    return f"{table(['CPU seconds', *heads], rows)}\n\n{versions(packages)}"


def _goal(case: Case) -> int:
    """How many times as fast as hdi the default method should be."""
    return 1000 if case.label.startswith("riboflavin") else 500


def _standard() -> list[Case]:
    return [drawn(100, 200), drawn(100, 1000)]


def run_peer(task: str, case: Case, remark: str = "") -> Timed:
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


def versions(packages: set[str]) -> str:
    return f"Peers: {', '.join(sorted(packages - {''})) or 'none was installed'}."

"""Simulation studies that keep their finished blocks on disk, so a stopped benchmark resumes."""

import argparse
import hashlib
import shutil
import sys
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from benchmarks.report import ROOT
from lassoband.core.run import default_threads
from lassoband.simulation.plan import Block, Plan, make_plan
from lassoband.simulation.processes import run_blocks
from lassoband.simulation.request import parse_study
from lassoband.simulation.study import Study
from lassoband.simulation.summary import summarise
from lassoband.tables import Table, dump_table
from lassoband_schemas.results import Timing

_SAVED = ROOT / "build" / "studies"
_BLOCK = 10  # replicates; a longer run reuses the blocks of a shorter one


@dataclass(frozen=True)
class Studies:
    """Saved blocks are found by request and data. After a method changes, pass `--fresh`."""

    workers: int = 1
    fresh: bool = False

    @staticmethod
    def add_arguments(parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--workers", type=int, default=default_threads(), help="processes")
        parser.add_argument("--fresh", action="store_true", help="drop the saved replicates first")

    @classmethod
    def of(cls, arguments: argparse.Namespace) -> Self:
        return cls(arguments.workers, arguments.fresh)

    def run(
        self, spec: Mapping[str, Any] | str, X: Any = None, y: Any = None, **fields: Any
    ) -> Study:
        """As `lassoband.simulate`, with the same numbers."""
        began = time.perf_counter()
        request, table = parse_study(spec, X, y, fields)
        plan = make_plan(request, table)
        folder = _folder(plan, table)
        if self.fresh:
            shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True, exist_ok=True)
        files = {block: _file(folder, block) for block in plan.blocks(_BLOCK)}
        missing = [block for block, file in files.items() if not file.exists()]
        for done, (block, tally) in enumerate(run_blocks(plan, missing, self.workers), 1):
            unfinished = files[block].with_suffix(".part")
            unfinished.write_bytes(tally)
            unfinished.replace(files[block])
            if 10 * done // len(missing) > 10 * (done - 1) // len(missing):
                print(f"{plan.title}: {done} of {len(missing)} blocks", file=sys.stderr)
        timing = Timing(wall_seconds=time.perf_counter() - began)
        return Study(summarise(request, (file.read_bytes() for file in files.values()), timing))


def _folder(plan: Plan, table: Table | None) -> Path:
    digest = hashlib.sha256(plan.request.model_dump_json(exclude={"replicates"}).encode())
    digest.update(b"" if table is None else dump_table(table))
    return _SAVED / f"{plan.variants[0].method.name}-{digest.hexdigest()[:12]}"


def _file(folder: Path, block: Block) -> Path:
    return folder / f"{block.cell}-{block.start}-{block.stop}.tally"

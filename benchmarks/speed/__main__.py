"""Measure speed and memory, and rewrite the figures in docs/evidence/performance.md.

Which targets were met goes to benchmarks/README.md.

Run it on an idle machine. The Python peers are looked for in LASSOBAND_PEER_PYTHON, which is
this interpreter by default, and the R peers through Rscript.
"""

import argparse
import os
from collections.abc import Callable

from threadpoolctl import threadpool_limits

from benchmarks import http_speed
from benchmarks.report import hardware, publish
from benchmarks.speed import (
    columns,
    designs,
    features,
    genome,
    kernels,
    models,
    peers,
    scale,
    start_up,
    study,
)
from benchmarks.targets import Targets
from lassoband.warm_up import warm_up

# Each takes whether to run in its quick form, records its targets, and returns its figures.
_PARTS: dict[str, Callable[[bool, Targets], str]] = {
    "desparsified": peers.against_hdi,
    "hdi-others": peers.against_hdis_others,
    "models": models.other_models,
    "designs": designs.study_designs,
    "genome": genome.against_susie,
    "responses": genome.varied_responses,
    "columns": columns.many_columns,
    "bayesian": peers.against_monomvn,
    "adaptive": peers.against_glmnet,
    "cores": scale.two_cores,
    "memory": scale.large_tables,
    "growth": scale.growth,
    "kernels": kernels.against_machine,
    "features": features.through_interfaces,
    "start-up": start_up.commands,
    "study": study.coverage_grid,
}


def main() -> None:
    names = [*_PARTS, "http"]
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=names, default=names, metavar="PART")
    parser.add_argument("--quick", action="store_true", help="small inputs; leave the page alone")
    parser.epilog = f"The parts are {', '.join(names)}."
    arguments = parser.parse_args()

    os.environ |= dict.fromkeys(["LASSOBAND_THREADS", "OMP_NUM_THREADS"], "1")
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    warm_up()
    with threadpool_limits(1):
        for name in arguments.only:
            print(f"\n## {name}\n", flush=True)
            targets = Targets()
            if name == "http":
                if not arguments.quick:
                    http_speed.main()
            elif arguments.quick:
                print(_PARTS[name](True, targets))
            else:
                command = f"`python -m benchmarks.speed --only {name}`"
                text = f"{_PARTS[name](False, targets)}\n\nMeasured by {command} on a {hardware()}."
                publish("performance.md", f"speed-{name}", text)
                targets.publish(f"speed-{name}")


if __name__ == "__main__":
    main()

"""Store the golden answers again after a deliberate change, or try them on other seeds."""

import argparse

from lassoband_schemas.options import METHODS
from tests.inference.golden.answers import answer, differences, store, stored

parser = argparse.ArgumentParser("python -m tests.inference.golden", description=__doc__)
parser.add_argument("methods", nargs="*", default=list(METHODS), help="by default all")
parser.add_argument(
    "--try", dest="trials", type=int, default=0, help="store nothing, and check so many other seeds"
)
arguments, failures = parser.parse_args(), 0
for method in arguments.methods:
    if not arguments.trials:
        store(method)
    for trial in range(1, arguments.trials + 1):
        for case, expected in stored(method).items():
            seeds = range(10_000 * trial, 10_000 * trial + expected["seeds"])
            for fault in differences(answer(case, method, seeds), expected):
                failures += 1
                print(f"Trial {trial}, {method}, {case}: {fault}")
raise SystemExit(bool(failures))

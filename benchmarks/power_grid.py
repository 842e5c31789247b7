"""Run `power_grid` in full, and publish its table of power against type I error."""

import argparse

from benchmarks.report import hardware, publish, table
from benchmarks.studies import Studies


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.power_grid", description=__doc__)
    Studies.add_arguments(parser)
    result = Studies.of(parser.parse_args()).run("power_grid").result

    rows = []
    for cell in result.cells:
        assert isinstance(cell.beta, list)
        figures = [f"{own.power:.2f} / {own.type_i_error:.3f}" for own in cell.results]
        rows.append([cell.n, len(cell.beta), f"{cell.beta[0]:g}", *figures])
    factors = [f"c = {own.options['penalty_factor']:g}" for own in result.cells[0].results]
    scores = [own for cell in result.cells for own in cell.results]
    totals = (
        f"{sum(own.replicates for own in scores):,} fits, of which "
        f"{sum(own.failed for own in scores):,} failed, in {result.cpu_seconds / 60:.1f} CPU "
        f"minutes on one thread of a {hardware()}."
    )
    publish(
        "comparison.md", "power", f"{table(['n', 'Signals', 'Size', *factors], rows)}\n\n{totals}"
    )


if __name__ == "__main__":
    main()

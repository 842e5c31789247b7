"""However a study is cut up and wherever it runs, its numbers are the same."""

import os
import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lassoband
from lassoband.core.memo import Memo
from lassoband.simulation import processes
from lassoband.simulation.plan import Block, make_plan
from lassoband.simulation.runner import Runner
from lassoband.simulation.summary import summarise
from lassoband_schemas.results import Timing
from lassoband_schemas.simulations import SimulationRequest

GRID = {
    "design": {"n": 20, "p": 30, "rho": [0, 0.8]},
    "beta": [2, -1],
    "methods": ["oracle"],
    "replicates": 13,
}
EVERY_METHOD = [
    "model_averaged",
    "desparsified",
    {"name": "bayesian_lasso", "draws": 100},
    {"name": "adaptive_residual", "resamples": 100},
]


def plan_of(**fields):
    return make_plan(SimulationRequest.parse(GRID | fields))


def summary_of(plan, tallies):
    return summarise(plan.request, tallies, Timing(wall_seconds=0))


def numbers(result):
    untimed = {"results": {"__all__": {"cpu_seconds_per_fit"}}}
    return [cell.model_dump(exclude=untimed) for cell in result.cells]


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.sets(st.integers(1, 12)), st.randoms(use_true_random=False))
def test_any_cut_in_any_order_gives_the_same_bits(cuts, random):
    plan = plan_of(design={"n": 20, "p": 30})
    blocks = [Block(0, *span) for span in pairwise([0, *sorted(cuts), 13])]
    random.shuffle(blocks)
    whole = summary_of(plan, [Runner(plan).run(Block(0, 0, 13))])
    assert numbers(summary_of(plan, map(Runner(plan).run, blocks))) == numbers(whole)


@pytest.mark.parametrize("fixed", [False, True])
def test_every_method_is_blind_to_blocks_and_threads(fixed):
    plan = plan_of(design={"n": 20, "p": 30, "fixed": fixed}, methods=EVERY_METHOD, replicates=3)
    apart = [Runner(plan).run(block, threads=2) for block in plan.blocks(1)]
    together = summary_of(plan, [Runner(plan).run(Block(0, 0, 3))])
    assert numbers(summary_of(plan, apart)) == numbers(together)
    assert not together.notes


def test_processes_give_the_same_numbers(monkeypatch):
    monkeypatch.setattr(processes, "_WORTH_PROCESSES", 1e-9)
    X, fractions = np.random.default_rng(0).standard_normal((20, 30)), []
    spec = {"beta": [2, -1], "methods": ["oracle", "desparsified"], "replicates": 8}
    two = lassoband.simulate(spec, X, workers=2, progress=fractions.append)
    assert numbers(two.result) == numbers(lassoband.simulate(spec, X, workers=1).result)
    assert fractions == sorted(fractions) and fractions[-1] == 1


def test_a_cell_and_a_method_can_be_rerun_alone():
    both = lassoband.simulate(GRID, methods=["desparsified", "oracle"], replicates=3).table
    alone = lassoband.simulate(GRID, design={"n": 20, "p": 30, "rho": 0.8}, replicates=3).table
    assert both[(both.rho == 0.8) & (both.method == "oracle")].bias.tolist() == alone.bias.tolist()
    reseeded = lassoband.simulate(GRID, replicates=3, seed=1).table
    assert not set(reseeded.bias) & set(alone.bias)


def test_a_stored_request_gives_the_same_plan():
    for fields in ({"preset": "coverage_grid", "beta": [1]}, {"preset": "power_grid"}, GRID):
        request = SimulationRequest.parse(fields)
        again = SimulationRequest.model_validate_json(request.model_dump_json())
        keys = [[setting.key for setting in make_plan(r).settings] for r in (request, again)]
        assert keys[0] == keys[1]


def test_partial_results_hold_what_has_finished():
    plan = plan_of()
    assert summary_of(plan, []).cells == []
    partial = summary_of(plan, [Runner(plan).run(Block(1, 8, 13))])
    assert not partial.complete
    assert [(cell.label, cell.results[0].replicates) for cell in partial.cells] == [("ρ=0.8", 5)]
    assert summary_of(plan, map(Runner(plan).run, plan.blocks())).complete


@pytest.mark.parametrize("preset", ["coverage_grid", "power_grid"])
def test_default_blocks_hold_each_replicate_once(preset):
    plan = make_plan(SimulationRequest.parse({"preset": preset, "replicates": 37}))
    held = sorted((cell, at) for cell, start, stop in plan.blocks() for at in range(start, stop))
    assert held == [(cell, at) for cell in range(len(plan.settings)) for at in range(37)]


def test_work_on_a_fixed_design_is_done_once(monkeypatch):
    computed, get = [], Memo.get

    def counting(self, key, compute, *depends_on):
        return get(self, key, lambda: (computed.append(key), compute())[1], *depends_on)

    monkeypatch.setattr(Memo, "get", counting)
    design = {"n": 20, "p": [30, 31], "fixed": True}
    lassoband.simulate(GRID, design=design, beta=[[1], [2]], method="desparsified", replicates=4)
    assert computed.count("nodewise penalty") == 2
    assert max(map(computed.count, computed)) == 2


def test_a_cancel_stops_a_block_and_leaves_the_runner_sound():
    plan = plan_of(design={"n": 20, "p": 30, "fixed": True}, methods=["desparsified"])
    runner, block = Runner(plan), Block(0, 0, 2)

    def cancel(fraction):
        if fraction > 0.1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        runner.run(block, cancel)
    resumed, fresh = (summary_of(plan, [each.run(block)]) for each in (runner, Runner(plan)))
    assert numbers(resumed) == numbers(fresh)


def test_planning_and_summarising_load_no_compiler():
    modules = ", ".join(
        f"lassoband.simulation.{name}" for name in ("plan", "own", "summary", "study")
    )
    code = f"import sys, {modules}; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_costly_options_make_blocks_shorter():
    usual, long = (
        plan_of(methods=[{"name": "bayesian_lasso", "draws": draws}], replicates=500).blocks()[0]
        for draws in (None, 100_000)
    )
    assert long.stop == 1 < usual.stop


def test_a_worker_that_has_just_compiled_its_kernels_gives_the_same_bits(tmp_path):
    """After an interruption the kernels come from the cache, and must round as they did before."""
    spec = GRID | {"methods": [{"name": "desparsified", "penalty": 0.1, "nodewise_penalty": 0.1}]}
    code = f"import lassoband; print(lassoband.simulate({spec}, workers=1).table.bias.tolist())"
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    compiled, loaded = (
        subprocess.check_output([sys.executable, "-c", code], env=environment) for _ in range(2)
    )
    assert compiled == loaded

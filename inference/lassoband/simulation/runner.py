"""Running a block of replicates."""

import time
import zlib
from collections.abc import Callable

import numpy as np

from lassoband.core.arrays import Floats, Mask
from lassoband.core.blas import serial_blas
from lassoband.core.design import Design
from lassoband.core.estimates import Estimates, Intervals
from lassoband.core.run import Progress, Run, no_progress
from lassoband.families import FAMILIES
from lassoband.methods import estimate
from lassoband.reporting.multiplicity import holm
from lassoband.simulation.cells import Setting
from lassoband.simulation.oracle import oracle
from lassoband.simulation.plan import Block, Plan
from lassoband.simulation.planting import Planter
from lassoband.simulation.scene import Drawn, Scene, draw_columns, drawn_facts, drawn_scene
from lassoband.simulation.tally import Each, Once, Tally, empty_scores, split_scores
from lassoband.simulation.truth import drawn_truth
from lassoband_schemas.errors import ConvergenceError, InputError
from lassoband_schemas.variants import Variant

_FAILURES = (InputError, ConvergenceError, np.linalg.LinAlgError)


class Runner:
    """Runs the blocks of one plan, and keeps the work done on the latest fixed X."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._fixed: dict[int, Drawn] = {}
        self._planter = None if plan.own is None else Planter(plan.own, plan.settings, plan.request)

    def run(self, block: Block, progress: Progress = no_progress, threads: int = 1) -> bytes:
        """The block's tally. `progress` gets the fraction done, and cancels by raising."""
        setting, variants = self._plan.settings[block.cell], self._plan.variants
        key, fits, done = setting.key, (block.stop - block.start) * len(variants), 0

        def report(fraction: float) -> None:
            progress((done + fraction) / fits)

        with serial_blas():
            scene_of = self._scenes(setting, Run(self._stream(0), lambda _: report(0), threads))
            tally = None
            for replicate in range(block.start, block.stop):
                rng = self._stream(key, replicate)
                scene = scene_of(rng)
                design = scene.draw(setting.noise, rng)
                tally = tally or Tally(block.cell, scene.facts)
                scores = empty_scores(len(variants), len(scene.order))
                for at, variant in enumerate(variants):
                    method = zlib.crc32(variant.method.name.encode())
                    run = Run(self._stream(key, replicate, method), report, threads)
                    if reason := _score_fit(scene, design, variant, run, scores[at]):
                        tally.fail(at, replicate, reason)
                    done += 1
                    report(0)
                tally.add(replicate, scores)
        assert tally is not None
        return tally.dump()

    def _scenes(self, setting: Setting, run: Run) -> Callable[[np.random.Generator], Scene]:
        """What gives each replicate its scene."""
        request = self._plan.request
        if self._planter is not None:
            scene = self._planter.scene(setting, run)
            return lambda _: scene
        truth = drawn_truth(setting, request)
        facts = drawn_facts(setting, truth, request)
        if not setting.fixed:
            return lambda rng: drawn_scene(draw_columns(setting, truth, rng), truth, facts, request)
        if (key := setting.design_key) not in self._fixed:
            self._fixed = {key: draw_columns(setting, truth, self._stream(key))}
        scene = drawn_scene(self._fixed[key], truth, facts, request)
        return lambda _: scene

    def _stream(self, *path: int) -> np.random.Generator:
        seeds = np.random.SeedSequence(self._plan.request.seed, spawn_key=path)
        return np.random.default_rng(seeds)


def _score_fit(scene: Scene, design: Design, variant: Variant, run: Run, out: Floats) -> str | None:
    """Fit one method and write its scores to `out`. Returns why it failed, if it did."""
    (once, each), began = split_scores(out), time.process_time()
    try:
        intervals, is_given = _fit(scene, design, variant, run)
    except _FAILURES as error:
        once[Once.FAILED] = 1
        return str(error) or type(error).__name__
    finally:
        once[Once.CPU_SECONDS] = time.process_time() - began

    beta = np.array(scene.facts.beta)
    bounds = np.array([intervals.lower, intervals.upper])[:, scene.order] / scene.scale
    lower, upper = bounds.min(axis=0), bounds.max(axis=0)
    each[Each.COVERED] = covered = (lower <= beta) & (beta <= upper) & is_given
    each[Each.REJECTED] = ((lower > 0) | (upper < 0)) & is_given
    # An unbounded interval leaves its coefficient with no mean width, and perhaps with no bias.
    width, value = upper - lower, intervals.estimate[scene.order] / scene.scale
    each[Each.WIDTH] = np.where(is_given, width, np.nan_to_num(width))
    each[Each.ERROR] = np.where(is_given, value, np.nan_to_num(value)) - beta
    once[Once.NONZERO_COVERED_SQUARED] = covered[beta != 0].sum() ** 2
    once[Once.ZERO_COVERED_SQUARED] = covered[beta == 0].sum() ** 2
    if intervals.p_value is not None:
        found = (
            holm(np.where(is_given, intervals.p_value[scene.order], 1), len(beta))
            <= 1 - design.level
        )
        once[Once.TESTED] = 1
        once[Once.FALSE_FINDING] = found[beta == 0].any()
        once[Once.TRUE_FINDINGS] = found[beta != 0].sum()
    return None


def _fit(scene: Scene, design: Design, variant: Variant, run: Run) -> tuple[Intervals, Mask]:
    """The intervals, and for each scored one whether a user would get it, as it has converged."""
    FAMILIES[design.response.model].check(design.response, "y")  # a draw may have too few events
    if variant.method.name == "oracle":
        estimates = Estimates(oracle(design, scene.support))
    else:
        estimates = estimate(design, variant.options(design.n, design.p), run)
    intervals, bounded = estimates.coefficients, scene.order[estimates.is_bounded[scene.order]]
    if not np.isfinite([intervals.estimate, intervals.lower, intervals.upper])[:, bounded].all():
        raise ConvergenceError("Some intervals are not finite.")
    return intervals, estimates.is_given[scene.order]

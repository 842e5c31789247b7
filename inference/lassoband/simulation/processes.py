"""Running blocks on this machine's cores."""

import pickle
import time
import uuid
from collections.abc import Iterator, Sequence

import numpy as np
from joblib import Parallel, delayed

from lassoband.core.run import Progress, no_progress
from lassoband.simulation.plan import Block, Plan
from lassoband.simulation.runner import Runner

_WORTH_PROCESSES = 6.0  # seconds of work left; starting them takes two or three

_runners: dict[str, Runner] = {}  # in a worker process, that of the latest study


def run_blocks(
    plan: Plan, blocks: Sequence[Block], workers: int, progress: Progress = no_progress
) -> Iterator[tuple[Block, bytes]]:
    """Each block with its tally, as they finish.

    The first blocks run here, which compiles the kernels once. Other processes start only when
    enough work is left to repay them.
    """
    runner, done = Runner(plan), 0

    def report(fraction: float) -> None:
        progress((done + fraction) / len(blocks))

    seconds_left, warm_since = 0.0, 0.0
    while done < len(blocks) and (workers == 1 or seconds_left < _WORTH_PROCESSES):
        yield blocks[done], runner.run(blocks[done], report)
        done += 1
        if done == 1:
            warm_since = time.perf_counter()
        else:
            seconds_left = (time.perf_counter() - warm_since) / (done - 1) * (len(blocks) - done)
    if done == len(blocks):
        return
    del runner
    # As an array, a large plan is mapped from one file, and not sent along with each block.
    study, packed = uuid.uuid4().hex, np.frombuffer(pickle.dumps(plan), np.uint8)
    pool = Parallel(min(workers, len(blocks) - done), return_as="generator_unordered", batch_size=1)
    for finished in pool(delayed(_run)(study, packed, block) for block in blocks[done:]):
        yield finished
        done += 1
        report(0)


def _run(study: str, packed: np.ndarray, block: Block) -> tuple[Block, bytes]:
    if study not in _runners:
        _runners.clear()
        _runners[study] = Runner(pickle.loads(packed.data))
    return block, _runners[study].run(block)

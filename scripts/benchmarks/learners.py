"""What `kfoldcv` costs around other learners."""

import functools
from collections.abc import Iterator
from typing import Any

import cvwrapr_py as cw
from scripts.benchmarks.timing import difference, timed
from scripts.benchmarks.workloads import LEARNERS, Workload, simulate


def learner_row(workload: Workload, train: Any, predict: Any, grid: Any) -> str:
    x, y, _, foldid = simulate(workload).values()
    parts = [(x[foldid != k], y[foldid != k], x[foldid == k]) for k in range(1, 11)]

    def own_calls() -> None:
        train(x=x, y=y, lambda_=grid)
        for known, response, new in parts:
            predict(train(x=known, y=response, lambda_=grid), newx=new, s=grid)

    run = functools.partial(cw.kfoldcv, x, y, train, predict, lambda_=grid, foldid=foldid)
    (_, own), (cv, ours), (spread, two) = timed(own_calls), timed(run), timed(functools.partial(run, parallel=2))
    difference(spread.cvm, cv.cvm, 1e-8, workload.name)
    cost = f"{ours / own:.2f}{' (missed)' * (ours > 1.1 * own)}"
    return f"{own:#.3g} | {ours:#.3g} | {cost} | {two:#.3g} | {ours / two:.1f}"


def table() -> Iterator[str]:
    yield "| Learner | Its own calls | `kfoldcv` | Cost | On 2 workers | Speed-up |"
    yield "|---|--:|--:|--:|--:|--:|"
    for name, (workload, *calls) in LEARNERS.items():
        yield f"| {name}, {workload.n:,} x {workload.p} | {learner_row(workload, *calls)} |"

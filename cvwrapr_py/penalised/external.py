"""Paths from another library's solver, on glmnet's grid and scale, and with glmnet's fit object."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.elnet.options import Control, Options
from cvwrapr_py.elnet.path import path_ends
from cvwrapr_py.elnet.problem import Problem
from cvwrapr_py.elnet.solve import Path, grid_shares, penalised_columns, run_for, solve
from cvwrapr_py.elnet.state import RUNNING
from cvwrapr_py.penalised.fitter import Fitter

_CONVERGED = Control(thresh=1e-18, maxit=10**6, epsnr=1e-14, mxitnr=500)


class Task(NamedTuple):
    """What another solver is asked for. `scales` and `penalty` are for the usable `columns` of x."""

    rows: Ints
    columns: Ints
    scales: Floats
    penalty: Floats
    lambdas: Floats
    options: Options
    y_scale: float


class Point(NamedTuple):
    """The fit at one lambda, on the scale of the data."""

    a0: float
    coefs: Floats
    deviance: float


class ExternalFitter(Fitter):
    """Our solver gives the null fit and the largest lambda. `points` gives the rest."""

    def points(self, task: Task) -> Iterator[Point]:
        raise NotImplementedError

    def path(self, problem: Problem, rows: Ints, options: Options, nobs: int) -> Path:
        first = solve(problem, replace(options, lambdas=None, nlambda=1, control=_CONVERGED), nobs)
        if not len(first.lambdas):
            return first
        p, generated = len(problem.x.columns), options.lambdas is None
        lambdas = first.lambdas[0] * grid_shares(problem, options, nobs) if options.lambdas is None else options.lambdas
        usable, penalty = penalised_columns(problem, options)
        columns, y_scale = np.flatnonzero(usable), problem.responses["scale"][0]
        points = []
        if generated:  # as in glmnet, the first point has no penalised column
            coefs = np.zeros(p)
            coefs[first.columns] = first.coefs[:, 0, 0]
            points.append(Point(first.a0[0, 0], coefs[columns], (1 - first.dev_ratio[0]) * first.nulldev))
        scales = problem.x.columns["scale"][columns]
        task = Task(rows, columns, scales, penalty[columns], lambdas[len(points) :], options, y_scale)
        run, ratios = run_for(problem, options), np.repeat(first.dev_ratio, len(lambdas))
        for m, point in enumerate(self.points(task) if len(task.lambdas) else (), len(points)):
            points.append(point)
            ratios[m] = 1 - point.deviance / first.nulldev
            if path_ends(run, ratios, m, int(np.count_nonzero(point.coefs))):
                break
        count, coefs = len(points), np.column_stack([point.coefs for point in points])
        entered, a0 = coefs.any(axis=1), np.array([[point.a0 for point in points]])
        found = a0, columns[entered], coefs[entered, None], ratios[:count]
        return Path(lambdas[:count], *found, first.nulldev, 0, RUNNING, float(lambdas[count - 1]))

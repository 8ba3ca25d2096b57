"""`calibrate`: what is observed against what is predicted, corrected for optimism."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from cvwrapr_py.base.arguments import checks_names, choice, number, whole_number
from cvwrapr_py.base.arrays import Floats, Ints
from cvwrapr_py.base.printing import Printout, format_numbers, paragraph
from cvwrapr_py.base.result import Result
from cvwrapr_py.data.labels import label_text
from cvwrapr_py.data.numeric import as_vector
from cvwrapr_py.engine.runner import Run
from cvwrapr_py.errors import InputError
from cvwrapr_py.families.links import LINKS
from cvwrapr_py.plotting.axes import set_titles
from cvwrapr_py.plotting.validation import plot_calibration
from cvwrapr_py.rng.shared import stream
from cvwrapr_py.validation import calibration_curves as curves
from cvwrapr_py.validation.optimism import Bootstrap, Optimism, Sample, failure_lines
from cvwrapr_py.validation.procedure import Procedure, as_procedure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike

    from cvwrapr_py.engine.runner import Folder, Parallel
    from cvwrapr_py.rng.stream import RNG
    from cvwrapr_py.tasks.task import Task

_POINTS = 50


@dataclass(frozen=True, eq=False, repr=False)
class Calibration(Result):
    """What `calibrate` returns.

    `predicted` has the model's prediction for each row, and `figures` is about what is observed less `predy`.
    `failures` counts the samples whose fit failed, by their messages.
    """

    predy: Floats
    figures: Optimism
    predicted: Floats
    outcome: str
    grouped: bool
    learner: str
    B: int
    failures: dict[str, int]

    @property
    def failed(self) -> int:
        """The number of samples that were left out."""
        return sum(self.failures.values())

    def to_frame(self) -> pd.DataFrame:
        """For each predicted value, what is observed: as it appears, corrected, and the latter's 95% limits."""
        x, f = self.predy, self.figures
        return pd.DataFrame(
            {
                "predy": x,
                "calibrated_orig": x + f.apparent,
                "calibrated_corrected": x + f.corrected,
                "optimism": f.optimism,
                "lower": x + f.lower,
                "upper": x + f.upper,
                "n": f.n,
            }
        )

    @property
    def errors(self) -> dict[str, float]:
        """The predictions' distances from the corrected curve: `mean_absolute`, `mean_squared` and `quantile_90`."""
        known = np.isfinite(self.figures.corrected)
        gaps = np.abs(np.interp(self.predicted, self.predy[known], self.figures.corrected[known], np.nan, np.nan))
        if not len(gaps := gaps[~np.isnan(gaps)]):
            gaps = np.abs(self.figures.corrected[known])
        values = gaps.mean(), np.mean(gaps**2), np.quantile(gaps, 0.9)
        return dict(zip(("mean_absolute", "mean_squared", "quantile_90"), map(float, values), strict=True))

    def _printout(self, digits: int) -> list[str | Printout]:
        absolute, squared, quantile = self.errors.values()
        shown = self.to_frame().iloc[np.unique(np.linspace(0, len(self.predy) - 1, 8).round().astype(int))]
        columns = [(str(name).replace("_", "."), format_numbers(c.round(digits))) for name, c in shown.items()]
        words = (
            f"Where {self.learner} predicts predy, calibrated.corrected estimates what will be observed in new rows "
            f"from the same source, with rough 95% limits. The whole procedure was repeated on {self.B:,} bootstrap "
            "samples."
        )
        return [
            f"Calibration of {self.outcome}\n",
            f"n={len(self.predicted)}   Mean absolute error={round(absolute, 3):g}   "
            f"Mean squared error={round(squared, 5):g}\n0.9 Quantile of absolute error={round(quantile, 3):g}\n",
            Printout([], [str(row) for row in shown.index], columns),
            "\n" + paragraph(words),
            *failure_lines(self.failures, self.B),
        ]

    def plot(self, ax: Axes | None = None, **titles: str) -> Axes:
        """The apparent and the corrected curve beside the ideal line. Spikes at the top show the predictions.

        Parameters
        ----------
        ax : Axes, optional
            Where to draw.
        **titles : str
            `main`, `xlab` and `ylab`.

        Returns
        -------
        Axes
        """
        x, apparent, corrected, _, *band, _ = self.to_frame().dropna(subset="predy").to_numpy().T
        ax = plot_calibration(x, apparent, corrected, np.array(band), self.predicted, self.grouped, ax)
        set_titles(ax, f"Predicted {self.outcome}", f"Observed {self.outcome}", titles)
        return ax


class _Curve(NamedTuple):
    """`predict` gives a sample's predictions for all rows, and `gaps` some rows' observed less predicted values."""

    predy: Floats
    outcome: str
    predict: Callable[[Sample], Floats]
    gaps: Callable[[Floats, Ints], Floats]


def _grid(predicted: Floats, predy: ArrayLike | None, name: str) -> Floats:
    if np.ptp(predicted) <= 1e-12 * np.abs(predicted).max():
        raise InputError(f"{name} predicts {predicted[0]:.4g} for every row, so it has no calibration curve.")
    if predy is not None:
        return np.unique(as_vector(predy, "predy"))
    # As in rms, the four most extreme predictions on each side are too few to smooth.
    low, high = np.sort(predicted)[[4, -5]]
    return np.linspace(low, high, _POINTS) if low < high else np.linspace(predicted.min(), predicted.max(), _POINTS)


def _mean_curve(procedure: Procedure, whole: Sample, predy: ArrayLike | None) -> _Curve:
    task = procedure.task
    y, outcome, link = task.truth.y, task.target.names[0], LINKS["identity"]
    if task.type == "classif":
        y, outcome, link = y[:, 1], f"P({outcome} = {label_text(task.class_levels[1])})", LINKS["logit"]
    at = _grid(link.linkinv(whole.predicted), predy, procedure.name)

    def gaps(p: Floats, rows: Ints) -> Floats:
        return curves.smoothed(p[rows], y[rows], at) - at

    return _Curve(at, outcome, lambda sample: link.linkinv(sample.predicted), gaps)


def _survival_curve(procedure: Procedure, whole: Sample, predy: ArrayLike | None, u: float, m: int | None) -> _Curve:
    y = procedure.task.y

    def predict(sample: Sample) -> Floats:
        return curves.predicted_survival(sample.predicted, y, sample.rows, u, procedure.efron)

    predicted, outcome = predict(whole), f"survival to time {u:g}"
    at = _grid(predicted, predy, procedure.name)
    if m is None:
        knots = np.quantile(curves.log_hazard(predicted), [0.1, 0.5, 0.9])
        return _Curve(
            at, outcome, predict, lambda p, rows: curves.smoothed_survival(p[rows], y[rows], u, knots, at) - at
        )
    cuts = np.unique(np.quantile([0, 1, *predicted], np.linspace(0, 1, max(len(y) // m, 1) + 1)))

    def gaps(p: Floats, rows: Ints) -> Floats:
        means, observed = curves.grouped_survival(p[rows], y[rows], u, cuts)
        return observed - means

    return _Curve(curves.grouped_survival(predicted, y, u, cuts)[0], outcome, predict, gaps)


def _check(procedure: Procedure) -> None:
    task = procedure.task
    if len(task.class_levels) > 2:
        raise InputError(f"The task has {len(task.class_levels)} classes. Calibrate one class against the rest.")
    if task.type == "classif" and "prob" not in procedure.learner.properties:
        raise InputError(f"{procedure.name} gives no probabilities. Wrap it in scikit-learn's CalibratedClassifierCV.")
    if np.ptp(procedure.weights):
        raise InputError("calibrate takes no weights or counts. Fit the model to data with a row for each case.")
    procedure.check()
    if task.type == "surv" and not procedure.gives_relative_risks():
        raise InputError(f"{procedure.name} is no Cox model, so its scores give no survival to calibrate.")


def _horizon(procedure: Procedure, u: float | None) -> float:
    y = procedure.task.y
    if u is None:
        raise InputError("u is needed: the time at which to calibrate the predicted survival, in the data's units.")
    if y.start is not None:
        raise InputError("The response has start times, so its rows have no survival from time 0 to calibrate.")
    horizon = number(u, "u")
    if horizon > y.time.max():
        raise InputError(f"u is {horizon:g}, but follow-up ends at {y.time.max():g}. Is it in the units of the times?")
    if (events := np.count_nonzero(y.event & (y.time <= horizon))) < 10:
        raise InputError(f"Only {events} events come by u={horizon:g}, and a curve needs 10. Choose a later time.")
    return horizon


@checks_names
def calibrate(
    model: Any,
    task: Task | None = None,
    B: int = 200,
    *,
    method: Literal["boot"] = "boot",
    u: float | None = None,
    predy: ArrayLike | None = None,
    cmethod: Literal["smooth", "KM"] = "smooth",
    m: int = 150,
    group: ArrayLike | None = None,
    cluster: ArrayLike | None = None,
    rng: RNG | None = None,
    parallel: Parallel = None,
    progress: bool | None = None,
    checkpoint: Folder = None,
) -> Calibration:
    """Compare what a model predicts with what is observed, corrected for optimism, as rms's `calibrate` does.

    The whole procedure, with any selection, tuning and preprocessing, is repeated in each sample.

    Parameters
    ----------
    model : formula model or learner
        A model from `lm`, `glm`, `coxph` or `stepAIC`, or any learner that `resample` takes.
    task : Task, optional
        The data. A formula model needs none, since it holds its own.
    B : int
        The number of bootstrap samples.
    method : {"boot"}
        Of rms's methods, only the optimism bootstrap is available.
    u : float, optional
        For a survival model, the time at which its predicted survival is checked.
    predy : array-like, optional
        The predicted values at which to give the curve. By default 50 span all but the most extreme predictions.
    cmethod : {"smooth", "KM"}
        For a survival model, whether to give a smooth curve or Kaplan-Meier estimates in groups.
    m : int
        The number of rows in each of those groups.
    group : array-like, optional
        A label for each row. Every sample then has as many rows of each label as the data have.
    cluster : array-like, optional
        A label for each row. Rows with one label are drawn together, as a task's blocks are.
    rng : RNG, optional
        The stream to draw the samples from. By default it is the global one.
    parallel : bool or int, optional
        The number of workers. The numbers are the same for any.
    progress : bool, optional
        Whether to show a progress bar. By default one appears in a slow, interactive run.
    checkpoint : path, optional
        A folder in which finished fits are kept, so that an interrupted run can go on.

    Returns
    -------
    Calibration
        `to_frame()` has the apparent and the corrected curve, and `plot` draws them.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.set_seed(1)
    >>> x = cw.runif(300)
    >>> curve = cw.calibrate(cw.glm("y ~ x", "binomial", {"x": x, "y": cw.rbinom(300, 1, x)}), B=20)
    >>> curve.errors["mean_absolute"] < 0.05
    True
    """
    choice(method, "method", ("boot",))
    run, source = Run(parallel, progress, checkpoint), stream(rng)
    bootstrap = Bootstrap.of(as_procedure(model, task), "calibrate", B, group, cluster, run)
    procedure, grouped = bootstrap.procedure, choice(cmethod, "cmethod", ("smooth", "KM")) == "KM"
    _check(procedure)
    if grouped and predy is not None:
        raise InputError("predy cannot be used with cmethod='KM', whose points are the groups' mean predictions.")
    if procedure.task.type == "surv":
        horizon, size = _horizon(procedure, u), whole_number(m, "m", 10) if grouped else None
        whole = bootstrap.apparent()
        curve = _survival_curve(procedure, whole, predy, horizon, size)
    elif u is not None or grouped:
        raise InputError("u and cmethod are for survival models.")
    else:
        whole = bootstrap.apparent()
        curve = _mean_curve(procedure, whole, predy)
    predicted, training, test = curve.predict(whole), [], []
    for samples in bootstrap.samples(source):
        for sample in samples:
            values = curve.predict(sample)
            training.append(curve.gaps(values, sample.rows))
            test.append(curve.gaps(values, whole.rows))
    figures = Optimism.of(curve.gaps(predicted, whole.rows), np.array(training), np.array(test))
    if not np.isfinite(figures.corrected).any():
        raise InputError(
            f"No point of the curve can be estimated. The predictions run from {predicted.min():.4g} to "
            f"{predicted.max():.4g}, and predy must lie among them."
        )
    failures = dict(bootstrap.failures)
    return Calibration(
        curve.predy, figures, predicted, curve.outcome, grouped, procedure.name, bootstrap.count, failures
    )

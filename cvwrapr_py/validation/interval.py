"""`cv_interval`: how well a procedure predicts, give or take what."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from cvwrapr_py.base.arguments import checks_names, choice, confidence_level, number, whole_number
from cvwrapr_py.base.printing import format_numbers, paragraph
from cvwrapr_py.base.result import Result
from cvwrapr_py.engine.runner import Run
from cvwrapr_py.errors import InputError
from cvwrapr_py.measures.choice import as_measure, as_measures, check_same_deviance, deviance_name, is_deviance
from cvwrapr_py.measures.measure import Measure
from cvwrapr_py.measures.roc_delong import normal_quantile
from cvwrapr_py.rng.shared import stream
from cvwrapr_py.validation.interval_formulas import Estimate
from cvwrapr_py.validation.interval_methods import Comparison, Found, by_conservative_z, by_corrected_t, by_nested_cv
from cvwrapr_py.validation.procedure import Procedure, as_procedures

if TYPE_CHECKING:
    from cvwrapr_py.engine.runner import Folder, Parallel
    from cvwrapr_py.rng.stream import RNG
    from cvwrapr_py.tasks.task import Task

Method = Literal["nested_cv", "corrected_t", "conservative_z"]
# Each method's options, with their defaults.
_OPTIONS: dict[str, dict[str, float]] = {
    "nested_cv": {"repeats": 25, "folds": 5},
    "corrected_t": {"repeats": 25, "ratio": 0.9},
    "conservative_z": {"repeats": 10, "inner_repeats": 15, "ratio": 0.9},
}
_IN_WORDS = {
    "nested_cv": "nested cross-validation, with {repeats} repeats of {folds} folds",
    "corrected_t": "the corrected resampled t, with {repeats} subsamples",
    "conservative_z": "the conservative Z, with {repeats} halvings and {inner_repeats} subsamples of each half",
}
_METHODS: dict[str, Callable[..., Found]] = {
    "nested_cv": by_nested_cv,
    "corrected_t": by_corrected_t,
    "conservative_z": by_conservative_z,
}
_CV_REPEATS = 5
_FEWEST_UNITS = 20
_FEWEST_OF_A_CLASS = 10


@dataclass(frozen=True, eq=False, repr=False)
class CVInterval(Result):
    """What `cv_interval` returns: `estimate`, `lower`, `upper`, and the standard error `se`.

    With two `learners`, they are for the first one's measure less the second's. `left_out` counts the splits on which
    a fit failed or the measure has no value.
    """

    estimate: float
    lower: float
    upper: float
    se: float
    conf_level: float
    measure: str
    minimize: bool | None
    learners: tuple[str, ...]
    method: Method
    options: dict[str, float]
    n: int
    blocks: int | None
    fits: int
    left_out: int

    def to_frame(self) -> pd.DataFrame:
        """One row, labelled by the measure."""
        columns = ("estimate", "lower", "upper", "se", "conf_level", "method")
        return pd.DataFrame({name: [getattr(self, name)] for name in columns}, index=[self.measure])

    def _verdict(self) -> str:
        if self.lower <= 0 <= self.upper:
            return "The interval holds 0, so these data do not show that either is better."
        if self.minimize is None:
            return "The interval does not hold 0."
        return f"The interval does not hold 0, and favours {self.learners[(self.estimate > 0) == self.minimize]}."

    def _printout(self, digits: int) -> list[str]:
        estimate, lower, upper = format_numbers([self.estimate, self.lower, self.upper], digits)
        subject = ", less that of ".join(self.learners)
        rows, new = f"all {self.n:,} rows", "new rows"
        if self.blocks is not None:
            rows, new = f"{rows} in {self.blocks:,} blocks", "new blocks"
        models = "the model that this procedure fits" if len(self.learners) == 1 else "the models that they fit"
        source = _IN_WORDS[self.method].format(**self.options)
        if "cv_repeats" in self.options:
            source = f"{self.options['cv_repeats']} repeats of cross-validation, and its interval from {source}"
        sentences = [
            f"This estimates how well {models} to {rows} will predict {new} from the same source.",
            f"It comes from {source}.",
            f"Any tuning, selection and preprocessing was repeated in each of the {self.fits:,} fits.",
        ]
        if self.left_out:
            sentences.append(f"{self.left_out} splits are left out: a fit failed or {self.measure} is undefined.")
        if len(self.learners) == 2:
            sentences.append(self._verdict())
        return [
            f"{self.measure} of {subject}: {estimate} ({100 * self.conf_level:g}% interval {lower} to {upper})\n",
            paragraph(*sentences),
        ]


@checks_names
def cv_interval(
    learner: Any,
    task: Task | None = None,
    measure: Any = None,
    method: Method | None = None,
    conf_level: float = 0.95,
    *,
    repeats: int | None = None,
    folds: int | None = None,
    ratio: float | None = None,
    inner_repeats: int | None = None,
    rng: RNG | None = None,
    parallel: Parallel = None,
    progress: bool | None = None,
    checkpoint: Folder = None,
) -> CVInterval:
    """Estimate how well a procedure's model will predict new rows, with a confidence interval.

    The learner's tuning, selection and preprocessing are repeated in every fit, and the task's blocks stay whole.
    Given the same options and seed, each named method gives the figures of R's mlr3inferr.

    Parameters
    ----------
    learner : learner, or list of two
        Anything that `resample` takes. Two learners give an interval for the first's measure less the second's.
    task : Task, optional
        The data. A model from `lm`, `glm`, `coxph` or `stepAIC` needs none, since it holds its own.
    measure : str, Measure or callable, optional
        By default "mse", "mmce" or "cindex".
    method : {"conservative_z", "nested_cv", "corrected_t"}, optional
        The default is the conservative Z, which is the safest, around a steadier estimate from 5 repeats of
        cross-validation. Nested cross-validation is narrower, and needs a measure that is a mean over rows. The
        corrected t takes the fewest fits.
    conf_level : float
        The confidence level.
    repeats : int, optional
        The number of halvings (10), of repeats of the nested folds (25), or of the corrected t's subsamples (25).
    folds : int, optional
        For nested cross-validation, the number of folds (5).
    ratio : float, optional
        For the other two methods, the share of the rows that a subsample trains on (0.9).
    inner_repeats : int, optional
        For the conservative Z, the number of subsamples of all rows and of each half (15).
    rng : RNG, optional
        The stream to draw the splits from. By default it is the global one.
    parallel : bool or int, optional
        The number of workers. The numbers are the same for any.
    progress : bool, optional
        Whether to show a progress bar. By default one appears in a slow, interactive run.
    checkpoint : path, optional
        A folder in which finished fits are kept, so that an interrupted run can go on.

    Returns
    -------
    CVInterval
        `estimate`, `lower` and `upper`, which stay within the measure's range.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.set_seed(1)
    >>> x = cw.rnorm(200)
    >>> found = cw.cv_interval(cw.lm("y ~ x", {"x": x, "y": x + cw.rnorm(200)}))
    >>> found.lower < 1 < found.upper
    True
    """
    level = confidence_level(conf_level, "conf_level")
    procedures = as_procedures(learner, task)
    first = procedures[0]
    chosen = _measure(measure, procedures)
    given = {"repeats": repeats, "folds": folds, "ratio": ratio, "inner_repeats": inner_repeats}
    if method is None:
        method, options = "conservative_z", _options("conservative_z", given) | {"cv_repeats": _CV_REPEATS}
    else:
        options = _options(choice(method, "method", _METHODS), given)
    first.check_size("cv_interval", _FEWEST_UNITS, _FEWEST_OF_A_CLASS)
    # The root of a mean over rows gets its interval from that mean's, by the delta method.
    is_root = method == "nested_cv" and chosen.id == "rmse" and chosen.own is None and len(procedures) == 1
    scored = as_measure("mse", "gaussian") if is_root else chosen
    comparison = Comparison(procedures, scored, Run(parallel, progress, checkpoint))
    found, fits, left_out = _METHODS[method](comparison, stream(rng), **options)
    if is_root:
        root = math.sqrt(max(found.value, 0))
        found = Estimate(root, found.error / (2 * root) if root else 0.0)
    margin, (low, high) = _margin(found, level, chosen, first), chosen.bounds
    if len(procedures) == 2:
        low, high = low - high, high - low
    estimate, lower, upper = np.clip([found.value, found.value - margin, found.value + margin], low, high).tolist()
    return CVInterval(
        estimate=estimate,
        lower=lower,
        upper=upper,
        se=found.error,
        conf_level=level,
        measure=chosen.id,
        minimize=chosen.minimize,
        learners=tuple(procedure.name for procedure in procedures),
        method=method,
        options=options,
        n=first.task.size,
        blocks=None if first.task.blocking is None else first.units,
        fits=fits * len(procedures),
        left_out=left_out,
    )


def _measure(given: Any, procedures: list[Procedure]) -> Measure:
    first = procedures[0]
    families = [procedure.learner.scored_family(procedure.task) for procedure in procedures]
    # Of "poisson" and poisson(), the name gives a deviance that serves both.
    measures = as_measures(given, first.task.target, next((f for f in families if isinstance(f, str)), families[0]))
    if len(measures) != 1:
        raise InputError(f"measure must be one measure, not {len(measures)}. Call cv_interval for each.")
    if measures[0].aggr not in ("test.mean", "test.rmse"):
        raise InputError(f"measure is aggregated by {measures[0].aggr}, but the interval is for its mean on test rows.")
    if is_deviance(measures[0]):
        check_same_deviance(procedures[-1].name, deviance_name(families[-1]), deviance_name(families[0]))
    for procedure in procedures:
        procedure.check(measures)
    return measures[0]


def _options(method: str, given: dict[str, Any]) -> dict[str, Any]:
    options = dict(_OPTIONS[method])
    for name, value in given.items():
        if value is None:
            continue
        if name not in options:
            raise InputError(f"{name} has no meaning for method={method!r}, which takes {list(options)}.")
        if name == "ratio":
            options[name] = number(value, name, 2 / 3 if method == "conservative_z" else 0.5, 0.99)
        elif name == "folds":
            options[name] = whole_number(value, name, 3, 100)
        else:
            options[name] = whole_number(value, name, 2, 10_000)
    return options


def _margin(found: Estimate, level: float, measure: Measure, procedure: Procedure) -> float:
    if not found.error and measure.bounds == (0, 1):
        # No split differed, as when no row was ever misclassified. This is the exact limit for 0 in that many trials.
        trials = procedure.units if measure.kind == "row" else min(procedure.class_sizes().values(), default=1)
        return 1 - ((1 - level) / 2) ** (1 / trials)
    # Blocks can be so few that their variance is itself uncertain.
    df = found.df if procedure.task.blocking is None else min(found.df, procedure.units - 1)
    if df == math.inf:
        return found.error * normal_quantile(level)
    from scipy.special import stdtrit

    return found.error * float(stdtrit(df, (1 + level) / 2))

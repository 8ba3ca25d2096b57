"""`trainControl`: how `train` resamples, scores and chooses."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cvwrapr_py.base.arguments import check_names, checks_names, choice, flag, number, whole_number
from cvwrapr_py.base.arrays import Floats, Ints, read_only
from cvwrapr_py.base.result import Result
from cvwrapr_py.caret import selection, summaries
from cvwrapr_py.data.labels import Factor
from cvwrapr_py.errors import CVWarning, InputError, InputTypeError, warn
from cvwrapr_py.splits.caret import RowSets, TimeSlices, numbered, training_share

Scheme = Literal["boot", "boot632", "cv", "repeatedcv", "LGOCV", "LOOCV", "timeslice", "none"]
Kept = Literal["all", "final", "none"]
SummaryFunction = Callable[..., Mapping[str, float] | pd.Series]
Index = Mapping[str, ArrayLike] | Sequence[ArrayLike]
_SCHEMES = {scheme.lower(): scheme for scheme in get_args(Scheme)}
_SHORT_NAMES = {
    "boot": "Bootstrap",
    "boot632": "Bootstrap 632 Rule",
    "cv": "Cross-Validation",
    "repeatedcv": "Repeated Cross-Validation",
    "LGOCV": "Repeated Train/Test Splits",
    "LOOCV": "Leave-One-Out Cross-Validation",
    "timeslice": "Rolling Forecasting Origin Resampling",
}
_PREPROCESSING = ("thresh", "pcaComp", "freqCut", "uniqueCut", "rangeBounds", "cutoff")
_FOR_OTHER_STEPS = ("ICAcomp", "k")  # caret's default list has them, so scripts repeat them


@dataclass(frozen=True, eq=False, repr=False)
class TrainControl(Result):
    """The checked arguments of `trainControl`. A built-in function is held by its name."""

    method: Scheme
    number: int
    repeats: int
    p: float
    search: Literal["grid", "random"]
    initialWindow: int | None
    horizon: int
    fixedWindow: bool
    skip: int
    verboseIter: bool
    returnResamp: Kept
    savePredictions: Kept
    classProbs: bool
    summaryFunction: str | SummaryFunction
    selectionFunction: str | Callable[..., int]
    preProcOptions: dict[str, Any]
    sampling: Literal["down", "up"] | None
    index: dict[str, Ints] | None
    indexOut: dict[str, Ints] | None
    indexFinal: Ints | None
    predictionBounds: tuple[float | bool, float | bool]
    seeds: tuple[Ints, ...] | None
    allowParallel: bool
    drawn_for: int | None = None  # the number of rows that `index` was drawn for, if it says so

    _dispensable = ("summaryFunction", "selectionFunction")

    def to_frame(self) -> pd.DataFrame:
        """One row, with a column for each setting that is a single value."""
        settings = {field.name: getattr(self, field.name) for field in fields(self)}
        return pd.DataFrame([{name: value for name, value in settings.items() if np.isscalar(value)}])

    def _printout(self, digits: int) -> list[str]:
        return [f"{name}: {column[0]}" for name, column in self.to_frame().items()]

    def bounds(self, outcome: Factor | Floats) -> tuple[float, float]:
        """The limits of numeric predictions."""
        if isinstance(outcome, Factor):
            return -np.inf, np.inf
        margin = 0.05 * np.ptp(outcome)
        low, high = self.predictionBounds
        if isinstance(low, bool):
            low = outcome.min() - margin if low else -np.inf
        if isinstance(high, bool):
            high = outcome.max() + margin if high else np.inf
        return low, high

    @property
    def short_name(self) -> str:
        return _SHORT_NAMES[self.method]

    def describe(self, count: int) -> str:
        """caret's words for the scheme, when it has `count` splits."""
        window = "a" if self.fixedWindow else "no"
        return {
            "none": "None",
            "cv": f"Cross-Validated ({self.number} fold)",
            "repeatedcv": f"Cross-Validated ({self.number} fold, repeated {self.repeats} times)",
            "LGOCV": f"Repeated Train/Test Splits Estimated ({count} reps, {round(100 * self.p, 1):g}%)",
            "LOOCV": "Leave-One-Out Cross-Validation",
            "timeslice": f"Rolling Forecasting Origin Resampling ({self.horizon} held-out with {window} fixed window)",
        }.get(self.method, f"Bootstrapped ({count} reps)")


def _whole_numbers(values: Any, name: str) -> Ints:
    array = np.atleast_1d(values)
    if array.ndim != 1 or not len(array) or array.dtype.kind not in "iuf" or (array % 1 != 0).any():
        raise InputError(f"{name} must be a vector of whole numbers, and not empty.")
    return read_only(array.astype(np.int64))


def _row_sets(sets: Index | None, name: str) -> dict[str, Ints] | None:
    if sets is None:
        return None
    if isinstance(sets, TimeSlices):
        raise InputError("createTimeSlices gives both sides: pass its 'train' as index, and its 'test' as indexOut.")
    if not isinstance(sets, Mapping | list | tuple) or not len(sets):
        raise InputTypeError(f"{name} must be a dict or a list, with a vector of 0-based rows for each split.")
    named = sets if isinstance(sets, Mapping) else dict(zip(numbered("Resample", len(sets)), sets, strict=True))
    if any(np.ndim(rows) == 0 for rows in named.values()):
        raise InputTypeError(f"{name} must hold a vector of rows for each split. For one split, put it in a list.")
    return {str(label): _whole_numbers(rows, f"{name}[{label!r}]") for label, rows in named.items()}


def _function(given: Any, name: str, built_in: Mapping[str, Any]) -> Any:
    if callable(given):
        return next((label for label, function in built_in.items() if function is given), given)
    return choice(given, name, built_in)


def _seeds(seeds: Any) -> tuple[Ints, ...] | None:
    if seeds is None:
        return None
    if not isinstance(seeds, list | tuple | np.ndarray):
        raise InputTypeError("seeds must be a list, with seeds for each split and one more. For one seed, use rng=.")
    return tuple(_whole_numbers(part, f"seeds[{k}]") for k, part in enumerate(seeds))


def _bounds(bounds: Any) -> tuple[float | bool, float | bool]:
    if not isinstance(bounds, list | tuple | np.ndarray) or len(bounds) != 2:
        raise InputError(f"predictionBounds must be a lower and an upper bound, not {bounds!r}.")

    def read(bound: Any) -> float | bool:
        if bound is None or bound != bound:
            return False
        return bool(bound) if isinstance(bound, bool | np.bool_) else number(bound, "predictionBounds")

    low, high = map(read, bounds)
    if isinstance(low, float) and isinstance(high, float) and low > high:
        raise InputError(f"predictionBounds has its lower bound, {low:g}, above its upper bound.")
    return low, high


@checks_names
def trainControl(
    method: Scheme = "boot",
    number: int | None = None,
    repeats: int | None = None,
    p: float = 0.75,
    search: Literal["grid", "random"] = "grid",
    initialWindow: int | None = None,
    horizon: int = 1,
    fixedWindow: bool = True,
    skip: int = 0,
    verboseIter: bool = False,
    returnData: bool = True,
    returnResamp: Kept = "final",
    savePredictions: bool | Kept = False,
    classProbs: bool = False,
    summaryFunction: SummaryFunction = summaries.defaultSummary,
    selectionFunction: Literal["best", "oneSE", "tolerance"] | Callable[..., int] = "best",
    preProcOptions: Mapping[str, Any] | None = None,
    sampling: Literal["down", "up"] | None = None,
    index: Index | None = None,
    indexOut: Index | None = None,
    indexFinal: ArrayLike | None = None,
    *,
    predictionBounds: Sequence[float | bool | None] = (False, False),
    seeds: Sequence[ArrayLike] | None = None,
    trim: bool = False,
    allowParallel: bool = True,
) -> TrainControl:
    """The settings of `train`.

    Parameters
    ----------
    method : {"boot", "boot632", "cv", "repeatedcv", "LGOCV", "LOOCV", "timeslice", "none"}
        The resampling scheme. "none" fits one candidate to all rows, and scores nothing.
    number : int, optional
        The number of folds, 10 by default, or of bootstrap samples or LGOCV splits, 25 by default.
    repeats : int, optional
        The number of repeats of "repeatedcv", 1 by default.
    p : float
        The share of rows that "LGOCV" trains on.
    search : {"grid", "random"}
        Whether the default candidates are a grid, or `tuneLength` random points.
    initialWindow, horizon, fixedWindow, skip
        The arguments of `createTimeSlices`, for "timeslice".
    verboseIter : bool
        Whether to show progress, and the choice that is made.
    returnData, trim : bool
        They make R's result smaller, and change nothing here.
    returnResamp : {"final", "all", "none"}
        The candidates whose scores on each split are in the result's `resample`.
    savePredictions : bool or {"all", "final", "none"}
        The candidates whose held-out predictions are in the result's `pred`. True means "all".
    classProbs : bool
        Whether held-out rows also get class probabilities.
    summaryFunction : callable
        Scores one split. Your own takes `(data, lev, model)`, as `twoClassSummary` does, and returns a dict of scores.
    selectionFunction : {"best", "oneSE", "tolerance"} or callable
        Chooses a candidate. Your own takes `(x, metric, maximize)`, as `best` does, and returns a 0-based position.
    preProcOptions : dict, optional
        Arguments of `preProcess`, such as `thresh`.
    sampling : {"down", "up"}, optional
        Make the classes equally large in each training set, by dropping or by repeating rows.
    index, indexOut : dict or list of vectors, optional
        The 0-based training rows and test rows of each split. The test rows default to all others.
    indexFinal : vector, optional
        The 0-based rows that the final model is fitted to. The default is all.
    predictionBounds : pair
        Limits for numeric predictions. Each is a number, None, or True for the outcome's range widened by 5%.
    seeds : list of vectors, optional
        For each split, a seed for each fit, and lastly one for the final fit. By default they are drawn.
    allowParallel : bool
        False runs the splits in sequence, whatever `train` is told.

    Returns
    -------
    TrainControl

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.caret.trainControl("repeatedcv", repeats=3).number
    10
    """
    scheme: Any = choice(_SCHEMES.get(str(method).lower(), method), "method", _SCHEMES.values())
    in_folds = scheme in ("cv", "repeatedcv")
    if repeats is not None and scheme != "repeatedcv":
        warn(CVWarning(f"repeats has no meaning for method={scheme!r}, and is not used. It is for 'repeatedcv'."))
    if scheme == "timeslice" and initialWindow is None and (index is None or indexOut is None):
        raise InputError("method='timeslice' needs initialWindow, the number of rows in the first training set.")
    training, testing = _row_sets(index, "index"), _row_sets(indexOut, "indexOut")
    if testing is not None and (training is None or len(training) != len(testing)):
        raise InputError("indexOut needs index, with as many splits.")
    if isinstance(index, RowSets) and index.side == "test" and indexOut is None:
        warn(
            CVWarning(
                "index takes training rows, but these are createFolds' held-out rows. So, as in caret, each model "
                "trains on one fold and is scored on all the others. For cross-validation, pass returnTrain=True."
            )
        )
    options = {name: value for name, value in dict(preProcOptions or {}).items() if name not in _FOR_OTHER_STEPS}
    check_names(options, _PREPROCESSING, "preProcOptions")
    if "rangeBounds" in options:
        options["rangeBounds"] = tuple(np.ravel(options["rangeBounds"]).tolist())
    if not isinstance(savePredictions, str):
        savePredictions = "all" if flag(savePredictions, "savePredictions") else "none"
    for name, value, allowed in (
        ("search", search, ("grid", "random")),
        ("returnResamp", returnResamp, get_args(Kept)),
        ("savePredictions", savePredictions, get_args(Kept)),
        ("sampling", "down" if sampling is None else sampling, ("down", "up")),
    ):
        choice(value, name, allowed)
    built_in = {name: getattr(summaries, name) for name in summaries.SUMMARIES}
    return TrainControl(
        method=scheme,
        number=(10 if in_folds else 25) if number is None else whole_number(number, "number", 1 + in_folds),
        repeats=1 if repeats is None or scheme != "repeatedcv" else whole_number(repeats, "repeats", 1),
        p=training_share(p),
        search=search,
        initialWindow=initialWindow,
        horizon=whole_number(horizon, "horizon", 1),
        fixedWindow=flag(fixedWindow, "fixedWindow"),
        skip=whole_number(skip, "skip"),
        verboseIter=flag(verboseIter, "verboseIter"),
        returnResamp=returnResamp,
        savePredictions=savePredictions,
        classProbs=flag(classProbs, "classProbs"),
        summaryFunction=_function(summaryFunction, "summaryFunction", built_in),
        selectionFunction=_function(selectionFunction, "selectionFunction", selection.RULES),
        preProcOptions=options,
        sampling=sampling,
        index=training,
        indexOut=testing,
        indexFinal=None if indexFinal is None else _whole_numbers(indexFinal, "indexFinal"),
        predictionBounds=_bounds(predictionBounds),
        seeds=_seeds(seeds),
        allowParallel=flag(allowParallel, "allowParallel"),
        drawn_for=index.n if isinstance(index, RowSets) else None,
    )

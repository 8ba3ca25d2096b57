"""`tuneParams` searches once, and `makeTuneWrapper` makes a learner that searches in every training set."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from cvwrapr_py.base.arguments import checks_names
from cvwrapr_py.engine.protocol import Learner
from cvwrapr_py.engine.runner import Folder, Parallel, Run
from cvwrapr_py.errors import InputTypeError
from cvwrapr_py.learners.make import as_learner
from cvwrapr_py.learners.search import Choices, TuneControl, as_ranges
from cvwrapr_py.learners.tune_result import TuneResult
from cvwrapr_py.learners.tuning import TuneWrapper
from cvwrapr_py.measures.choice import as_measures, check_direction
from cvwrapr_py.rng.shared import stream
from cvwrapr_py.rng.stream import RNG
from cvwrapr_py.splits.description import MethodName, ResampleDesc, makeResampleDesc
from cvwrapr_py.splits.instance import ResampleInstance, as_instance
from cvwrapr_py.splits.splitter import Splitter, SplitterLike
from cvwrapr_py.tasks.task import Task, as_task


def _wrapper(learner: Any, resampling: Any, measures: Any, par_set: Any, control: Any) -> TuneWrapper:
    inner, chosen, ranges = as_learner(learner), as_measures(measures, None), as_ranges(par_set)
    if chosen:
        check_direction(chosen[0])
    if not isinstance(control, TuneControl | None):
        raise InputTypeError(f"control must come from makeTuneControlGrid or makeTuneControlRandom, not {control!r}.")
    control = control or TuneControl(resolution=10)
    control.count(ranges)
    for name, values in ranges.items():
        for value in values.grid(2) if isinstance(values, Choices) else values.grid(1):
            inner.with_parameters({name: value})
    return TuneWrapper(
        id=f"{inner.id}.tuned",
        longer_id=inner.longer_id and f"{inner.longer_id}.tuned",
        type=inner.type,
        predict_type=inner.predict_type,
        predict_threshold=inner.predict_threshold,
        learner=inner,
        resampling=resampling,
        measures=chosen,
        ranges=ranges,
        control=control,
    )


@checks_names
def makeTuneWrapper(
    learner: Any,
    resampling: ResampleDesc | MethodName | SplitterLike,
    measures: Any = None,
    par_set: Mapping[str, Any] | None = None,
    control: TuneControl | None = None,
    show_info: bool | None = None,
) -> Learner:
    """Make a learner that tunes itself on each training set, and then refits the winner to all of it.

    Parameters
    ----------
    learner : learner
        One of mlr's names, a scikit-learn estimator, a fitted formula model, a `train_fun` such as `glmnet`, or a
        result of `makeLearner` or `makeTuneWrapper`.
    resampling : ResampleDesc, str or splitter
        How each training set is split for the search. For rows in order of time, pass scikit-learn's `TimeSeriesSplit`.
    measures : measure or list of measures, optional
        The first decides. By default, the one that is usual for the task.
    par_set : dict
        For each parameter, a list of values, a scipy.stats distribution or an interval.
    control : TuneControl, optional
        From `makeTuneControlGrid`, the default, or `makeTuneControlRandom`.
    show_info : bool, optional
        Accepted for scripts from mlr. Nothing is printed.

    Returns
    -------
    Learner

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> cw.makeTuneWrapper("classif.kknn", cw.makeResampleDesc("CV", iters=3), par_set={"k": [1, 3]}).id
    'classif.kknn.tuned'
    """
    inner: ResampleDesc | Splitter
    if isinstance(resampling, ResampleDesc | str):
        inner = makeResampleDesc(resampling) if isinstance(resampling, str) else resampling
    elif hasattr(resampling, "get_n_splits") and not isinstance(resampling, ResampleInstance):
        inner = Splitter(resampling)
    else:
        raise InputTypeError(
            "resampling must come from makeResampleDesc or be a scikit-learn splitter, since each training set gets "
            "its own splits."
        )
    return _wrapper(learner, inner, measures, par_set, control)


@checks_names
def tuneParams(
    learner: Any,
    task: Task,
    resampling: Any,
    measures: Any = None,
    par_set: Mapping[str, Any] | None = None,
    control: TuneControl | None = None,
    show_info: bool | None = None,
    *,
    rng: RNG | None = None,
    parallel: Parallel = None,
    progress: bool | None = None,
    checkpoint: Folder = None,
) -> TuneResult:
    """Search once, on the whole task. The best score is optimistic: resample a tune wrapper for an honest one.

    Parameters
    ----------
    learner : learner
        One of mlr's names, a scikit-learn estimator, a fitted formula model, a `train_fun` such as `glmnet`, or a
        result of `makeLearner` or `makeTuneWrapper`.
    task : Task
        The data.
    resampling : resampling
        A result of `makeResampleDesc` or `makeResampleInstance`, a scheme's name, a fold label for each row, a
        scikit-learn splitter, or a list of (train, test) pairs.
    measures : measure or list of measures, optional
        The first decides. By default, the one that is usual for the task.
    par_set : dict
        For each parameter, a list of values, a scipy.stats distribution or an interval. The lambdas of a path, and
        the rounds of boosting, come from one fit.
    control : TuneControl, optional
        From `makeTuneControlGrid`, the default, or `makeTuneControlRandom`.
    show_info : bool, optional
        mlr's name for `progress`.
    rng : RNG, optional
        The stream to draw from, by default the global one.
    parallel : bool or int, optional
        The number of workers, or True for all cores. By default, our own large fits use threads.
    progress : bool, optional
        Whether to show a progress bar. By default, one appears after two seconds.
    checkpoint : path, optional
        A folder in which finished splits are kept, so that an interrupted run goes on where it stopped.

    Returns
    -------
    TuneResult
        It has the best point `x`, its scores `y`, every point in `opt_path`, and a plot.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> task = cw.makeClassifTask(data={"x": [1, 2, 3, 7, 8, 9], "y": list("aaabbb")}, target="y")
    >>> cw.tuneParams("classif.kknn", task, "LOO", par_set={"k": [1, 3, 5]})
    Tune result:
    Op. pars: k=1
    mmce.test.mean=0.0000000
    Positive class: a
    """
    wrapper = _wrapper(learner, None, measures, par_set, control)
    wrapper.check(as_task(task))
    splits = as_instance(resampling, task, rng).splits
    wrapper.control.count(wrapper.ranges, len(splits))
    run = Run(parallel, show_info if progress is None else progress, checkpoint)
    return wrapper.search(task, splits, stream(rng), run)

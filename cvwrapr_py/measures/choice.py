"""From what users pass as measures to measures that suit a task."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from cvwrapr_py.base.arguments import nearest
from cvwrapr_py.data.labels import label_text
from cvwrapr_py.errors import InputError
from cvwrapr_py.families.distributions import Family, family_kind
from cvwrapr_py.measures.measure import Measure, registered
from cvwrapr_py.measures.own import OwnFunction
from cvwrapr_py.tasks.task import Target

_DEFAULT = {"classif": "mmce", "regr": "mse", "surv": "cindex"}
# mlr's other measures, and what gives them. The nearest of our names would be another measure.
_IN_SCIKIT_LEARN = {
    "bac": "balanced_accuracy_score",
    "mcc": "matthews_corrcoef",
    "kappa": "cohen_kappa_score",
    "wkappa": "cohen_kappa_score",
    "mape": "mean_absolute_percentage_error",
    "medae": "median_absolute_error",
    "msle": "mean_squared_log_error",
    "rmsle": "root_mean_squared_log_error",
    "expvar": "explained_variance_score",
}
_OTHERS = "tp tn fp fn fdr gmean gpr sse sae medse rrse rae arsq kendalltau spearmanrho lsr qsr ssr iauc ibrier"
_OTHERS += " brier.scaled cindex.uno iauc.uno timetrain timepredict timeboth featperc meancosts mcp"


def _hint(name: str, known: Sequence[str]) -> str:
    if name in _IN_SCIKIT_LEARN:
        return f" For mlr's {name}, pass the function sklearn.metrics.{_IN_SCIKIT_LEARN[name]}."
    if name in _OTHERS.split() or name.startswith(("multiclass.", "multilabel.")):
        return f" mlr's {name} is not built in. Write it with makeMeasure."
    if any(measure.id == name for measure in registered("mlr")):
        return ""
    return nearest(name, known)


def _not_available(name: Any, family: str | None, package: str, argument: str) -> InputError:
    usable = (measure.id for measure in registered(package) if family is None or family in measure.families)
    known = list(dict.fromkeys(usable))
    where = "" if family is None else f" for the {family} family"
    return InputError(
        f"{argument} {name!r} is not available{where}, which has {known}, and takes functions too."
        f"{_hint(str(name), known)}"
    )


def as_measure(given: Any, family: str | None = None, package: str = "mlr", argument: str = "measures") -> Measure:
    """From a Measure, a function or a name. If packages share the name, it has the meaning that `package` gives it."""
    if isinstance(given, Measure):
        if family is None or family in given.families:
            return given
        if given.key is None:
            raise _not_available(given.id, family, package, argument)
        # It was named before the family was known, as by setAggregation.
        found = as_measure(given.key[1].partition(" for ")[0], family, given.key[0], argument)
        return replace(found, id=given.id, aggr=given.aggr)
    if callable(given):
        own = OwnFunction.of(given, {})
        name = getattr(getattr(given, "func", given), "__name__", type(given).__name__)
        return Measure(name.strip("<>"), None, needs=own.needs, own=own)
    if isinstance(given, str):
        for measure in registered(package):
            if measure.id == given and (family is None or family in measure.families):
                return measure
    raise _not_available(given, family, package, argument)


def suited(measure: Measure, target: Target, argument: str = "measures") -> Measure:
    """The measure for this target's positive class."""
    levels = target.levels
    if "two classes" in measure.needs and len(levels) != 2:
        raise InputError(f"{argument} has {measure.id!r}, which needs two classes, but the task has {len(levels)}.")
    coded = {label_text(level).upper() for level in levels} in ({"0", "1"}, {"FALSE", "TRUE"})
    if "chosen positive" in measure.needs and target.guessed and coded:
        raise InputError(
            f"{measure.id} depends on which class is positive, and mlr would take {levels[0]!r}. "
            f"Make the task with positive={levels[1]!r} or positive={levels[0]!r}."
        )
    return replace(measure, positive=target.positive or 0) if "positive" in measure.needs else measure


def as_measures(measures: Any, target: Target | None, family: str | Family | None = None) -> tuple[Measure, ...]:
    """With no target, there is no default and nothing to check against. `family` is the learner's, if it has one."""
    if measures is None:
        if target is None:
            return ()
        measures = _DEFAULT[target.type]
    if isinstance(measures, Mapping):  # an R list with names, which mlr ignores too
        measures = list(measures.values())
    kind = None if target is None else family_kind(family or target.family)
    found = [as_measure(one, kind) for one in (measures if isinstance(measures, list | tuple) else [measures])]
    ids = [measure.id for measure in found]
    if not ids or len(set(ids)) < len(ids):
        raise InputError(
            f"measures must be one or more with distinct ids, not {ids}. makeMeasure gives a function an id."
        )
    if target is None:
        return tuple(found)
    for measure in found:
        # A name that mlr keeps for regression would silently mean cvwrapr's sum over classes.
        if target.levels and measure.key and measure.key[1].startswith(("mse ", "mae ")):
            raise InputError(f"measures has {measure.id!r}, but a classif task takes 'brier' or 'mmce' in its place.")
    return tuple(suited(measure, target) for measure in found)


def is_deviance(measure: Measure) -> bool:
    return measure.key is not None and measure.key[1].startswith("deviance ")


def deviance_name(family: str | Family) -> str:
    """The same for families whose deviances can be compared."""
    if isinstance(family, str):
        return family
    return f"Tweedie({family.parameter:g})" if family.family == "Tweedie" else family.family


def check_same_deviance(id: str, own: str, first: str) -> None:
    if own != first:
        raise InputError(
            f"{id} has a {own} deviance and the first learner a {first} one, which cannot be compared. "
            "Use 'mse' or 'mae', or write one deviance for all with makeMeasure."
        )


def check_direction(measure: Measure) -> None:
    if measure.minimize is None:
        raise InputError(
            f"Tuning must know whether {measure.id} is better low or high. "
            f"Pass makeMeasure({measure.id!r}, minimize=..., fun=...)."
        )


def needs_prob(measures: Sequence[Measure]) -> str | None:
    """The id of the first measure that needs probabilities."""
    return next((measure.id for measure in measures if "prob" in measure.needs), None)

"""R's calls of caret's functions."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from cvwrapr_py import caret
from cvwrapr_py.caret.control import TrainControl
from cvwrapr_py.caret.fit import Train
from cvwrapr_py.caret.tuning import Tuning
from cvwrapr_py.data.columns import read_column
from cvwrapr_py.data.labels import label_text
from cvwrapr_py.errors import InputTypeError
from cvwrapr_py.rbridge.arguments import Translation, doubles, factor, plain, r_name
from cvwrapr_py.rbridge.call import Arguments, Call, passing
from cvwrapr_py.rbridge.model_calls import data_frame, formula_record
from cvwrapr_py.rds.language import call, call_in, symbol
from cvwrapr_py.rds.records import RObject, name_lists, named_list, numbers, text
from cvwrapr_py.survival.surv import as_surv, is_survival

# train attaches packages, whose names would then mask those in the user's session.
_TRAIN = """
function(...) {
  made <- sys.call()
  made[[1]] <- quote(caret::train)
  before <- search()
  on.exit(for (name in setdiff(search(), before)) detach(name, character.only = TRUE))
  eval(made, parent.frame())
}
"""
_SETTINGS = (
    *("method", "number", "repeats", "p", "search", "initialWindow", "horizon", "fixedWindow", "skip"),
    *("returnResamp", "savePredictions", "classProbs", "sampling"),
)


def _outcome(t: Translation, value: Any, name: str) -> Any:
    """Numbers stay numbers. Anything else is a factor, with our order of levels."""
    if is_survival(value):
        return plain(as_surv(value), name)
    is_numeric = read_column(value, name).kind in ("integer", "double")
    return doubles(value, name) if is_numeric else factor(value, name, drop_unused=False)


def _confusion_call(t: Translation, given: Arguments, ours: Any) -> Arguments:
    if not isinstance(ours, caret.ConfusionMatrix):
        raise InputTypeError("cross_check takes confusionMatrix of classes or of a table. Check the call of train.")
    levels = [label_text(level) for level in ours.table.index]
    out: Arguments = {}
    if given.get("reference") is None:
        out["data"] = numbers(ours.table).having({"dimnames": name_lists(levels, levels), "class": text("table")})
    for name in ("data", "reference") if given.get("reference") is not None else ():
        column = read_column(given[name], name)
        values = column.array if column.levels is None else np.array([*column.levels, None], object)[column.array]
        labels = [None if missing else label_text(v) for v, missing in zip(values, column.missing(), strict=True)]
        out[name] = plain(pd.Categorical(labels, levels), name)
    if given.get("positive") is not None:
        out["positive"] = text(label_text(given["positive"]))
    if isinstance(prevalence := given.get("prevalence"), dict):
        out["prevalence"] = numbers(list(prevalence.values()), map(label_text, prevalence))
    elif prevalence is not None:
        out["prevalence"] = numbers(prevalence)
    return out


def _row_sets(sets: dict[str, Any]) -> RObject:
    return named_list({name: numbers(rows + 1) for name, rows in sets.items()})


def _control(t: Translation, control: TrainControl) -> RObject:
    """The call of `trainControl`, with nothing that train has drawn, so that R draws for itself."""
    out = {name: plain(getattr(control, name), name) for name in _SETTINGS if getattr(control, name) is not None}
    if control.method != "repeatedcv":
        del out["repeats"]
    for name in ("summaryFunction", "selectionFunction"):
        chosen = getattr(control, name)
        if not isinstance(chosen, str):
            out[name] = t.variable(name, t.function(name, "function(data, ...) ..."))
        else:  # caret knows its own rules of selection only by name
            out[name] = text(chosen) if name == "selectionFunction" else call_in("caret", chosen)
    for name in ("index", "indexOut"):
        if (sets := getattr(control, name)) is not None:
            out[name] = t.variable(name, _row_sets(sets))
    if control.indexFinal is not None:
        out["indexFinal"] = t.variable("indexFinal", numbers(control.indexFinal + 1))
    if control.seeds is not None:
        out["seeds"] = t.variable("seeds", RObject("list", [numbers(seeds) for seeds in control.seeds]))
    if control.preProcOptions:
        out["preProcOptions"] = t.variable("preProcOptions", plain(control.preProcOptions, "preProcOptions"))
    return call("caret::trainControl", **out, allowParallel=numbers(False))


def _training_rows(t: Translation, given: Arguments, ours: Train) -> Arguments:
    """The rows that we used. A formula's response goes as we read it, so that its classes keep our order."""
    study, tuning = ours.study, ours.learner
    assert isinstance(tuning, Tuning)
    y = numbers(study.y)
    if ours.levels:
        y = plain(pd.Categorical.from_codes(study.y, [label_text(level) for level in ours.levels]), "y")
    out = {} if study.weights is None else {"weights": t.variable("(weights)", numbers(study.weights))}
    if tuning.formula is None:
        return {"x": data_frame(t, study.table, "x"), "y": y} | out
    predictors = formula_record(tuning.formula).value[-1][1]
    rows = data_frame(t, study.table, more={"(y)": y})
    return {"0": call("~", symbol("(y)"), predictors), "data": rows, "na.action": symbol("na.pass")} | out


def _train_call(t: Translation, given: Arguments, ours: Train) -> Arguments:
    tuning = ours.learner
    assert isinstance(tuning, Tuning)
    if not isinstance(tuning.method, str):
        raise InputTypeError(f"method must be one of caret's names, since R has no counterpart of {tuning.id}.")
    out = _training_rows(t, given, ours) | {"method": text(tuning.method)}
    out["trControl"] = _control(t, given.get("trControl") or caret.trainControl())
    if tuning.grid is not None:
        out["tuneGrid"] = plain(pd.DataFrame(list(tuning.grid)).rename(columns=r_name), "tuneGrid")
    if tuning.preprocessing is not None:
        out["preProcess"] = text(tuning.preprocessing.steps)
    out |= passing()(t, {name: given.get(name) for name in ("metric", "maximize", "tuneLength")}, ours)
    quiet = {"trace": 0} if tuning.method.endswith("StepAIC") else {}
    return out | passing(family=lambda t, family, _: t.family(family))(t, quiet | dict(tuning.settings), ours)


CALLS = {
    caret.train: Call(_TRAIN, _train_call),
    caret.createDataPartition: Call("caret::createDataPartition", passing(y=_outcome)),
    caret.createFolds: Call("caret::createFolds", passing(y=_outcome)),
    caret.createMultiFolds: Call("caret::createMultiFolds", passing(y=_outcome)),
    caret.createResample: Call("caret::createResample", passing(y=_outcome)),
    caret.createTimeSlices: Call("caret::createTimeSlices", passing(y=lambda t, y, name: numbers(np.arange(len(y))))),
    caret.groupKFold: Call("caret::groupKFold", passing(group=_outcome)),
    caret.confusionMatrix: Call("caret::confusionMatrix", _confusion_call),
    caret.postResample: Call("caret::postResample", passing(pred=_outcome, obs=_outcome)),
}

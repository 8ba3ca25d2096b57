"""R's calls of boot's, pROC's and rms's functions."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from cvwrapr_py.errors import InputTypeError
from cvwrapr_py.measures.roc import Roc, as_roc, auc, roc
from cvwrapr_py.measures.roc_coords import coords
from cvwrapr_py.measures.roc_delong import RocTest, ci_auc, roc_test
from cvwrapr_py.rbridge.arguments import Translation, fold_codes, plain
from cvwrapr_py.rbridge.call import Arguments, Call, Maker, passing
from cvwrapr_py.rbridge.model_calls import formula_record, frame_record
from cvwrapr_py.rds.language import call, symbol
from cvwrapr_py.rds.records import RObject, named_list, numbers, text
from cvwrapr_py.regression.cox.model import CoxModel
from cvwrapr_py.regression.fitted_model import FittedModel
from cvwrapr_py.validation.boot import Boot, boot
from cvwrapr_py.validation.boot_ci import boot_ci
from cvwrapr_py.validation.calibrate import Calibration, calibrate
from cvwrapr_py.validation.validate import validate


def _curve_arguments(t: Translation, curve: Roc, direction: str | None = None, partner: Roc | None = None) -> Arguments:
    """Rows that the curve dropped go as missing. R pairs it with a `partner` only if their responses are the same."""
    scored = curve.scored
    codes, scores = np.full(scored.size, -1), np.full(scored.size, np.nan)
    if partner is not None and partner.scored.size == scored.size:
        codes[partner.scored.rows] = partner.scored.is_case
    codes[scored.rows], scores[scored.rows] = scored.is_case, scored.scores
    response = plain(pd.Categorical.from_codes(codes, list(scored.levels)), "response")
    return {
        "response": t.variable("response", response),
        "predictor": t.variable("predictor", numbers(scores)),
        "levels": t.variable("levels", text(scored.levels)),
        "direction": text(direction or curve.direction),
        "quiet": numbers(True),
    }


def _roc_call(t: Translation, given: Arguments, ours: Roc) -> Arguments:
    return _curve_arguments(t, ours, given.get("direction"))


def _curve(t: Translation, curve: Roc, name: str) -> RObject:
    return call("pROC::roc", **_curve_arguments(t, curve))


def _roc_test_call(t: Translation, given: Arguments, ours: RocTest) -> Arguments:
    first, second, is_paired = given["roc1"], given["roc2"], ours.df is None
    out = {
        str(position): call("pROC::roc", **_curve_arguments(t, curve, None, partner if is_paired else None))
        for position, (curve, partner) in enumerate([(first, second), (second, first)])
    }
    settings = {name: given.get(name) for name in ("alternative", "paired", "conf_level")} | {"method": "delong"}
    return out | passing()(t, settings, ours)


def _of_a_curve(*own: str) -> Maker:
    """For a function that takes a curve, or the arguments that make one, and then its `own`."""

    def make(t: Translation, given: Arguments, ours: Any) -> Arguments:
        making = {name: value for name, value in given.items() if name not in (*own, "curve", "predictor")}
        curve = as_roc(given["curve"], given.get("predictor"), **making)
        passed = {name: given.get(name) for name in own} | {"curve": curve}
        return passing("curve", curve=_curve)(t, passed, ours)

    return make


def _python_statistic(t: Translation, result: Boot) -> Any:
    """R draws the rows, and we work out the statistic on them."""
    statistic = result.statistic
    assert statistic is not None

    def on_rows(_: Any, drawn: Any) -> Any:
        if statistic.stype == "w":
            return statistic.at(drawn).numbers
        return statistic.at(drawn.astype(np.int64) - (statistic.stype == "i")).numbers

    return t.called_back("statistic", on_rows)


def _boot_call(t: Translation, given: Arguments, ours: Boot) -> Arguments:
    out = {"R": numbers(ours.R), "sim": text(ours.sim), "stype": text(given.get("stype", "i"))}
    if ours.simple:
        out["simple"] = numbers(True)
    if given.get("strata") is not None:
        out["strata"] = numbers(ours.strata + 1)
    if ours.sim != "parametric" and "statistic" not in t.r_functions:
        return out | {"data": numbers(np.arange(len(ours.strata))), "statistic": _python_statistic(t, ours)}
    if ours.sim == "parametric":
        out |= {"ran.gen": t.function("ran_gen", "function(data, mle) ..."), "mle": plain(given.get("mle"), "mle")}
    assert ours.statistic is not None
    out |= {name: plain(value, name) for name, value in ours.statistic.arguments.items()}
    return out | {"data": plain(given["data"], "data"), "statistic": t.function("statistic", "function(data, i) ...")}


def _replicates(t: Translation, result: Boot, name: str) -> RObject:
    """Our replicates as R's object. From its seed, R finds the rows that they were made of."""
    n, stype = len(result.strata), getattr(result.statistic, "stype", "i")
    made = call("boot", symbol("data"), simple=numbers(result.simple))
    fields = {"t0": numbers(result.t0), "t": numbers(result.t), "R": numbers(result.R), "data": numbers(np.arange(n))}
    fields |= {"seed": RObject("integer", result.seed), "sim": text(result.sim), "call": made, "stype": text(stype)}
    fields |= {"strata": numbers(result.strata + 1), "weights": numbers(1 / np.bincount(result.strata)[result.strata])}
    record = named_list(fields, "boot").having({"boot_type": text("boot")})
    t.notes.append("R was given our replicates. To check those, cross_check the call of boot.")
    if result.statistic is None or result.sim == "parametric" or n <= result.R:
        return t.variable("replicates", record)
    # With fewer replicates than rows, BCa needs the statistic again.
    statistic = t.variable("statistic", _python_statistic(t, result))
    return call("[[<-", t.variable("replicates", record), text("statistic"), value=statistic)


def _boot_ci_call(t: Translation, given: Arguments, ours: Any) -> Arguments:
    result, index = given["result"], given.get("index", 0)
    if not isinstance(result, Boot):
        raise InputTypeError(f"result must come from boot, but it is a {type(result).__name__}.")
    columns = [result.position(k) + 1 for k in (index if isinstance(index, tuple | list) else [index])]
    functions = {name: t.function(name, "function(t) ...") for name in ("h", "hdot", "hinv") if given.get(name)}
    stated = {"index": numbers(columns), "conf": numbers(ours.conf), "type": text(ours.types)}
    return {"0": _replicates(t, result, "result"), **stated, **functions}


def _rms_fit(t: Translation, given: Arguments) -> RObject:
    """The same model by `ols`, `lrm` or `cph`. rms has its own terms, so it is given our columns."""
    model = given["model"]
    if not isinstance(model, FittedModel) or given.get("task") is not None or given.get("measures") is not None:
        raise InputTypeError("rms validates a model of lm, glm or coxph by its own indexes, and no learner or measure.")
    response = model.problem.response
    is_logistic = response.family.family == "binomial" and response.family.link.name == "logit"
    lacking = {
        "repeat our search for terms": model.recipe.selection is not None,
        "refit with weights or an offset": response.weights is not None or response.offset is not None,
        "fit this family": not (isinstance(model, CoxModel) or response.is_linear or is_logistic),
        "fit with no intercept": not model.problem.terms.intercept,
    }
    if what := next((what for what, found in lacking.items() if found), None):
        raise InputTypeError(f"rms cannot {what}, so there is nothing to check this call against.")
    used = model.coefficients.notna().to_numpy() & (model.coefficients.index != "(Intercept)")
    columns = {f"x{j}": numbers(column) for j, column in enumerate(model.problem.xt[used], 1)}
    terms, more = list(columns), {"x": numbers(True), "y": numbers(True)}
    function, columns["y"] = "lrm" if is_logistic else "ols", numbers(response.y)
    if isinstance(model, CoxModel):
        function, columns["y"] = "cph", plain(model.y, "y")
        more |= {"method": text("efron" if model.response.efron else "breslow"), "surv": numbers(True)}
        more |= {"time.inc": numbers(given["u"])} if given.get("u") is not None else {}
        if model.y.strata is not None:
            raise InputTypeError("cross_check does not give rms a model with strata. Compare with its saved result.")
    t.notes.append(f"R fitted the model's columns with rms's {function}.")
    rows = t.variable("data", frame_record(columns, len(response.y)))
    return call(f"rms::{function}", formula_record("y ~ " + " + ".join(terms)), rows, **more)


def _rms_call(t: Translation, given: Arguments, ours: Any) -> Arguments:
    out = {"0": _rms_fit(t, given), "B": numbers(ours.B)}
    for name in ("group", "cluster"):
        if given.get(name) is not None:
            out[name] = fold_codes(given[name])
    if isinstance(ours, Calibration) and isinstance(given["model"], CoxModel):
        if not ours.grouped:
            raise InputTypeError("rms smooths survival by another method. Check the call with cmethod='KM'.")
        return out | {"u": numbers(given["u"]), "cmethod": text("KM"), "m": numbers(given.get("m", 150))}
    return out if given.get("predy") is None else out | {"predy": numbers(ours.predy)}


CALLS = {
    validate: Call("rms::validate", _rms_call),
    calibrate: Call("rms::calibrate", _rms_call),
    boot: Call("boot::boot", _boot_call),
    boot_ci: Call("boot::boot.ci", _boot_ci_call),
    roc: Call("pROC::roc", _roc_call),
    auc: Call("pROC::auc", _of_a_curve("partial_auc", "partial_auc_focus", "partial_auc_correct")),
    ci_auc: Call("pROC::ci.auc", _of_a_curve("conf_level", "method")),
    coords: Call("pROC::coords", passing("curve", "x", curve=_curve)),
    roc_test: Call("pROC::roc.test", _roc_test_call),
}

"""R's calls of boot's and pROC's functions."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from cvwrapr_py.errors import InputTypeError
from cvwrapr_py.measures.roc import Roc, as_roc, auc, roc
from cvwrapr_py.measures.roc_coords import coords
from cvwrapr_py.measures.roc_delong import RocTest, ci_auc, roc_test
from cvwrapr_py.rbridge.arguments import Translation, plain
from cvwrapr_py.rbridge.call import Arguments, Call, Maker, passing
from cvwrapr_py.rds.language import call, symbol
from cvwrapr_py.rds.records import RObject, named_list, numbers, text
from cvwrapr_py.validation.boot import Boot, boot
from cvwrapr_py.validation.boot_ci import boot_ci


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


CALLS = {
    boot: Call("boot::boot", _boot_call),
    boot_ci: Call("boot::boot.ci", _boot_ci_call),
    roc: Call("pROC::roc", _roc_call),
    auc: Call("pROC::auc", _of_a_curve("partial_auc", "partial_auc_focus", "partial_auc_correct")),
    ci_auc: Call("pROC::ci.auc", _of_a_curve("conf_level")),
    coords: Call("pROC::coords", passing("curve", "x", curve=_curve)),
    roc_test: Call("pROC::roc.test", _roc_test_call),
}

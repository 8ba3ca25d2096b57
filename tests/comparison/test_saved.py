"""Each kind of result against the object that R saved: a faithful port, and a wrong one with its cause."""

import numpy as np
import pytest

import cvwrapr_py as cw
from cvwrapr_py import caret
from tests.harness.inputs import stored

pytestmark = pytest.mark.live
d = stored("tall")[["real", "binary", "tied", "status", "stratum", "x0", "x1", "x2", "x3"]]
GUESS, TRUTH = np.where(d["x0"] > 0, "yes", "no"), np.where(d["binary"], "yes", "no")
COX, LINE = "Surv(tied, status) ~ x0 + x1", "real ~ x0 + x1 + x2 + x3"
R_BOOT = "boot::boot(d$real, function(v, i) mean(v[i]), 200)"


def boot(function=np.mean, seed=1):
    return cw.boot(d["real"].to_numpy(), lambda values, rows: function(values[rows]), 200, rng=cw.RNG(seed))


def curves(ties):
    return cw.summary(cw.survfit(cw.coxph(COX + " + strata(stratum)", d, ties=ties), d[:3]), [2, 5, 999])


# R's code, our call, the right and a wrong argument of it, and the cause that the wrong one must get.
CASES = {
    "coxph": (
        f"coxph({COX}, d)",
        lambda ties: cw.coxph(COX, d, ties=ties),
        "efron",
        "breslow",
        "another rule for ties",
    ),
    "survival at times": (
        f"summary(survfit(coxph({COX} + strata(stratum), d), d[1:3, ]), times = c(2, 5, 999))",
        *(curves, "efron", "breslow", "cannot tell"),
    ),
    "drop1": (
        f"drop1(lm({LINE}, d), test = 'F')",
        *(lambda formula: cw.drop1(cw.lm(formula, d), test="F"), LINE, LINE + " - x3", "other rows"),
    ),
    "regsubsets": (
        f"leaps::regsubsets({LINE}, d, nbest = 2, force.in = 3)",
        *(lambda kept: cw.regsubsets(LINE, d, nbest=2, force_in=[kept]), "x2", "x1", "cannot tell"),
    ),
    "its summary": (
        f"summary(leaps::regsubsets({LINE}, d, nvmax = 3))",
        *(lambda most: cw.summary(cw.regsubsets(LINE, d, most)), 3, 2, "cannot tell"),
    ),
    "boot's draws": (R_BOOT, lambda seed: boot(seed=seed), 1, 2, "other resamples"),
    "boot's statistic": (R_BOOT, boot, np.mean, np.median, "another statistic, or other data"),
    "boot.ci": (f"boot::boot.ci({R_BOOT})", lambda conf: cw.boot_ci(boot(), conf), 0.95, 0.9, "cannot tell"),
    "roc": (
        "pROC::roc(d$binary, -d$x0, quiet = TRUE)",
        *(lambda way: cw.roc(d["binary"], -d["x0"], direction=way), "auto", "<", "another direction"),
    ),
    "folds": (
        "caret::createFolds(d$real, 4)",
        *(lambda seed: caret.createFolds(d["real"], 4, rng=cw.RNG(seed)), 1, 2, "other rows"),
    ),
    "a partition as a matrix": (
        "caret::createDataPartition(d$real, list = FALSE)",
        *(lambda seed: caret.createDataPartition(d["real"], list=False, rng=cw.RNG(seed)), 1, 2, "cannot tell"),
    ),
    "confusionMatrix": (
        "caret::confusionMatrix(factor(guess), factor(truth))",
        *(lambda pair: caret.confusionMatrix(*pair), (GUESS, TRUTH), (TRUTH, GUESS), "swapped arguments"),
    ),
}


@pytest.mark.parametrize(("code", "ours", "right", "wrong", "cause"), CASES.values(), ids=CASES)
def test_a_saved_result(code, ours, right, wrong, cause, r, tmp_path):
    path = str(tmp_path / "a.rds")
    r(f"set.seed(1); saveRDS(suppressWarnings({code}), path)", d=d, guess=GUESS, truth=TRUTH, path=path)
    for theirs in (path, cw.read_rds(path), ours(right)):
        report = cw.compare(ours(right), theirs)
        assert report.ok, report
    assert [found.name for found in cw.compare(ours(wrong), path).causes] == [cause]

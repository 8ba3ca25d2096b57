"""`cv_interval` beyond mlr3inferr's digits, which tests/cases/validation.py checks."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import cvwrapr_py as cw
from tests.cases.validation import METHODS, our_intervals, their_intervals
from tests.harness.case import assert_same

FEW = {method: options for method, (_, _, options) in METHODS.items()}
SEEN = []


class Spy(Ridge):
    """Notes the last column of the rows that it fits and predicts."""

    def fit(self, x, y):
        self.trained_ = set(np.asarray(x)[:, -1])
        return super().fit(x, y)

    def predict(self, x):
        SEEN.append((self.trained_, set(np.asarray(x)[:, -1])))
        return super().predict(x)


def interval(learner, task=None, measure=None, method="conservative_z", **options):
    return cw.cv_interval(learner, task, measure, method, rng=cw.RNG(1), **FEW[method] | options)


def regression(table, **options):
    return cw.makeRegrTask(data=table[["real", "x0", "x1", "x2"]], target="real", **options)


@pytest.mark.parametrize(("method", "fits"), [("nested_cv", 2 * (4 + 6)), ("corrected_t", 8), ("conservative_z", 21)])
def test_blocks_stay_whole_and_no_fit_is_made_twice(table, method, fits):
    SEEN.clear()
    table["x2"] = np.arange(120) * 7 % 31
    found = interval(Spy(), regression(table, blocking=table["x2"]), method=method)
    assert len(SEEN) == found.fits == fits
    assert not any(train & test for train, test in SEEN)
    assert "120 rows in 31 blocks" in " ".join(str(found).split())


@pytest.mark.parametrize("method", FEW)
def test_copies_in_a_block_add_no_precision(table, method):
    thrice = pd.concat([table] * 3, ignore_index=True)
    once = interval("regr.lm", regression(table), method=method)
    copied = interval("regr.lm", regression(thrice, blocking=np.arange(360) % 120), method=method)
    assert (copied.estimate, copied.se) == pytest.approx((once.estimate, once.se))


@pytest.mark.parametrize("method", FEW)
def test_two_learners_meet_the_same_splits(table, method):
    models = [cw.lm("real ~ x3", table), cw.lm("real ~ x0 + x1 + x2", table)]
    poor, good = (interval(model, method=method) for model in models)
    difference = interval(models, method=method)
    assert difference.estimate == pytest.approx(poor.estimate - good.estimate)
    assert difference.lower > 0
    assert "favours lm(real ~ x0 + x1 + x2)" in " ".join(str(difference).split())


def test_a_model_and_its_task_give_one_interval(table):
    columns = table[["time", "status", "x0", "x1"]]
    model = cw.coxph("Surv(time, status) ~ x0 + x1", table)
    alone, on_task = interval(model), interval(model, cw.makeSurvTask(data=columns, target=["time", "status"]))
    assert alone.measure == "cindex"
    assert 0.5 < alone.lower < alone.upper < 1
    pd.testing.assert_frame_equal(alone.to_frame(), on_task.to_frame())


def test_the_default_estimate_hardly_depends_on_the_seed(table):
    model, options = cw.lm("real ~ x0 + x1", table), {"repeats": 2, "inner_repeats": 15}
    default, as_in_r = (
        np.array([cw.cv_interval(model, method=method, rng=cw.RNG(seed), **options).estimate for seed in range(8)])
        for method in (None, "conservative_z")
    )
    np.testing.assert_allclose(default, cw.cv_glm(table, model).delta[0], rtol=0.02)
    assert default.std() < as_in_r.std() / 5


def test_selection_is_repeated():
    data = pd.DataFrame(np.random.default_rng(1).normal(size=(50, 16)), columns=list("yabcdefghijklmno"))
    chosen = cw.stepAIC(cw.lm("y ~ .", data))
    fixed = cw.update(chosen, reselect=False)
    assert interval(chosen, method="corrected_t").estimate > 1.1 * interval(fixed, method="corrected_t").estimate


def test_no_error_seen_is_no_proof_of_none(table):
    """mlr3inferr gives an interval of no width."""
    data = table[["binary", "x0"]].eval("x0 = x0 + 100 * binary")
    task = cw.makeClassifTask(data=data, target="binary")
    errors, area = interval("classif.lda", task), interval("classif.lda", task, "auc")
    assert (errors.lower, errors.estimate, errors.upper) == (0, 0, pytest.approx(1 - 0.025 ** (1 / 120)))
    assert 0.9 < area.lower < area.estimate == area.upper == 1


def test_splits_that_fail_are_counted(table):
    table.loc[0, "label"] = "rare"
    with pytest.warns(cw.CVWarning, match="failed on .* splits.*rare"):
        found = cw.cv_interval(cw.lm("real ~ x0 + label", table), rng=cw.RNG(1))
    assert 0 < found.left_out < 80
    assert f"{found.left_out} splits are left out" in " ".join(str(found).split())


@pytest.mark.parametrize("method", FEW)
def test_workers_and_files_change_nothing(table, method, tmp_path):
    learner = cw.makeLearner("regr.cvglmnet", nfolds=3, nlambda=5)
    alone = interval(learner, regression(table), method=method, parallel=False)
    cw.write_rds(interval(learner, regression(table), method=method, parallel=2), tmp_path / "found.rds")
    assert cw.read_rds(tmp_path / "found.rds").format(12) == alone.format(12)


def _logistic(table, cases):
    return cw.glm("y ~ x0", "binomial", table.assign(y=table.index < cases))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda t: cw.cv_interval(cw.lm("real ~ x0", t[:12])), "12 rows, which is too few"),
        (lambda t: cw.cv_interval(_logistic(t, 4)), "4 rows of class 'TRUE'.*less rare"),
        (lambda t: cw.cv_interval(_logistic(t, 10), measure="auc", ratio=0.98), "lower ratio"),
        (lambda t: cw.cv_interval(_logistic(t, 50), measure="auc", method="nested_cv"), "mean over rows"),
        (lambda t: cw.cv_interval(cw.lm("real ~ x0", t), measure="rsq"), "test sets of 12 rows"),
        (lambda t: cw.cv_interval(cw.lm("real ~ x0", t), folds=10), "folds has no meaning"),
        (lambda t: cw.cv_interval(cw.lm("real ~ x0", t), method="nested_cv", folds=70), "Lower it"),
        (lambda t: cw.cv_interval(cw.lm("real ~ x0", t), conf_level=95), "between 0 and 1"),
        (lambda t: cw.cv_interval(cw.lm("real ~ x0", t), measure=["mse", "mae"]), "one measure"),
        (lambda t: cw.cv_interval([cw.lm("real ~ x0", t), cw.lm("real ~ x0", t[1:])]), "cannot be compared"),
        (lambda t: cw.cv_interval([cw.lm("real ~ x0", t), cw.lm("log(positive) ~ x0", t)]), "cannot be compared"),
    ],
)
def test_refused(table, call, message):
    with pytest.raises(cw.InputError, match=message):
        call(table)


@pytest.mark.live
@pytest.mark.parametrize("method", FEW)
def test_real_data(r, method):
    data = pd.DataFrame(r("transform(MASS::Pima.te, type = +(type == 'Yes'))"))
    measures = ["brier", "mmce"] if method == "nested_cv" else ["brier", "auc"]
    assert_same(our_intervals(data, "type", method, measures), their_intervals(data, "type", method, measures), 1e-8)

"""A file holds no column that nothing in it uses, whichever way a model met the data."""

import numpy as np
import pytest

import cvwrapr_py as cw
from tests.harness.every_result import DATA, SECRET, THREE, logistic, task, tuned_by_caret
from tests.harness.results import assert_identical

COLUMNS = ["x0", "x1", "x2", "name"]


def written(result, folder):
    cw.write_rds(result, path := folder / "a.rds", compress=False)
    return cw.read_rds(path), path.read_bytes()


def holds(contents, column):
    return np.asarray(DATA[column], ">f8").tobytes() in contents


def wide_task():
    return task("x1", "x2", "name")


@pytest.mark.parametrize("learner", [logistic, tuned_by_caret])
def test_a_resampling_holds_only_its_learners_columns(learner, tmp_path):
    result = cw.resample(learner(), wide_task(), THREE, models=True, rng=cw.RNG(1))
    back, contents = written(result, tmp_path)
    assert SECRET.encode() not in contents
    assert (holds(contents, "x1"), holds(contents, "x2")) == (True, False)
    assert_identical(back.to_frame(), result.to_frame())
    assert_identical(back.models[0].predict(newdata=DATA).to_frame(), result.models[0].predict(newdata=DATA).to_frame())


def test_a_benchmark_drops_an_unused_identifier_and_can_add_a_model_of_other_columns(tmp_path):
    result = cw.benchmark([logistic()], wide_task(), THREE, rng=cw.RNG(1))
    back, contents = written(result, tmp_path)
    assert SECRET.encode() not in contents
    other = {"other": cw.glm("outcome ~ x2", "binomial", DATA)}
    assert_identical(back.add(other).to_frame(), result.add(other).to_frame())


def test_a_benchmark_keeps_an_identifier_that_a_learner_reads(tmp_path):
    patients = cw.makeSurvTask(data=DATA[["time", "status", "x0", "name"]], target=["time", "status"])
    model = cw.coxph("Surv(time, status) ~ x0 + cluster(name)", DATA)
    back, _ = written(cw.benchmark([model], patients, THREE, rng=cw.RNG(1)), tmp_path)
    assert "name" in back.tasks[0].to_frame()


def test_carets_train_of_a_formula_model_holds_only_its_columns(tmp_path):
    fit = cw.caret.train(DATA[COLUMNS], DATA["outcome"], logistic(), trControl=cw.caret.trainControl("cv", 3))
    back, contents = written(fit, tmp_path)
    assert SECRET.encode() not in contents
    assert not holds(contents, "x2")
    assert_identical(back.predict(DATA), fit.predict(DATA))


def test_a_trained_cox_model_holds_no_names(tmp_path):
    patients = cw.makeSurvTask(data=DATA[["time", "status", "x0", "name"]], target=["time", "status"])
    model = cw.train(cw.coxph("Surv(time, status) ~ x0", DATA), patients)
    back, contents = written(model, tmp_path)
    assert SECRET.encode() not in contents
    assert_identical(back.predict(newdata=DATA).to_frame(), model.predict(newdata=DATA).to_frame())

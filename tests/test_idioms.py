"""What a script's habits meet where they cannot be carried over. tests/cases/idioms.py has those that can."""

import pytest
from matplotlib.figure import Figure

import cvwrapr_py as cw

DATA = {"x": [1, 2, 3, 4, 5, 6, 7, 8] * 3, "y": [0, 0, 1, 0, 1, 0, 1, 1] * 3}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cw.lm("d$y ~ d$x", DATA), "takes its columns from data by name"),
        (lambda: cw.lm("y ~ d[, 1]", DATA), "takes its columns from data by name"),
        (lambda: cw.glm("y ~ x", "binomial", DATA, x=True), "always keeps its data"),
        (lambda: cw.coxph("Surv(x, y) ~ 1", DATA, method="breslow"), "Did you mean 'ties'"),
        (lambda: cw.coords(cw.roc("y ~ x", DATA), transpose=False), "always has a row for each point"),
        (lambda: cw.roc("y ~ x", DATA, print_auc=True), "needs plot=True"),
        (lambda: cw.ci_auc(cw.roc("y ~ x", DATA), method="bootstrap"), "method must be one of 'delong'"),
        (lambda: cw.roc_test(*[cw.roc("y ~ x", DATA)] * 2, method="venkatraman"), "method must be one of 'delong'"),
        (lambda: cw.validate(fit=cw.lm("y ~ x", DATA), method=".632"), "method must be one of 'boot'"),
        (lambda: cw.calibrate(fit=cw.lm("y ~ x", DATA), method="crossvalidation"), "method must be one of 'boot'"),
        (lambda: cw.summary(cw.glmnet("y ~ x", DATA)), "Print it"),
        (lambda: cw.stepAIC(cw.lm("y ~ x", DATA), object=None), "no argument 'object'"),
    ],
)
def test_the_error_says_what_to_write(call, message):
    with pytest.raises((cw.InputError, cw.InputTypeError), match=message):
        call()


def test_roc_draws_when_asked():
    ax = Figure().subplots()
    curve = cw.roc("y ~ x", DATA, plot=True, print_auc=True, ax=ax)
    assert ax.lines[-1].get_ydata().tolist() == curve.sensitivities.tolist()
    assert ax.get_legend().get_texts()[0].get_text() == "AUC: 0.812"


def test_a_table_of_criteria_keeps_the_dot():
    assert list(cw.AIC(cw.lm("y ~ .", DATA), cw.lm("y ~ 1", DATA)).index) == ["y ~ .", "y ~ 1"]


def test_equal_predictions_tie_in_dxy():
    """Of the 16 pairs of a case and a control, 9 are in order, 1 is not and 6 tie."""
    data = {"x": [0.1, 0.1, 0.1, 0.7, 0.1, 0.7, 0.7, 0.7] * 5, "y": [0, 0, 0, 0, 1, 1, 1, 1] * 5}
    indexes = cw.validate(cw.glm("y ~ x", "binomial", data), B=2, rng=cw.RNG(1)).to_frame()
    assert indexes.loc["Dxy", "index_orig"] == pytest.approx((9 - 1) / 16)

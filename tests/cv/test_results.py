import dataclasses
import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import cvwrapr_py as cw
from tests.harness.calls import response

ODD = r"<b>$\oops$ & co"


@pytest.fixture
def cv(x, table, foldid):
    return cw.cv_glmnet(x, table["count"], family=cw.poisson(), foldid=foldid, keep=True, nlambda=20)


def test_results_pickle_and_stay_immutable(cv, x):
    for result in (cv, pickle.loads(pickle.dumps(cv))):
        assert str(result) == str(cv)
        assert_array_equal(cw.predict(result, x, type="response"), cw.predict(cv, x, type="response"))
        with pytest.raises(dataclasses.FrozenInstanceError):
            result.cvm = None
        for array in (result.cvm, result.foldid, np.asarray(result.fit_preval), result.glmnet_fit.lambda_):
            with pytest.raises(ValueError, match="read-only"):
                array[0] = 1


def test_frames(cv):
    assert list(cv.to_frame()) == ["lambda_", "cvm", "cvsd", "cvup", "cvlo", "nzero"]
    assert_allclose(cv.to_frame()["cvup"], cv.cvm + cv.cvsd)
    assert_array_equal(cv.glmnet_fit.to_frame()["df"], cv.nzero)
    assert_array_equal(cv.fit_preval.to_frame(), cv.fit_preval)


def test_link_scale_predictions_are_scored_on_the_response_scale(cv, table):
    again = cw.computeError(cv.fit_preval, table["count"], cv.lambda_, cv.foldid, "deviance", cw.poisson())
    assert_allclose(again.cvm, cv.cvm)
    assert_allclose(cw.assess_glmnet(cv.fit_preval, newy=table["count"], family=cw.poisson())["deviance"], cv.cvm)


def test_the_notebook_view_shows_the_printout_as_text(cv):
    html = dataclasses.replace(cv, name=ODD)._repr_html_()
    assert "&lt;b&gt;" in html
    assert "<b>" not in html
    assert all(f">{cell}<" in html for cell in str(cv).split("\n")[-1].split())


def test_the_cv_plot_has_points_bars_both_lambdas_and_counts(cv):
    _, given = plt.subplots()
    ax = cw.plot(cv, ax=given, main=ODD, xlab=ODD)
    ax.figure.canvas.draw()  # fails if the text is read as math
    points, _, (bars,) = ax.containers[0]
    assert ax is given
    assert (ax.get_title(), ax.get_ylabel()) == (ODD, "GLM Deviance")
    assert_allclose(points.get_xydata(), np.column_stack([-np.log(cv.lambda_), cv.cvm]))
    assert_allclose(np.array(bars.get_segments())[:, :, 1], np.column_stack([cv.cvlo, cv.cvup]))
    assert_allclose([line.get_xdata()[0] for line in ax.lines[-2:]], -np.log([cv.lambda_min, cv.lambda_1se]))
    top = ax.child_axes[0]
    counts = np.interp(top.get_xticks(), -np.log(cv.lambda_), cv.nzero)
    assert [label.get_text() for label in top.get_xticklabels()] == [f"{count:.0f}" for count in counts]


def test_a_plain_axis():
    cv = cw.computeError(np.tile([0, 1, 3], (9, 1)), np.arange(9), [0, 1, 2], [1, 2, 3] * 3, "mse", "gaussian")
    ax = cv.plot(log_lambda=False)
    assert (ax.get_xlabel(), ax.lines[0].get_xdata().tolist()) == ("Lambda", [0, 1, 2])


def test_path_plots(x, table):
    fit = cw.glmnet(pd.DataFrame(x, columns=[ODD, *"bcdef"]), table["label"], "multinomial")
    axes = cw.plot(fit, "dev", label=True)
    axes[0].figure.canvas.draw()
    assert [ax.get_ylabel()[-1] for ax in axes] == ["a", "A", "b"]
    assert ODD in [text.get_text() for ax in axes for text in ax.texts]
    norms = cw.plot(fit, "norm", type_coef="2norm").lines[0].get_xydata()
    assert_allclose(norms.T, [np.abs(fit.beta).sum(axis=(0, 1)), np.linalg.norm(fit.beta[0], axis=0)])


def test_a_relaxed_result_has_a_curve_for_each_gamma(x, table, foldid):
    cv = cw.cv_glmnet(x, table["real"], foldid=foldid, relax=True, gamma=[0, 1], keep=True)
    assert_allclose(cw.plot(cv).lines[0].get_ydata(), ((cv.fit_preval[0] - table[["real"]].values) ** 2).mean(axis=0))
    assert len(cv.to_frame()) == 2 * len(cv.lambda_)


def test_survival_curves(x, table, foldid):
    y = response(table, "surv strata")
    cv = cw.cv_glmnet(x, y, family="cox", foldid=foldid)
    curves = cw.survfit(cv, x=x, y=y)
    assert_array_equal(curves.surv, cw.survfit(cv.glmnet_fit, cv.lambda_1se, x=x, y=y).to_frame()["surv"])
    assert_array_equal(np.concatenate([line.get_ydata()[1:] for line in cw.plot(curves).lines]), curves.surv)
    assert str(curves).split("\n")[1].split()[:2] == ["strata=1", str((y.strata == 0).sum())]

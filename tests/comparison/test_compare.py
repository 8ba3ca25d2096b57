"""What compare counts as a difference, against files that R wrote."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import cvwrapr_py as cw
from cvwrapr_py.rds.files import read_record
from cvwrapr_py.rds.records import floats, named_list, numbers
from tests.cases.rds import FOLDER

THEIRS = cw.read_rds(FOLDER / "r/r45-gaussian.rds")


@pytest.fixture
def ours(table, foldid):
    return cw.cv_glmnet(table.filter(regex=r"^x"), table["real"], alpha=0.5, foldid=foldid, nlambda=5, keep=True)


def failing(report):
    return [row.field for row in report.differences if not row.ok]


def planted(values):
    """In the smallest element that is not 0."""
    values = np.array(values)
    values[np.unravel_index(np.where(values == 0, np.inf, np.abs(values)).argmin(), values.shape)] *= 1 + 1e-6
    return values[()]


def with_path(**changes):
    return replace(THEIRS, overallfit=replace(THEIRS.glmnet_fit, path=replace(THEIRS.glmnet_fit.path, **changes)))


def test_a_faithful_port_agrees(ours):
    report = cw.compare(ours, FOLDER / "r/r45-gaussian.rds")
    assert report
    assert not report.causes
    assert {"cvm", "fit_preval", "foldid", "nzero", "fit.beta", "fit.names"} <= set(report.to_frame().index)
    assert repr(pickle.loads(pickle.dumps(report))).startswith("SAME AS R")


@pytest.mark.parametrize("field", ["cvm", "cvsd", "fit_preval", "a0", "coefs", "dev_ratio", "nulldev", "lambdas"])
def test_a_planted_difference_is_caught_and_given_no_false_cause(field, ours):
    if field == "fit_preval":
        theirs = replace(THEIRS, fit_preval=replace(THEIRS.fit_preval, values=planted(THEIRS.fit_preval)))
    elif field in vars(THEIRS):
        theirs = replace(THEIRS, **{field: planted(getattr(THEIRS, field))})
    else:
        theirs = with_path(**{field: planted(getattr(THEIRS.glmnet_fit.path, field))})
    report = cw.compare(ours, theirs)
    name = {"coefs": "beta", "lambdas": "lambda_"}.get(field, field)
    assert report.to_frame().loc[name if field in vars(THEIRS) else f"fit.{name}", "relative"] == pytest.approx(
        1e-6, 0.01
    )
    assert (report.ok, [cause.name for cause in report.causes]) == (False, ["cannot tell"])
    assert cw.compare(ours, theirs, rtol=1e-5).ok


def test_a_tiny_coefficient_of_a_column_in_large_units_counts(x, table):
    fit = cw.glmnet(x * [1e12, 1, 1, 1, 1, 1], table["real"])
    assert failing(cw.compare(fit, {"beta": planted(fit.beta), "df": fit.df})) == ["beta"]


def test_missing_values_lengths_and_names_are_differences(ours):
    for value in (np.nan, np.inf):
        assert failing(cw.compare(ours, {"cvm": np.r_[value, THEIRS.cvm[1:]], "cvsd": THEIRS.cvsd})) == ["cvm"]
    (shorter,) = cw.compare(ours, {"cvm": THEIRS.cvm[:4]}).differences
    assert (shorter.ok, shorter.detail) == (False, "size 5 here, 4 in R; the first 4 lambdas agree")
    assert cw.compare(ours, {"cvm": 2 * THEIRS.cvm[:4]}).differences[0].relative == pytest.approx(0.5)
    renamed = cw.compare(ours, replace(THEIRS, overallfit=replace(THEIRS.glmnet_fit, x_names=("<i>", *"bcdef"))))
    assert failing(renamed) == ["fit.names"]
    assert "&lt;i&gt;" in renamed._repr_html_()
    assert cw.compare([1, np.nan], [1, np.nan]).ok
    assert not cw.compare(pd.Series([1, 2], ["a", "b"]), pd.Series([1, 2], ["b", "a"])).ok


def test_printed_figures_under_rs_names(ours):
    report = cw.compare(ours, {"lambda.min": round(THEIRS.lambda_min, 5), "foldid": 9 - THEIRS.foldid}, rtol=1e-3)
    assert (report.ok, len(report.differences), "cvm" in report.not_compared) == (True, 2, True)


def test_nothing_to_compare_is_an_error(ours):
    with pytest.raises(cw.InputError, match="nothing to compare"):
        cw.compare(ours, {})
    with pytest.raises(cw.InputError, match="nothing to compare"):
        cw.compare([], [])
    with pytest.raises(cw.InputError, match="Did you mean 'cvsd'"):
        cw.compare(ours, {"cvsdd": 1})
    for other in (None, THEIRS.glmnet_fit, THEIRS.cvm):
        with pytest.raises(cw.InputTypeError, match="not one kind"):
            cw.compare(ours, other)


def test_class_columns_in_another_order():
    values = np.arange(12.0).reshape(2, 3, 2)
    (cause,) = cw.compare(cw.PredMat(values, "abc"), cw.PredMat(values[:, ::-1], "cba")).causes
    assert (cause.name, cause.on_purpose) == ("labelled class columns in another order", True)


@pytest.mark.filterwarnings("ignore:lambda.*not on the grid")
@pytest.mark.parametrize("name", ["cvup", "cvlo", "lambda.min", "lambda.1se"])
def test_a_field_that_we_derive_is_taken_from_rs_file(name, ours):
    fields = read_record(FOLDER / "r/r45-gaussian.rds").fields
    edited = named_list(fields | {name: numbers(planted(floats(fields[name])))}, "cv.glmnet")
    assert failing(cw.compare(ours, edited)) == [name.replace(".", "_")]


def test_a_fit_that_only_one_side_relaxed_differs(x, table, foldid):
    plain, relaxed = (cw.cv_glmnet(x, table["real"], foldid=foldid, nlambda=5, relax=relax) for relax in (False, True))
    for pair in ((plain, relaxed), (relaxed.glmnet_fit, plain.glmnet_fit)):
        report = cw.compare(*pair)
        assert (failing(report), [cause.name for cause in report.causes]) == (["relax"], ["other arguments"])


@pytest.mark.parametrize("values", [[1e9, -1e-3], [0.9, 0.5, 1e-12]])
def test_a_large_value_does_not_hide_a_small_one(values):
    assert not cw.compare(values, planted(values)).ok


def test_the_intercepts_of_the_folds_fits_count(x, table, foldid):
    cv = cw.kfoldcv(x, table["real"], cw.glmnet, lambda_=[1, 0.1], foldid=foldid, save_cvfits=True)
    first, *rest = cv.cvfitlist
    first = replace(first, path=replace(first.path, a0=planted(first.path.a0)))
    assert failing(cw.compare(cv, replace(cv, cvfitlist=(first, *rest)))) == ["cvfitlist.a0"]


def test_coefficients_against_rs_sparse_matrix_and_by_name(ours):
    coefs = ours.coef()
    assert cw.compare(coefs, sparse.csc_array(coefs.to_frame())).ok
    assert cw.compare(coefs, coefs.to_frame()).ok
    assert failing(cw.compare(coefs.to_frame(), coefs.to_frame().set_axis(coefs.index[::-1]))) == ["row_names"]


def test_a_result_with_no_declaration_is_compared_by_its_own_fields(table):
    def scaling(unit):
        return cw.caret.preProcess(table[["x0", "x1"]] * unit)

    assert cw.compare(scaling(1), scaling(1)).ok
    assert not cw.compare(scaling(1), scaling(2)).ok
    with pytest.raises(cw.InputTypeError, match="not one kind"):
        cw.compare(scaling(1), THEIRS)


def test_repeats_are_compared_one_by_one(x, table):
    def repeated(seed):
        return cw.cv_glmnet(x, table["real"], nlambda=3, nfolds=3, repeats=2, keep=True, rng=cw.RNG(seed))

    assert {"fit_preval", "foldid"} <= set(cw.compare(repeated(1), repeated(1)).to_frame().index)
    assert [cause.name for cause in cw.compare(repeated(1), repeated(2)).causes] == ["other folds"]

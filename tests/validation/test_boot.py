"""`boot` and `boot_ci` beyond their digits, which tests/cases/boot.py checks."""

import numpy as np
import pandas as pd
import pytest

import cvwrapr_py as cw
from cvwrapr_py.splits import bootstrap


def mean(d, rows):
    return d["real"].iloc[rows].mean()


def test_any_workers_give_the_same_numbers(table):
    alone, shared = (cw.boot(table, mean, 30, rng=cw.RNG(1), parallel=workers) for workers in (False, 2))
    np.testing.assert_array_equal(alone.t, shared.t)


def test_a_checkpoint_is_reused_only_for_the_same_data(table, tmp_path):
    first, again = (cw.boot(table, mean, 5, rng=cw.RNG(1), checkpoint=tmp_path) for _ in range(2))
    assert len(list(tmp_path.glob("*/*"))) == 5
    np.testing.assert_array_equal(again.t, first.t)
    doubled = cw.boot(table.assign(real=2 * table["real"]), mean, 5, rng=cw.RNG(1), checkpoint=tmp_path)
    np.testing.assert_allclose(doubled.t, 2 * first.t)


def test_draws_in_blocks_are_the_same_draws(table, monkeypatch):
    whole = cw.boot(table, mean, 30, table["label"], rng=cw.RNG(1))
    monkeypatch.setattr(bootstrap, "_BLOCK", 100)
    rows = cw.boot_array(whole, indices=True)
    np.testing.assert_allclose(table["real"].to_numpy()[rows].mean(axis=1), whole.t[:, 0])
    assert (table["label"].to_numpy()[rows] == table["label"].to_numpy()).all()


def test_weights_sum_to_one_in_each_stratum(table):
    """R divides the counts by the sizes of other rows' strata."""
    result = cw.boot(table, lambda d, w: np.bincount(d["stratum"], w)[1:], 7, table["stratum"], stype="w")
    np.testing.assert_allclose(result.t, 1)


def test_a_statistic_may_change_its_data_as_in_r(table):
    def shifted(d, rows):
        d["real"] += 1
        rows[:] = 0
        return d["real"].mean()

    before = table.copy()
    np.testing.assert_allclose(cw.boot(table, shifted, 5).t, before["real"].mean() + 1)
    pd.testing.assert_frame_equal(table, before)


def test_named_values_keep_their_columns(table):
    result = cw.boot(table, lambda d, rows: d["label"].iloc[rows].value_counts(), 40, rng=cw.RNG(1))
    drawn = table["label"].to_numpy()[cw.boot_array(result, indices=True)]
    np.testing.assert_array_equal(result.t[:, result.names.index("A")], (drawn == "A").sum(axis=1))
    assert list(result.to_frame().index) == list(result.names)
    assert cw.boot_ci(result, type="norm", index="A").t0 == (table["label"] == "A").sum()


def test_a_rare_level_that_a_resample_lacks_is_named(table):
    table.loc[0, "label"] = "rare"
    with pytest.raises(cw.InputError, match="lacks 'labelrare'"):
        cw.boot(table, lambda d, rows: cw.coef(cw.lm("real ~ label", d.iloc[rows])), 20, rng=cw.RNG(1))


def test_missing_replicates_are_counted(table):
    result = cw.boot(table, lambda d, rows: np.nan if rows[0] > 100 else mean(d, rows), 200, rng=cw.RNG(1))
    count = np.isnan(result.t).sum()
    assert f"{count} of 200 values of t1* are NA" in str(result)
    with pytest.warns(cw.FitWarning, match=f"{count} of the 200"):
        assert 200 - count == cw.boot_ci(result).R


def test_bca_with_fewer_resamples_than_rows_takes_the_jackknife(table):
    limits = cw.boot_ci(cw.boot(table, mean, 99, rng=cw.RNG(1)), 0.8)
    assert list(limits.index) == ["norm", "basic", "perc", "bca"]
    assert limits.loc["bca", "lower"] < table["real"].mean() < limits["upper"]["bca"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda t: cw.boot(t, mean, 0), "R must be between 1"),
        (lambda t: cw.boot(t, "mean", 9), "must be a function"),
        (lambda t: cw.boot(t[:0], mean, 9), "no rows"),
        (lambda t: cw.boot(t, mean, 9, t["label"][1:]), "strata has 119 rows"),
        (lambda t: cw.boot(t, mean, 9, weights=t["weights"]), "weights is an option of R's boot"),
        (lambda t: cw.boot(t, lambda d, i: None, 9), "returned None"),
        (lambda t: cw.boot(t, mean, 9, sim="parametric"), "needs ran_gen"),
        (lambda t: cw.boot(np.zeros(10**6), mean, 10**7), "memory"),
        (lambda t: cw.boot_ci(cw.boot(t, mean, 9), index=1), "counts from 0"),
        (lambda t: cw.boot_ci(cw.boot(t, mean, 9), type="stud"), "variance"),
        (lambda t: cw.boot_ci(cw.boot(t, lambda d, i: d["real"].mean(), 9)), "Does statistic use its rows"),
    ],
)
def test_refused(table, call, message):
    with pytest.raises((cw.InputError, cw.InputTypeError), match=message):
        call(table)


def test_plot(table):
    result = cw.boot(table, mean, 99)
    histogram, quantiles = cw.plot(result)
    assert sum(bar.get_width() * bar.get_height() for bar in histogram.patches) == pytest.approx(1)
    np.testing.assert_array_equal(quantiles.lines[0].get_ydata(), np.sort(result.t[:, 0]))


@pytest.mark.live
def test_coefficients_on_real_data(r):
    theirs = r(
        """
        d <- MASS::Pima.tr[c("glu", "bmi", "age", "type")]; d$type <- +(d$type == "Yes"); set.seed(1)
        b <- boot::boot(d, function(d, i) coef(glm(type ~ ., binomial, d[i, ])), 300, strata = d$type)
        list(d = d, t = b$t, bca = boot::boot.ci(b, 0.9, "bca", index = 3)$bca[4:5])
        """
    )
    data = pd.DataFrame(theirs["d"])
    result = cw.boot(
        data, lambda d, i: cw.coef(cw.glm("type ~ .", "binomial", d.iloc[i])), 300, data["type"], rng=cw.RNG(1)
    )
    np.testing.assert_allclose(result.t, theirs["t"], rtol=1e-8)
    np.testing.assert_allclose(cw.boot_ci(result, 0.9, index="bmi").loc["bca"], theirs["bca"], rtol=1e-8)

"""coxph against live R on the survival package's own data, as they come: uncentred, in days, with gaps and ties."""

import pytest

import cvwrapr_py as cw
from tests.cases.coxph import Spec, fit_ours, fit_theirs, step_ours, step_theirs
from tests.harness.case import assert_same

pytestmark = [pytest.mark.live, pytest.mark.filterwarnings("ignore::UserWarning")]

FITS = {
    "lung": Spec("Surv(time, status) ~ age + sex + factor(ph.ecog) + meal.cal + wt.loss"),
    "lung weighted": Spec(
        "Surv(time, status) ~ age + ph.karno + wt.loss + strata(sex)", weights="age / 60", cluster="inst"
    ),
    "veteran": Spec("Surv(time, status) ~ trt * karno + ns(age, 3) + strata(celltype)", ties="breslow"),
    "veteran aliased": Spec("Surv(time, status) ~ karno + celltype + I(karno / 10 - trt) + trt + age"),
    "pbc": Spec("Surv(time, status == 2) ~ age + sex + bili + log(protime) + chol + alk.phos + factor(edema)"),
    "colon": Spec("Surv(time, status) ~ rx + nodes + factor(extent) + strata(etype) + cluster(id)"),
    "rotterdam": Spec("Surv(dtime, death) ~ year + age + size + nodes + pgr + er + offset(log(grade))"),
    "gbsg": Spec("Surv(rfstime, status) ~ . - pid", weights="grade", subset="age > 30"),
    "heart": Spec("Surv(start, stop, event) ~ (age + year) * transplant + surgery"),
    "heart strata": Spec("Surv(start, stop, event) ~ age + transplant + strata(surgery)", weights="1 + id %% 3"),
}
STEPS = {
    "veteran": (Spec("Surv(time, status) ~ ."), "~ .^2"),
    "gbsg": (Spec("Surv(rfstime, status) ~ . - pid - meno + strata(meno)"), None),
    "heart": (Spec("Surv(start, stop, event) ~ 1"), "~ (age + year + surgery + transplant)^2"),
}


def data_of(r, name, tmp_path):
    path = tmp_path / "data.rds"
    r(f"saveRDS(survival::{name.split()[0]}, path); list(done = 1)", path=str(path))
    return cw.read_rds(path)


@pytest.mark.parametrize("name", FITS)
def test_fit(r, name, tmp_path):
    theirs = fit_theirs(r, FITS[name], setup=f"data <- survival::{name.split()[0]}")
    assert_same(fit_ours(FITS[name], data_of(r, name, tmp_path)), theirs, 1e-8)


@pytest.mark.parametrize("name", STEPS)
def test_selection(r, name, tmp_path):
    spec, scope = STEPS[name]
    theirs = step_theirs(r, spec, scope, setup=f"data <- survival::{name}")
    assert_same(step_ours(spec, data_of(r, name, tmp_path), scope), theirs, 1e-8)


@pytest.mark.parametrize(
    ("name", "formula"),
    [
        ("lung", "Surv(time, status) ~ age + I(time > 900)"),
        ("pbc", "Surv(time, status == 2) ~ bili + factor(status == 1)"),
        ("heart", "Surv(start, stop, event) ~ age + I(event == 0 & surgery == 1)"),
    ],
)
def test_infinite_coefficients_stop_where_r_stops(r, name, formula, tmp_path):
    theirs = r(f"library(survival); m <- coxph({formula}, {name}); list(b = coef(m), loglik = m$loglik)")
    with pytest.warns(cw.FitWarning, match="may be infinite"):
        model = cw.coxph(formula, data_of(r, name, tmp_path))
    assert_same({"b": model.coefficients, "loglik": model.loglik}, theirs, 1e-5)

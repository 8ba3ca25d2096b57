"""The analysis of cvwrapr's vignette "Using computeError", with the same seed and so the same numbers."""

from pathlib import Path

import numpy as np

import cvwrapr_py as cw

output = Path("output")
output.mkdir(exist_ok=True)

cw.set_seed(1)
nobs, nvars = 100, 10
x = cw.rnorm(nobs * nvars).reshape(nobs, nvars, order="F")
y = x[:, :2].sum(axis=1) + cw.rnorm(nobs)
foldid = cw.sample(np.resize(np.arange(1, 6), nobs))


def cross_validate(response: object, family: str, type_measure: str) -> cw.CVResult:
    return cw.kfoldcv(
        x,
        response,
        train_fun=cw.glmnet,
        predict_fun=cw.predict,
        type_measure=type_measure,
        family=family,
        train_params={"family": family},
        predict_params={"type": "response"},
        foldid=foldid,
        keep=True,
    )


# Predictions that were kept can be scored again, by another measure.
biny = np.where(y > 0, 1, 0)
binomial = cross_validate(biny, "binomial", "deviance")
misclass = cw.computeError(binomial.fit_preval, biny, binomial.lambda_, foldid, "class", "binomial")
print(misclass.cvm.round(2))
print(cw.availableTypeMeasures())

# The grouped Cox deviance is the exception, since it needs each fold's predictions for its training rows too.
survy = cw.Surv(np.exp(y), event=np.resize([0, 1], nobs))
concordance = cross_validate(survy, "cox", "C")
try:
    cw.computeError(concordance.fit_preval, survy, concordance.lambda_, foldid, "deviance", "cox")
except cw.InputError as error:
    print("Error:", error)
grouped = cross_validate(survy, "cox", "deviance")
ungrouped = cw.computeError(
    concordance.fit_preval, survy, concordance.lambda_, foldid, "deviance", "cox", grouped=False
)

curves = {
    "binomial": binomial,
    "misclass": misclass,
    "concordance": concordance,
    "grouped": grouped,
    "ungrouped": ungrouped,
}
for name, curve in curves.items():
    cw.plot(curve).figure.savefig(output / f"compute_error_{name}.png")

"""A logistic regression on simulated loans, scored by repeated 95/5 splits and by leave-one-out."""

from pathlib import Path

import numpy as np
import pandas as pd

import cvwrapr_py as cw

cw.set_seed(1)
n = 1000
loans = pd.DataFrame({"months": cw.sample(range(6, 61), n, replace=True), "amount": np.exp(cw.rnorm(n, 8, 0.7))})
loans["account"] = cw.sample(["none", "low", "high"], n, replace=True)
score = 2.2 - 0.04 * loans["months"] - loans["amount"] / 10_000 + 1.5 * (loans["account"] == "high")
loans["repaid"] = cw.rbinom(n, 1, 1 / (1 + np.exp(-score)))

task = cw.makeClassifTask(data=loans, target="repaid", positive=1)
model = cw.glm("repaid ~ months + amount + account", "binomial", loans)

cw.set_seed(2)
result = cw.resample(model, task, cw.makeResampleDesc("Subsample", iters=500, split=0.95), ["acc", "fpr", "fnr"])
one_out = cw.resample(model, task, cw.makeResampleDesc("LOO"), "acc")
print(result, one_out, sep="\n\n", end="\n\n")

picture = Path("output/repeated_split.png")
picture.parent.mkdir(exist_ok=True)
result.plot("acc", main="Accuracy over 500 splits of 95/5").figure.savefig(picture)
print(f"The plot is in {picture}")

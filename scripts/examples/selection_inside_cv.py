"""Stepwise selection on pure noise: the chosen model looks good unless it is selected again in each fold."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import cvwrapr_py as cw
from cvwrapr_py import FormulaModel

N, P, FOLDS, REPEATS = 150, 110, 5, 20

cw.set_seed(123)
data = pd.DataFrame(cw.rnorm(N * P).reshape(N, P, order="F"), columns=[f"X{j + 1}" for j in range(P)])
data["Y"] = cw.rnorm(N)


def select(rows: pd.DataFrame) -> FormulaModel:
    null = cw.lm("Y ~ 1", data=rows)
    return cw.stepAIC(null, scope={"lower": null, "upper": cw.lm("Y ~ .", data=rows)})


chosen = select(data)
print(f"Y is unrelated to all {P} columns, yet stepAIC chooses {len(chosen.terms)} of them.\n")

methods = {
    "Leaky: selected on all rows": lambda rows: cw.update(chosen, data=rows),
    "Honest: selected in each fold": select,
    "Null: the mean of Y": lambda rows: cw.lm("Y ~ 1", data=rows),
}
errors = pd.DataFrame(np.nan, range(REPEATS), list(methods))
cw.set_seed(17)
for repeat in range(REPEATS):
    folds = cw.make_foldid(N, FOLDS)
    for name, method in methods.items():
        predicted = np.empty(N)
        for fold in range(1, FOLDS + 1):
            predicted[folds == fold] = cw.predict(method(data[folds != fold]), newdata=data[folds == fold])
        errors.loc[repeat, name] = np.mean((data["Y"] - predicted) ** 2)
print(errors.describe().T[["min", "50%", "mean", "max"]].round(3), end="\n\n")

figure, ax = plt.subplots(layout="constrained")
ax.boxplot(errors, medianprops={"color": "firebrick"})
ax.set_xticks([1, 2, 3], [name.replace(": ", ":\n") for name in methods])
ax.axhline(data["Y"].var(), color="grey", linestyle="--", linewidth=1, label="Variance of Y, which is all noise")
ax.set(ylabel="Mean squared prediction error", ylim=0, title=f"{REPEATS} runs of {FOLDS}-fold CV on pure noise")
ax.legend(loc="lower right", frameon=False)
picture = Path("output/selection.png")
picture.parent.mkdir(exist_ok=True)
figure.savefig(picture)
print(f"The plot is in {picture}")

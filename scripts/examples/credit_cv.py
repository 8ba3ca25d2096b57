"""A logistic model of simulated loans, judged by repeated hold-out, by 10 folds and by leaving one out."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import cvwrapr_py as cw

N, SPLITS = 1000, 200

cw.set_seed(1)
loans = pd.DataFrame(
    {
        "months": 6 * cw.sample(10, N, replace=True),
        "amount": np.round(np.exp(cw.rnorm(N, 8, 0.7))),
        "age": np.round(19 + cw.rexp(N, 1 / 16)),
        "account": cw.sample(["none", "overdrawn", "small", "large"], N, replace=True),
        "purpose": cw.sample(["car", "furniture", "business"], N, replace=True),
    }
)
log_odds = 2 - loans.months / 25 + loans.age / 60 - 1.5 * (loans.account == "overdrawn") + (loans.account == "large")
loans["repaid"] = (cw.runif(N) < 1 / (1 + np.exp(-log_odds))).astype(int)

model = cw.glm("repaid ~ months + log(amount) + age + account + purpose", family="binomial", data=loans)
print(cw.summary(model))

rates = []
for _ in range(SPLITS):
    train = cw.sample(range(N), N * 95 // 100)
    test = loans.drop(index=train)
    granted = cw.predict(cw.update(model, data=loans.iloc[train]), test, type="response") > 0.5
    repaid = test["repaid"] == 1
    rates.append([np.mean(granted == repaid), np.mean(granted & ~repaid), np.mean(~granted & repaid)])
holdout = pd.DataFrame(rates, columns=["accuracy", "false positives", "false negatives"])
print(f"Shares of the 5% held out, over {SPLITS} splits:\n{holdout.mean().round(3).to_string()}\n")


def cost(y: np.ndarray, probability: np.ndarray) -> float:
    return np.mean(np.abs(y - probability) > 0.5)


leave_one_out = 1 - cw.cv_glm(loans, model, cost=cost).delta[0]
ten_fold = 1 - cw.cv_glm(loans, model, cost=cost, K=10).delta[0]
print(f"Accuracy leaving one out: {leave_one_out:.3f}\nAccuracy in 10 folds:     {ten_fold:.3f}\n")

figure, ax = plt.subplots(layout="constrained")
ax.hist(holdout["accuracy"], bins=np.arange(0.51, 1, 0.02), color="lightsteelblue", edgecolor="white")
ax.axvline(leave_one_out, color="firebrick", label="Leave one out")
ax.set(xlabel="Accuracy on the rows held out", ylabel="Splits", title="One split can be far off")
ax.legend(frameon=False)
picture = Path("output/credit.png")
picture.parent.mkdir(exist_ok=True)
figure.savefig(picture)
print(f"The plot is in {picture}")

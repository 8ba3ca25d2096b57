"""How often `cv_interval` covers the true error. It prints the table of docs/honest-error.md.

Usage: python -m scripts.interval_coverage [FACTOR [WORD ...]]

FACTOR multiplies the number of data sets, and the words choose rows.
The truth is the error, on many new rows, of the model that the learner fits to the whole data set.
"""

# ruff: noqa: RUF001
import sys
import time
import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import cvwrapr_py as cw

LEVEL = 0.9
# Each column's method and repeats. To save time, the models whose fits are slow skip some.
CHOICES = [(None, 10), ("conservative_z", 3), ("nested_cv", 25), ("nested_cv", 5), ("corrected_t", 25)]
SLOW_SKIP = [("conservative_z", 3), ("nested_cv", 25)]
NEW_ROWS = 20_000
SIGNAL = np.array([0.8, -0.6, 0.4])


class Setting(NamedTuple):
    model: str
    measure: str
    n: int
    p: int
    data_sets: int

    @property
    def name(self) -> str:
        return f"{self.model}, {self.n:,} × {self.p}, `{self.measure}`"

    @property
    def choices(self) -> list[tuple[str | None, int]]:
        tried = [one for one in CHOICES if self.model in ("Linear", "Logistic") or one not in SLOW_SKIP]
        return [one for one in tried if one[0] != "nested_cv" or self.measure not in ("auc", "cindex")]


SETTINGS = [
    Setting("Linear", "mse", 60, 10, 300),
    Setting("Linear", "mse", 1000, 10, 200),
    Setting("Logistic", "mmce", 100, 5, 300),
    Setting("Logistic", "auc", 100, 5, 200),
    Setting("Logistic", "logloss", 1000, 10, 150),
    Setting("Lasso", "mse", 60, 80, 75),
    Setting("Lasso", "mse", 500, 20, 75),
    Setting("Cox", "cindex", 100, 5, 100),
    Setting("Cox", "cindex", 500, 5, 100),
]


def simulate(setting: Setting, n: int, random: np.random.Generator) -> Any:
    """Independent normal columns, of which three carry signal. About a third of the survival times are censored."""
    x = random.normal(size=(n, setting.p))
    eta, data = x[:, : len(SIGNAL)] @ SIGNAL, pd.DataFrame(x).add_prefix("x")
    if setting.model == "Logistic":
        return cw.makeClassifTask(data=data.assign(y=random.logistic(size=n) < eta - 0.5), target="y")
    if setting.model == "Cox":
        death, exit_time = random.exponential(np.exp(-eta)), random.exponential(2, n)
        data = data.assign(time=np.minimum(death, exit_time), status=death <= exit_time)
        return cw.makeSurvTask(data=data, target=["time", "status"])
    return cw.makeRegrTask(data=data.assign(y=eta + random.normal(size=n)), target="y")


def learner_for(setting: Setting, task: Any) -> Any:
    if setting.model == "Cox":
        return cw.coxph("Surv(time, status) ~ .", task.to_frame())
    if setting.model == "Lasso":  # tuned anew in every fit, on a short grid to save time
        return cw.makeLearner("regr.cvglmnet", nfolds=3, nlambda=12, lambda_min_ratio=0.03, s="lambda.min")
    return "regr.lm" if setting.model == "Linear" else cw.makeLearner("classif.logreg", predict_type="prob")


def row(setting: Setting, data_sets: int) -> str:
    random, rng = np.random.default_rng([setting.n, setting.p]), cw.RNG(1)
    new, covered, widths = simulate(setting, NEW_ROWS, random), [], []
    for _ in range(data_sets):
        task = simulate(setting, setting.n, random)
        learner = learner_for(setting, task)
        (truth,) = cw.performance(cw.predict(cw.train(learner, task, rng=rng), new), setting.measure)
        found = [
            cw.cv_interval(learner, task, setting.measure, method, LEVEL, repeats=repeats, rng=rng, parallel=False)
            for method, repeats in setting.choices
        ]
        covered.append([one.lower <= truth <= one.upper for one in found])
        widths.append([one.upper - one.lower for one in found])
    shares, cells = np.mean(covered, axis=0), dict.fromkeys(CHOICES, "")
    for choice, share, width in zip(setting.choices, shares, np.median(widths, axis=0), strict=True):
        cells[choice] = f"{100 * share:.0f} ± {100 * np.sqrt(share * (1 - share) / data_sets):.1f} ({width:.2g})"
    return f"| {' | '.join([setting.name, str(data_sets), *cells.values()])} |"


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    factor, words = float(sys.argv[1]) if len(sys.argv) > 1 else 1, sys.argv[2:]
    columns = [f"`{method}`, {repeats}" if method else "The default" for method, repeats in CHOICES]
    print(f"| Model, rows × columns, measure | Data sets | {' | '.join(columns)} |")
    print("|---" * (2 + len(CHOICES)) + "|")
    for setting in SETTINGS:
        if not words or any(word in setting.name for word in words):
            started = time.process_time()
            print(row(setting, max(round(factor * setting.data_sets), 2)), flush=True)
            print(f"{time.process_time() - started:.1f} s", file=sys.stderr)

"""R's `summary` and printout of a Cox model."""

from __future__ import annotations

from dataclasses import dataclass
from statistics import NormalDist
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from cvwrapr_py.base.printing import figure, format_numbers, table
from cvwrapr_py.base.result import Result
from cvwrapr_py.regression.layout import coefficient_table, p_values
from cvwrapr_py.regression.number_table import NumberTable
from cvwrapr_py.regression.printouts import dropped_line

if TYPE_CHECKING:
    from cvwrapr_py.rds.models.cox import RCoxModel
    from cvwrapr_py.regression.cox.model import CoxModel

_ROBUST_NOTE = (
    "  (Note: the likelihood ratio and score tests assume independence of\n"
    "     observations within a cluster, the Wald and robust score tests do not)."
)


class ChisqTest(NamedTuple):
    test: float
    df: int
    pvalue: float

    @classmethod
    def of(cls, statistic: float, df: int) -> ChisqTest:
        from scipy.special import chdtrc

        return cls(statistic, df, float(chdtrc(df, max(statistic, 0))) if df else 1.0)

    def cells(self, digits: int, p_digits: int) -> tuple[str, str]:
        return figure(round(self.test, 2), digits), p_values([self.pvalue], p_digits)[0]


class CIndex(NamedTuple):
    C: float
    se: float


@dataclass(frozen=True, eq=False, repr=False)
class CoxSummary(Result):
    """The summary of a `coxph` model.

    Attributes
    ----------
    coefficients : DataFrame
        Each coefficient, its hazard ratio, its standard error and its Wald test, under R's labels.
    conf_int : DataFrame
        Each hazard ratio, its reciprocal, and its confidence interval.
    concordance : tuple of float
        Harrell's `C` and its standard error `se`.
    logtest, waldtest, sctest, robscore : tuple
        The `test` statistic, `df` and `pvalue` of the likelihood ratio, Wald, score and robust score tests.
    rsq : tuple of float
        Cox and Snell's R-squared, and the most that it could be.
    n, nevent, loglik
        As in the model.
    """

    model: CoxModel | RCoxModel
    level: float = 0.95

    @property
    def n(self) -> int:
        return self.model.n

    @property
    def nevent(self) -> int:
        return self.model.nevent

    @property
    def loglik(self) -> tuple[float, float]:
        return self.model.loglik

    @property
    def coefficients(self) -> pd.DataFrame:
        """As in R, an aliased column has NaN for its coefficient, and a standard error of 0."""
        from scipy.special import ndtr

        model, estimates = self.model, self.model.coefficients.to_numpy()
        errors = np.zeros((2, len(estimates)))
        errors[:, model.kept] = np.sqrt([model.naive_covariance().diagonal(), model.covariance().diagonal()])
        with np.errstate(all="ignore"):
            columns = {"coef": estimates, "exp(coef)": np.exp(estimates), "se(coef)": errors[0]}
            if model.robust:
                columns["robust se"] = errors[1]
            z = estimates / errors[1]
        return NumberTable(columns | {"z": z, "Pr(>|z|)": 2 * ndtr(-np.abs(z))}, model.coefficients.index)

    @property
    @np.errstate(all="ignore")
    def conf_int(self) -> pd.DataFrame:
        tests, percent = self.coefficients, f".{round(100 * self.level, 2):g}"
        reach = NormalDist().inv_cdf((1 + self.level) / 2) * tests["robust se" if self.model.robust else "se(coef)"]
        logs = {"exp(coef)": tests["coef"], "exp(-coef)": -tests["coef"]}
        logs |= {f"lower {percent}": tests["coef"] - reach, f"upper {percent}": tests["coef"] + reach}
        return np.exp(pd.DataFrame(logs))

    @property
    def concordance(self) -> CIndex:
        return CIndex(self.model.concordance.concordance, self.model.concordance.se)

    @property
    def logtest(self) -> ChisqTest:
        return ChisqTest.of(2 * (self.loglik[1] - self.loglik[0]), self.model.rank)

    @property
    def waldtest(self) -> ChisqTest:
        return ChisqTest.of(self.model.wald_test, self.model.rank)

    @property
    def sctest(self) -> ChisqTest:
        return ChisqTest.of(self.model.score, self.model.rank)

    @property
    def robscore(self) -> ChisqTest:
        return ChisqTest.of(self.model.robust_score, self.model.rank)

    @property
    def rsq(self) -> tuple[float, float]:
        return float(-np.expm1(-self.logtest.test / self.n)), float(-np.expm1(2 * self.loglik[0] / self.n))

    def coef(self) -> pd.DataFrame:
        return self.coefficients

    def to_frame(self) -> pd.DataFrame:
        """`coefficients`, with the limits of `conf_int` beside them."""
        return self.coefficients.join(self.conf_int.iloc[:, 2:])

    def _test_lines(self, digits: int) -> list[str]:
        tests = {"Likelihood ratio test": self.logtest, "Wald test": self.waldtest, "Score (logrank) test": self.sctest}
        lines, p_digits = [], max(1, digits - 4)
        for name, test in tests.items():
            statistic, p = test.cells(digits, p_digits)
            lines.append(f"{name:21}= {statistic}  on {test.df} df,   p={p}")
        if self.model.robust:
            lines[-1] += ",   Robust = {}  p={}".format(*self.robscore.cells(digits, p_digits))
        return [*lines, "", *[_ROBUST_NOTE] * self.model.robust]

    def _printout(self, digits: int) -> list[str]:
        model = self.model
        if not len(model.coefficients):
            return [_null_text(model)]
        tests, names = self.coefficients, model.coefficients.index.tolist()
        ratios = [(name, format_numbers(v, digits, "NA")) for name, v in self.conf_int.items()]
        c, se = (figure(round(value, 3)) for value in self.concordance)
        return [
            f"Call:\n{model.call_text}\n\n  {_counts(model)}\n",
            coefficient_table(names, list(tests), tests.to_numpy().T, digits),
            f"\n{table(names, ratios)}\n\nConcordance= {c}  (se = {se} )",
            *self._test_lines(digits),
        ]


def _dropped(model: CoxModel | RCoxModel) -> str:
    return f"\n {dropped_line(model.n_dropped)}".rstrip()


def _counts(model: CoxModel | RCoxModel) -> str:
    return f"n= {model.n}, number of events= {model.nevent} {_dropped(model)}"


def _null_text(model: CoxModel | RCoxModel) -> str:
    count = f"n={model.n} {dropped_line(model.n_dropped).strip()}" if model.n_dropped else f"n= {model.n} "
    return f"Call:  {model.call_text}\n\nNull model\n  log likelihood= {figure(model.log_likelihood)} \n  {count}"


def model_text(model: CoxModel | RCoxModel, digits: int) -> str:
    if not len(model.coefficients):
        return _null_text(model)
    tests, (statistic, p) = model.summary().coefficients, model.summary().logtest.cells(digits, digits)
    headings = [*tests.columns[:-1], "p"]
    return (
        f"Call:\n{model.call_text}\n\n"
        f"{coefficient_table(model.coefficients.index.tolist(), headings, tests.to_numpy().T, digits, stars=False)}\n\n"
        f"Likelihood ratio test={statistic}  on {model.rank} df, p={p}\n{_counts(model)}"
    )

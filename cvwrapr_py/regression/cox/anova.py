"""Likelihood ratio tests of a Cox model's terms in turn, or of several nested models."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from cvwrapr_py.base.arguments import choice
from cvwrapr_py.errors import InputError
from cvwrapr_py.formula.rewriting import spelled_out
from cvwrapr_py.regression.anova_tables import check_comparable
from cvwrapr_py.regression.cox.fitting import fit
from cvwrapr_py.regression.cox.model import CoxModel
from cvwrapr_py.regression.fitting import Fit
from cvwrapr_py.regression.layout import AnovaTable


def _table(heading: str, fits: Sequence[Fit], rows: Iterable[object], tested: bool) -> AnovaTable:
    from scipy.special import chdtrc

    deviances, ranks = np.array([(found.deviance, found.rank) for found in fits]).T
    gains, df = np.abs(np.diff(deviances, prepend=np.nan)), np.abs(np.diff(ranks, prepend=np.nan))
    gains[(df == 0) & (gains < 1e-12 * deviances)] = 0
    columns = {"loglik": -deviances / 2, "Chisq": gains, "Df": df}
    if tested:  # models of one size are not nested, so only their being the same is a result
        columns["Pr(>|Chi|)"] = np.where(gains == 0, 1, np.where(df == 0, np.nan, chdtrc(df, gains)))
    return AnovaTable.of(f"Analysis of Deviance Table\n Cox model: response is {heading}", columns, rows)


def of_likelihoods(models: Sequence[CoxModel], test: str | bool | None) -> AnovaTable:
    if test is not None and test is not False:
        choice(test, "test", ("Chisq", "LRT"))
    if any(model.robust for model in models):
        raise InputError(
            "anova's likelihood ratio tests do not hold with robust variances, which clusters and weights that are "
            "not whole numbers bring. Use the Wald tests of summary, or fit with robust=False."
        )
    model, name = models[0], models[0].problem.terms.names[0]
    if len(models) == 1:
        starts = [span.start for span in model.spans.values()]
        fits = [*(fit(model.problem.xt[:start], model.response, model.recipe.control) for start in starts), model.fit]
        heading = f"{name}\nTerms added sequentially (first to last)\n"
        return _table(heading, fits, ["NULL", *model.spans], test is not False)
    check_comparable(models)
    sides = (spelled_out(m.formula, m.recipe.table.names).partition(" ~ ")[2] for m in models)
    listed = "".join(f"\n Model {i}: ~ {side}" for i, side in enumerate(sides, 1))
    return _table(f" {name}{listed}", [m.fit for m in models], range(1, len(models) + 1), test is not False)

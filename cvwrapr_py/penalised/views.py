"""A fitted path as people read it: tables of coefficients, the printout and the plot."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from cvwrapr_py.base.arguments import choice, flag, number
from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.base.memory import check_fits
from cvwrapr_py.base.printing import Printout, format_column

if TYPE_CHECKING:
    from cvwrapr_py.penalised.fit import GlmnetFit


def spread(fit: GlmnetFit, coefs: Floats, copies: int = 1) -> Floats:
    """The entered columns' coefficients among those of all columns."""
    count = coefs.shape[1] * coefs.shape[2]
    check_fits(copies * fit.nvars * count, f"A dense table of {count:,} coefficients for each of {fit.nvars:,} columns")
    full = np.zeros((fit.nvars, *coefs.shape[1:]))
    full[fit.path.columns] = coefs
    return full


def coefficient_table(fit: GlmnetFit, values: Floats, s: Floats | None, scalar: bool) -> Any:
    import pandas as pd

    first = int(fit.family == "cox")
    table = np.concatenate([values[:1], spread(fit, values[1:], 2)])[first:]
    index = ["(Intercept)", *fit.names][first:]
    steps = [f"s{m}" for m in range(table.shape[2])] if s is None else [f"s={value:.7g}" for value in s]
    if scalar and not fit.width:
        return pd.Series(table[:, 0, 0], index, name=steps[0])
    if fit.width:
        steps = list(fit.response_names) if scalar else pd.MultiIndex.from_product([fit.response_names, steps])
    return pd.DataFrame(table.reshape(len(table), -1), index, steps, copy=False)


def nonzero_columns(fit: GlmnetFit, coefs: Floats, scalar: bool) -> Any:
    def positions(nonzero: Any) -> Any:
        found = [np.sort(fit.path.columns[mask]) for mask in nonzero.T]
        return found[0] if scalar else found

    if fit.width and not fit.options.grouped:
        return {label: positions(coefs[:, k] != 0) for k, label in enumerate(fit.response_names)}
    return positions(coefs.any(axis=1))


def printout(fit: GlmnetFit, digits: int) -> Printout:
    columns = {"Df": [str(df) for df in fit.df], "%Dev": format_column(np.round(100 * fit.dev_ratio, 2), 5)}
    if fit.relaxed is not None:
        cells = format_column(np.round(100 * fit.relaxed.dev_ratio, 2), 5)
        by_lambda = dict(zip(fit.relaxed.lambda_, cells, strict=True))
        columns["%Dev R"] = [by_lambda.get(value, "") for value in fit.lambda_]
    columns["Lambda"] = format_column([float(f"{value:.{digits}g}") for value in fit.lambda_], 5)
    heading = ["", f"Call:  {fit.call} ", *(["Relaxed"] if fit.relaxed else []), ""]
    return Printout(heading, [str(m + 1) for m in range(len(fit.lambda_))], list(columns.items()))


def plot(
    fit: GlmnetFit, xvar: str, label: bool, sign_lambda: int, type_coef: str, gamma: float, ax: Any, titles: Any
) -> Any:
    from cvwrapr_py.plotting.axes import lambda_axis
    from cvwrapr_py.plotting.paths import plot_paths

    order = np.argsort(fit.path.columns)
    coefs = fit.coefficients(None, number(gamma, "gamma", 0, 1))[1:][order]
    if choice(type_coef, "type_coef", ("coef", "2norm")) == "2norm":
        panels = {"Coefficient 2Norms": np.sqrt((coefs**2).sum(axis=1))}
    elif fit.width:
        panels = {f"Coefficients: Response {name}": coefs[:, k] for k, name in enumerate(fit.response_names)}
    else:
        panels = {"Coefficients": coefs[:, 0]}
    axis = {
        "lambda": lambda: lambda_axis(fit.lambda_, sign_lambda, True),
        "norm": lambda: (np.abs(coefs).sum(axis=(0, 1)), "L1 Norm"),
        "dev": lambda: (fit.dev_ratio, "Fraction Deviance Explained"),
    }
    names = [fit.names[j] for j in fit.path.columns[order]] if flag(label, "label") else None
    return plot_paths(*axis[choice(xvar, "xvar", axis)](), panels, names, ax, titles)

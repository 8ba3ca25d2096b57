"""Why two glmnet fits differ. Each cause is named only when the fits show its marks."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from cvwrapr_py.comparison.cox_causes import COX_GRID, COX_SOLVER, other_solver, tied_censoring
from cvwrapr_py.comparison.report import Cause
from cvwrapr_py.data.labels import label_text
from cvwrapr_py.elnet import state
from cvwrapr_py.families.distributions import Family
from cvwrapr_py.penalised.fit import GlmnetFit

CONVERGENCE = "convergence tolerance"
SLIGHT = (CONVERGENCE, COX_SOLVER, COX_GRID)
_LIMITS = Cause(
    "non-zero limits with several classes or responses",
    "A coefficient is at its limit. There R can miss the optimum, or run out of passes.",
    on_purpose=True,
)
_ARGUMENTS = {
    "alpha": "alpha",
    "standardize": "standardize",
    "intercept": "intercept",
    "excluded": "exclude",
    "penalty": "penalty.factor",
    "lower": "lower.limits",
    "upper": "upper.limits",
    "modified_newton": "type.logistic",
    "standardize_response": "standardize.response",
    "grouped": "type.multinomial",
    "efron": "cox.ties",
}
_UNCONVERGED = (state.OUT_OF_PASSES, state.DIVERGED, state.NO_NEWTON_CONVERGENCE)
_UNSET = {"excluded": False, "penalty": 1.0, "lower": -np.inf, "upper": np.inf}


def family_text(fit: GlmnetFit) -> str:
    return fit.family if isinstance(fit.family, str) else f"{fit.family.family}({fit.family.link.name})"


def _option(fit: GlmnetFit, name: str) -> object:
    value = getattr(fit.options, name)
    return np.full(fit.nvars, _UNSET[name]) if value is None else value


def _is_known(fit: GlmnetFit, argument: str) -> bool:
    """A fit from R lists in `solver` the arguments whose values its call does not show."""
    return argument not in fit.solver.replace(",", " ").split()


def _other_problem(a: GlmnetFit, b: GlmnetFit, by_cvwrapr: bool) -> Cause | None:
    if family_text(a) != family_text(b):
        if by_cvwrapr and b.family == "gaussian":
            return Cause(
                "glmnet given no family",
                f"R's kfoldcv does not pass its family on, so R fitted a gaussian model and we a {family_text(a)} one. "
                "In R, put family in train_params too.",
                on_purpose=True,
            )
        return Cause("another family", f"The fit is {family_text(a)} here and {family_text(b)} in R.")
    if (a.nobs, a.nvars) != (b.nobs, b.nvars):
        return Cause("other data", f"x is {a.nobs} by {a.nvars} here and {b.nobs} by {b.nvars} in R.")
    if a.names != b.names and sorted(a.names) == sorted(b.names):
        return Cause("another order of columns", "x has the same columns in another order.")
    ours, theirs = (list(map(label_text, fit.labels)) if isinstance(fit.labels, tuple) else [] for fit in (a, b))
    if ours != theirs and sorted(ours) == sorted(theirs):
        return Cause(
            "another order of classes", f"It is {ours} here and {theirs} in R, which sorts text by its locale."
        )
    changed = [
        argument
        for name, argument in _ARGUMENTS.items()
        if _is_known(b, argument) and not np.array_equal(_option(a, name), _option(b, name))  # type: ignore[arg-type]
    ]
    changed += ["offset"] * (a.offset != b.offset)
    if changed:
        return Cause("other arguments", f"The two calls differ in {', '.join(changed)}.")
    if tied := tied_censoring(a, b):
        return tied
    if not np.isclose(a.nulldev, b.nulldev, rtol=1e-4, atol=0) and not about_the_mean(a, b):
        what = "weights, which only one call has" if a.weighted != b.weighted else "y, weights or offset"
        return Cause("other data", f"The null deviance is {a.nulldev:.6g} here and {b.nulldev:.6g} in R. Check {what}.")
    return None


def about_the_mean(a: GlmnetFit, b: GlmnetFit) -> bool:
    return a.family == "mgaussian" and not a.options.intercept and b.nulldev < a.nulldev


def other_grid(ours: np.ndarray, theirs: np.ndarray) -> Cause:
    spans = (f"{len(grid)} lambdas from {grid[0]:.8g} to {grid[-1]:.8g}" for grid in (ours, theirs))
    advice = "Check lambda_, nlambda and lambda_min_ratio, and that x is the same."
    return Cause("another grid", "There are {} here, and {} in R. ".format(*spans) + advice)


def _other_lambdas(a: GlmnetFit, b: GlmnetFit, by_cvwrapr: bool) -> Cause:
    if len(b.lambda_) <= 2 and b.lambda_[0] > 1e30 > a.lambda_[0]:
        return Cause(
            "a path of one or two lambdas",
            f"R reports a first lambda of {b.lambda_[0]:.2g}, and we the largest useful one.",
            on_purpose=True,
        )
    if by_cvwrapr and a.options.lambdas is not None and b.options.lambdas is None:
        return Cause(
            "lambda_ only in train_params",
            "R made another grid, its own: its kfoldcv discards a lambda in train_params. Pass it as kfoldcv's lambda.",
            on_purpose=True,
        )
    return other_grid(a.lambda_, b.lambda_)


def _limits(fit: GlmnetFit) -> np.ndarray:
    return np.concatenate([[np.inf], *(side for side in (fit.options.lower, fit.options.upper) if side is not None)])


def _at_block_limit(fit: GlmnetFit) -> bool:
    limits = _limits(fit)
    return bool(fit.width and np.isin(fit.path.coefs.round(10), limits[limits != 0].round(10)).any())


def fold_fit_cause(fit: GlmnetFit) -> Cause | None:
    """For predictions that differ a little, although the fits to all rows happen to agree."""
    if fit.family == "cox" and fit.options.cox_solver is None:
        advice = 'If R has glmnet 5.0, pass cox_solver="5.0" and compare again.'
        return Cause(COX_SOLVER, f"The folds' fits stopped at other points near the optimum. {advice}")
    return _LIMITS if _at_block_limit(fit) else None


def _other_column(a: GlmnetFit, b: GlmnetFit, shared: slice) -> Cause | None:
    """A column whose coefficients are a constant multiple of R's. Between two Cox solvers, only -1 stands out."""
    ours, theirs = (fit.beta[..., shared].reshape(fit.nvars, -1) for fit in (a, b))
    with np.errstate(all="ignore"):
        factor = (ours * theirs).sum(axis=1) / (ours**2).sum(axis=1)
        misfit = np.linalg.norm(theirs - factor[:, None] * ours, axis=1) / np.linalg.norm(theirs, axis=1)
    marked = (misfit < 0.3) & (np.abs(factor + 1) < 0.25) & (np.count_nonzero(ours, axis=1) > 2)
    if np.abs(a.dev_ratio[shared] - b.dev_ratio[shared]).max() < 1e-10:
        marked = (misfit < 1e-7) & (np.abs(factor - 1) > 1e-4)
    elif a.family != "cox" or a.options.cox_solver:
        return None
    if not marked.any():
        return None
    j = int(marked.argmax())
    name = "a column of the opposite sign" if factor[j] < 0 else "a column in other units"
    return Cause(name, f"R's coefficients of {a.names[j]!r} are {factor[j]:.4g} times ours. Check how it is made.")


def _other_origin(a: GlmnetFit, b: GlmnetFit) -> Cause | None:
    """The intercepts alone take up a constant that is added to a column or to y."""
    if a.a0 is None or b.a0 is None or a.beta.shape != b.beta.shape:
        return None
    same_slopes = np.allclose(a.beta, b.beta, rtol=1e-7, atol=0) and np.allclose(a.dev_ratio, b.dev_ratio, rtol=1e-9)
    if not same_slopes or np.allclose(a.a0, b.a0, rtol=1e-3):
        return None
    explanation = "Only the intercepts differ. Check whether one side centres a column, or shifts y or the offset."
    return Cause("a column with another origin", explanation)


def _taken_for_constant(a: GlmnetFit, b: GlmnetFit) -> Cause | None:
    """A column in tiny units has huge coefficients here, and none in R."""
    if not isinstance(a.family, Family):
        return None
    marked = (np.abs(a.beta).max(axis=1) > 1e6) & ~b.beta.any(axis=1)
    if not marked.any():
        return None
    explanation = (
        f"R never uses {a.names[int(marked.argmax())]!r}. With a family object, it leaves out a column whose "
        "standard deviation is under 5e-8, and we keep it. Give it larger units on both sides."
    )
    return Cause("a column that R takes for constant, probably", explanation)


def _halved_steps(a: GlmnetFit, b: GlmnetFit) -> Cause | None:
    """Both sides go on from the halved step and give its deviance, so only the reported coefficients differ."""
    if not isinstance(a.family, Family) or a.npasses != b.npasses or a.beta.shape != b.beta.shape:
        return None
    same_steps = np.abs(a.dev_ratio - b.dev_ratio).max() < 1e-9
    if not same_steps or np.allclose(a.beta, b.beta, rtol=1e-4, atol=0):
        return None
    explanation = (
        "The passes and deviances are R's. Where the last step at a lambda left the family's range or overshot, "
        "R reports the coefficients of that whole step, and we those of the halved one."
    )
    return Cause("a halved step, probably", explanation)


def _other_tolerance(a: GlmnetFit, b: GlmnetFit, gap: float) -> Iterator[Cause]:
    """`gap` is the largest difference of the deviance ratios."""
    other_steps, stated = a.npasses != b.npasses, _is_known(b, "thresh") and _is_known(b, "control")
    for name in ("thresh", "epsnr", "mxitnr") if gap < 0.05 and other_steps and stated else ():
        ours, theirs = (getattr(fit.options.control, name) for fit in (a, b))
        if ours != theirs:
            yield Cause(CONVERGENCE, f"{name} is {ours:g} here and {theirs:g} in R.")
    if a.family == "multinomial" and a.offset and 1e-12 < gap < 1e-4:
        yield Cause(CONVERGENCE, "R fits a multinomial's first intercepts to an offset only to 1e-7. Use rtol=1e-4.")
    # Given the same settings we take R's own steps, so that stopping elsewhere accounts for little.
    same_settings = stated and a.options.covariance == b.options.covariance
    if gap < (1e-6 if same_settings else 1e-2) and other_steps and len(a.lambda_) == len(b.lambda_):
        passes = f"The deviance ratios agree to {gap:.0e}, after {a.npasses} passes here and {b.npasses} in R."
        yield Cause(CONVERGENCE, f"Each side stopped at another point near the optimum. {passes} Check control.")


def _other_path(a: GlmnetFit, b: GlmnetFit, by_cvwrapr: bool) -> Iterator[Cause]:
    """For one problem. The first cause is the one that counts."""
    head = slice(min(len(a.lambda_), len(b.lambda_)))
    grid = np.abs(a.lambda_[head] - b.lambda_[head]) / np.maximum(a.lambda_[head], 1e-300)
    gain = np.abs(a.dev_ratio[head] - b.dev_ratio[head])
    gap = gain.max()
    if grid.max() < 1e-4 and (column := _other_column(a, b, head)):
        yield column
    for find in (_other_origin, _taken_for_constant, _halved_steps, other_solver):
        if cause := find(a, b):
            yield cause
    unpenalised = a.options.penalty is not None and not a.options.penalty.all()
    if isinstance(a.family, Family) and unpenalised and 1e-9 < grid.max() < 1e-2 and gap < 1e-3:
        explanation = "With sparse x, R fits them only roughly before it sets the grid. Give R a dense x."
        yield Cause("unpenalised columns of a sparse x, probably", explanation)
    if grid.max() > 1e-4:
        yield _other_lambdas(a, b, by_cvwrapr)
    short, side = (a, "Our") if len(a.lambda_) < len(b.lambda_) else (b, "R's")
    if len(a.lambda_) != len(b.lambda_) and gap < 1e-6 and b.dev_ratio[-1] > 1:
        explanation = f"Its last deviance ratio is {b.dev_ratio[-1]:.4g}, which cannot be. Our path ends before that."
        yield Cause("R's Newton steps diverged", explanation, on_purpose=True)
    if len(a.lambda_) != len(b.lambda_) and short.path.status in _UNCONVERGED and not _at_block_limit(a):
        explanation = f"{side} path ends after {len(short.lambda_)} lambdas, since the next did not converge."
        yield Cause("a path that did not converge", f"{explanation} Raise maxit.")
    if not _limits(a).all() and len(b.lambda_) < len(a.lambda_) and gap < 1e-6:
        explanation = f"R's path ended after {len(b.lambda_)} lambdas with no gain, and ours has {len(a.lambda_)}."
        yield Cause("a coefficient limit of 0", explanation, on_purpose=True)
    if _at_block_limit(a) and (a.npasses != b.npasses or gap > 1e-12):
        yield _LIMITS
    if a.family == "multinomial" and a.dev_ratio[-1] > 0.8 and gain[:10].max() < 1e-13 < gap < 1e-2:
        explanation = "The paths agree at first. Later, rounding decides which probabilities count as 1, in R too."
        yield Cause("nearly separable classes", explanation)
    yield from _other_tolerance(a, b, gap)
    if len(a.lambda_) != len(b.lambda_) and gap < 1e-4:
        yield other_grid(a.lambda_, b.lambda_)
    if gap > 1e-4 and b.solver == "glmnet":
        explanation = f"The calls, grids and null deviances agree, but the deviance ratios differ by {gap:.0e}."
        yield Cause("other data, probably", f"{explanation} Check x, and the order of the rows of y.")


def fit_cause(a: GlmnetFit, b: GlmnetFit, by_cvwrapr: bool) -> Cause | None:
    """The cause of a difference in the paths themselves."""
    return _other_problem(a, b, by_cvwrapr) or next(_other_path(a, b, by_cvwrapr), None)

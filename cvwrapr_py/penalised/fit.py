"""A fitted glmnet path."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, get_args, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cvwrapr_py.base.arguments import check_names, choice, flag, number
from cvwrapr_py.base.arrays import Floats, Ints, in_place, read_only
from cvwrapr_py.base.inputs import TableLike
from cvwrapr_py.base.memory import check_fits
from cvwrapr_py.base.printing import Printout
from cvwrapr_py.base.result import Result
from cvwrapr_py.data.categories import Coding
from cvwrapr_py.data.labels import label_array
from cvwrapr_py.data.marks import check_encoding
from cvwrapr_py.data.numeric import as_matrix
from cvwrapr_py.data.tables import as_table, check_same_order, select_columns
from cvwrapr_py.elnet.options import Options
from cvwrapr_py.elnet.rows import multiply
from cvwrapr_py.elnet.solve import Path
from cvwrapr_py.errors import InputError
from cvwrapr_py.families.distributions import Family, to_response
from cvwrapr_py.measures.cvwrapr import predicted_class
from cvwrapr_py.penalised import views
from cvwrapr_py.penalised.arguments import as_lambdas, check_path_fits, column_options
from cvwrapr_py.penalised.choices import PredictionType, TypeCoef, XVar
from cvwrapr_py.penalised.interpolate import at_lambdas, blended, stacked
from cvwrapr_py.penalised.paths import PathFinder
from cvwrapr_py.tasks.dataset import Dataset, as_offset

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from cvwrapr_py.penalised.formulas import FormulaDesign

REFIT_ARGUMENTS = ("x", "y", "weights", "offset", "penalty_factor", "lower_limits", "upper_limits", "exclude")


@dataclass(frozen=True, eq=False, repr=False)
class GlmnetFit(Result):
    """The result of `glmnet`, with R's fields. Lambdas are on the last axis of every array.

    Attributes
    ----------
    lambda_ : ndarray
        The lambdas that were fitted, from the largest down.
    a0 : ndarray or None
        The intercepts. A Cox model has none.
    beta : ndarray
        The coefficients, as (columns, lambdas) or (columns, classes or responses, lambdas).
    df : ndarray
        The number of non-zero columns at each lambda.
    dev_ratio, deviance : ndarray
        The share of the null deviance that is explained, and the deviance that is left.
    nulldev : float
        The deviance of the model with no columns.
    npasses, nobs : int
        The number of sweeps over the whole path, and the number of rows.
    names, classnames : tuple
        The names of the columns, and the classes in the order used.
    relaxed : GlmnetFit or None
        The unpenalised refits, if the fit was relaxed.
    design : FormulaDesign or None
        For a fit to a formula: the `formula`, and what its terms have learnt.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> fit = cw.glmnet([[1], [2], [3], [4]], [3, 5, 7, 9], lambda_=[10, 0])
    >>> fit.a0.round(6), fit.beta.round(6)
    (array([6., 1.]), array([[0., 2.]]))
    """

    path: Path
    family: str | Family
    options: Options
    nvars: int
    x_names: tuple[str, ...] | None
    labels: tuple[Any, ...] | None
    nobs: int
    weighted: bool
    offset: bool
    call: str
    solver: str
    coding: Coding | None
    relaxed: GlmnetFit | None = None
    design: FormulaDesign | None = None
    marks: str | None = None

    @property
    def lambda_(self) -> Floats:
        return self.path.lambdas

    @property
    def dev_ratio(self) -> Floats:
        return self.path.dev_ratio

    @property
    def nulldev(self) -> float:
        return self.path.nulldev

    @property
    def deviance(self) -> Floats:
        return (1 - self.dev_ratio) * self.nulldev

    @property
    def npasses(self) -> int:
        return self.path.npasses

    @property
    def df(self) -> Ints:
        return read_only(np.count_nonzero(self.path.coefs.any(axis=1), axis=0))

    @property
    def a0(self) -> Floats | None:
        return None if self.family == "cox" else read_only(self._squeeze(self.coefficients(None)[:1])[0])

    @property
    def beta(self) -> Floats:
        return read_only(self._squeeze(views.spread(self, self.path.coefs)))

    @property
    def width(self) -> int | None:
        """The number of classes or responses, if each has coefficients of its own."""
        return len(self.path.a0) if self.family in ("multinomial", "mgaussian") else None

    @property
    def classnames(self) -> tuple[Any, ...] | None:
        """The classes in the order used. Unnamed columns of counts are called by their position."""
        binary = self.family == "binomial" or getattr(self.family, "is_binomial", False)
        return self.labels or tuple(range(self.width or 2)) if binary or self.family == "multinomial" else None

    @property
    def names(self) -> tuple[str, ...]:
        """The names of x's columns, or R's V1, V2, ..."""
        return self.x_names or tuple(f"V{j + 1}" for j in range(self.nvars))

    @property
    def response_names(self) -> tuple[Any, ...]:
        return self.classnames or self.labels or tuple(f"y{k + 1}" for k in range(self.width or 1))

    def _squeeze(self, values: Floats) -> Floats:
        return values if self.width else values[:, 0]

    def with_paths(self, path: Path, relaxed: Path | None) -> GlmnetFit:
        return replace(self, path=path, relaxed=None if relaxed is None else self.with_paths(relaxed, None))

    def coefficients(self, s: Floats | None, gamma: float = 1) -> Floats:
        """(1 + entered columns, responses, s): the intercepts, then the columns in `path.columns`."""
        if gamma == 1:
            values = stacked(self.path)
        elif self.relaxed is None:
            raise InputError("gamma needs a relaxed fit: pass relax=True when fitting.")
        else:
            values = blended(self.path, self.relaxed.path, gamma)
        if self.family == "cox":
            values[0] = 0
        elif self.family == "multinomial":
            values[0] -= values[0].mean(axis=0)
        return values if s is None else at_lambdas(self.path.lambdas, values, s)

    def link(self, x: Any, rows: Ints, coefficients: Floats, offset: Floats | None) -> Floats:
        """The linear predictor for rows of a checked x. `offset` has all of x's rows."""
        count = coefficients[0].size
        check_fits(2 * len(rows) * count, f"A matrix of {count:,} predictions for each of {len(rows):,} rows")
        eta = multiply(x, rows, self.path.columns, coefficients.reshape(len(coefficients), -1))
        eta = self._squeeze(eta.reshape(*coefficients.shape[1:], len(rows)).transpose(2, 0, 1))
        if offset is not None:
            eta += offset[rows][..., None]
        return eta

    @overload
    def predict(
        self,
        newx: TableLike,
        s: ArrayLike | None = ...,
        type: Literal["link", "response", "class"] = ...,
        exact: bool = ...,
        newoffset: ArrayLike | None = ...,
        *,
        gamma: float = ...,
        **refit: Any,
    ) -> NDArray[Any]: ...

    @overload
    def predict(
        self,
        newx: TableLike | None = ...,
        s: ArrayLike | None = ...,
        type: PredictionType = ...,
        exact: bool = ...,
        newoffset: ArrayLike | None = ...,
        *,
        gamma: float = ...,
        **refit: Any,
    ) -> Any: ...

    def predict(
        self,
        newx: Any = None,
        s: Any = None,
        type: str = "link",
        exact: bool = False,
        newoffset: Any = None,
        *,
        gamma: float = 1,
        **refit: Any,
    ) -> Any:
        """Predict for new rows, or give the coefficients or the non-zero columns.

        Parameters
        ----------
        newx : array, frame or sparse matrix
            The new rows. A frame's columns are matched by name. A fit to a formula takes raw rows, also as `newdata`,
            and gives NaN for those with missing values.
        s : float or array-like, optional
            The lambdas, by default the fit's own. Between those, coefficients are interpolated.
        type : {"link", "response", "class", "coefficients", "nonzero"}, default "link"
            What to give. The last two need no `newx`, and "nonzero" counts positions from 0.
        exact : bool, default False
            Refit with `s` in the grid, in place of interpolating.
        newoffset : array-like, optional
            The new rows' offset, which is needed if the fit had one.
        gamma : float, default 1
            For a relaxed fit, the blend of the penalised fit (1) with its refit (0).
        **refit
            For `exact`, the fit's `x` and `y` again, and its `weights` and `offset` if it had them. For a
            formula, `x` is its data, and there is no `y`.

        Returns
        -------
        ndarray
            (rows, lambdas), or (rows, classes or responses, lambdas). A scalar `s` drops the last axis, and so
            does a fit to a scalar `lambda_`.
        """
        if self.design and newx is None:
            newx = refit.pop("newdata", None)
        check_names(refit, (*REFIT_ARGUMENTS, "newx", "s", "type", "exact", "newoffset", "gamma"), "predict")
        type = choice("coefficients" if type == "coef" else type, "type", get_args(PredictionType))
        if isinstance(s, str):
            raise InputError(f"s must be numbers, not {s!r}. Only a cross-validated fit has named lambdas.")
        lambdas = None if s is None else as_lambdas(s, "s")
        if refit and not exact:
            raise InputError(f"{next(iter(refit))} is used only with exact=True. New data goes in newx.")
        fit = self._refitted(lambdas, refit) if flag(exact, "exact") and lambdas is not None else self
        values = fit.coefficients(lambdas, number(gamma, "gamma", 0, 1))
        scalar = self.options.scalar_lambda if s is None else np.ndim(s) == 0
        if type == "coefficients":
            return views.coefficient_table(fit, values, lambdas, scalar)
        if type == "nonzero":
            return views.nonzero_columns(fit, values[1:], scalar)
        x, offset, rows, n = self._new_data(newx, newoffset)
        out = fit.link(x, np.arange(x.shape[0]), values, offset)
        if type == "class":
            out = self._classes(out)
        elif type == "response":
            out = to_response(self.family, out)
        if rows is not None:
            out = in_place(out[: len(rows)], rows, n)
        return out[..., 0] if scalar else out

    def coef(
        self, s: ArrayLike | None = None, exact: bool = False, *, gamma: float = 1, **refit: Any
    ) -> pd.Series | pd.DataFrame:
        """The intercept and the coefficients, by name.

        Parameters
        ----------
        s, exact, gamma, **refit
            Where on the path, as for `predict`.

        Returns
        -------
        Series or DataFrame
            A Series at one scalar lambda, and else a column for each lambda. With several classes or
            responses, each gets a column, or a group of columns.
        """
        check_names(refit, (*REFIT_ARGUMENTS, "s", "exact", "gamma"), "coef")
        return self.predict(None, s, "coefficients", exact, gamma=gamma, **refit)

    def _new_data(self, newx: Any, newoffset: Any) -> tuple[Any, Floats | None, Ints | None, int]:
        """x and the offset, and which of how many rows they are for if some are incomplete."""
        if newx is None:
            raise InputError("newx is needed for predictions.")
        rows = None
        if self.design:
            newx, newoffset, rows, n = self.design.new_rows(newx, newoffset)
            if not newx.shape[0]:  # a row of zeros gives the result its shape
                return np.zeros((1, self.nvars)), None, np.zeros(0, np.int64), n
        x, offset = self._checked(as_table(newx, "newx"), newoffset)
        return x, offset, rows, x.shape[0] if rows is None else n

    def _checked(self, newx: Any, newoffset: Any) -> tuple[Any, Floats | None]:
        check_same_order(newx=newx, newoffset=newoffset)
        check_encoding(self.marks, newx, self.names, "newx")
        newx = self.coding.apply(newx, "newx") if self.coding else select_columns(newx, self.x_names, "newx")
        x = as_matrix(newx, "newx")[0]
        if np.ndim(newx) == 1 and x.shape[0] == self.nvars:
            x = x.T if isinstance(x, np.ndarray) else x.T.tocsr()
        if x.shape[1] != self.nvars:
            found = f"is a vector of {x.shape[0]} values" if np.ndim(newx) == 1 else f"has {x.shape[1]} columns"
            raise InputError(f"newx {found}, but the fit has {self.nvars}{' columns' * (np.ndim(newx) == 1)}.")
        if self.offset != (newoffset is not None):
            raise InputError(
                "The fit has "
                + ("an offset, so newoffset is needed." if self.offset else "no offset, so it takes no newoffset.")
            )
        return x, as_offset(newoffset, "newoffset", x.shape[0], self.width, self.labels) if self.offset else None

    def _classes(self, eta: Floats) -> Any:
        if self.classnames is None:
            raise InputError("type 'class' needs a binomial or multinomial fit.")
        labels = label_array(self.classnames)
        if self.family == "binomial":  # a tiny log odds would round to a probability of 0.5
            return labels[(eta > 0).astype(int)]
        return labels[predicted_class(to_response(self.family, eta))]

    def training_data(self, purpose: str, given: dict[str, Any]) -> Dataset:
        """The data of the fit, which a result does not keep, from the caller's arguments."""
        if self.design and given.get("x") is not None:
            given = self.design.training_rows(given)
        check_encoding(self.marks, given.get("x"), self.names, "x")
        needed = {"x": True, "y": not self.design, "weights": self.weighted, "offset": self.offset}
        if missing := [f"{name}=" for name, used in needed.items() if used and given.get(name) is None]:
            raise InputError(f"{purpose} needs the data of the fit again: pass {', '.join(missing)}.")
        x = select_columns(given["x"], self.x_names, "x")
        data = Dataset.of(self.family, given["y"], given.get("weights"), given.get("offset"), x=x, classes=self.labels)
        if data.x.shape[1] != self.nvars:
            raise InputError(f"x has {data.x.shape[1]} columns, but the fit has {self.nvars}.")
        return replace(data, x_names=self.x_names) if self.design else data

    def same_data(self, purpose: str, given: dict[str, Any]) -> Dataset:
        """As `training_data`, for a refit, which needs the very same rows."""
        data = self.training_data(purpose, given)
        if len(data) != self.nobs:
            raise InputError(f"{purpose} needs the data of the fit, which had {self.nobs} rows. x has {len(data)}.")
        return data

    def _refitted(self, s: Floats, given: dict[str, Any]) -> GlmnetFit:
        if np.isin(s, self.lambda_).all():
            return self
        if self.solver != "glmnet":
            raise InputError(f"exact=True cannot refit a path from {self.solver}. Fit again with s in lambda_.")
        data = self.same_data("exact=True", given)
        check_path_fits(data, len(s) + len(self.lambda_), self.options.control)
        changed = column_options(given, data)
        options = replace(self.options, lambdas=np.union1d(s, self.lambda_)[::-1].copy(), **changed)
        finder = PathFinder(data, options, self.relaxed is not None)
        return replace(self, options=options, offset=data.offset is not None).with_paths(
            *finder.paths(finder.all_rows(), options)
        )

    def to_frame(self) -> pd.DataFrame:
        """A row for each lambda, with the columns `lambda_`, `df` and `dev_ratio`."""
        import pandas as pd

        return pd.DataFrame({"lambda_": self.lambda_, "df": self.df, "dev_ratio": self.dev_ratio})

    def _printout(self, digits: int) -> Printout:
        return views.printout(self, digits)

    def plot(
        self,
        xvar: XVar = "lambda",
        label: bool = False,
        sign_lambda: int = -1,
        type_coef: TypeCoef = "coef",
        gamma: float = 1,
        *,
        ax: Axes | Sequence[Axes] | None = None,
        **titles: str | None,
    ) -> Any:
        """Draw the coefficients along the path, with counts of non-zeros on top.

        Parameters
        ----------
        xvar : {"lambda", "norm", "dev"}, default "lambda"
            The x axis: log lambda, the L1 norm, or the share of deviance explained.
        label : bool, default False
            Name each line by its column.
        sign_lambda : {-1, 1}, default -1
            The sign of log lambda. With -1, models grow from left to right.
        type_coef : {"coef", "2norm"}, default "coef"
            With several classes or responses, a panel for each, or one of the norms across them.
        gamma : float, default 1
            For a relaxed fit, the blend to draw.
        ax : Axes or a list of them, optional
            Where to draw, with one for each panel.
        **titles
            `xlab`, `ylab` and `main`.

        Returns
        -------
        Axes
            Or several, if there are several panels.
        """
        return views.plot(self, xvar, label, sign_lambda, type_coef, gamma, ax, titles)

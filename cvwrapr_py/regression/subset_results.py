"""What `regsubsets` returns, and its summary."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cvwrapr_py.base.arguments import checks_names, choice, flag, whole_number
from cvwrapr_py.base.arrays import Bools, Floats, Ints, in_place
from cvwrapr_py.base.printing import table
from cvwrapr_py.base.result import Result
from cvwrapr_py.data.marks import check_encoding
from cvwrapr_py.data.numeric import as_matrix
from cvwrapr_py.data.tables import select_columns
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.formula.rewriting import spelled_out
from cvwrapr_py.plotting.subsets import plot_subsets
from cvwrapr_py.regression.layout import wrapped
from cvwrapr_py.regression.least_squares import householder
from cvwrapr_py.regression.prediction import new_rows
from cvwrapr_py.regression.problem import Problem
from cvwrapr_py.regression.recipe import Recipe

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The field of the summary that each scale of the plot shows, and whether less is better.
_SCALES = {"bic": ("bic", True), "Cp": ("cp", True), "adjr2": ("adjr2", False), "r2": ("rsq", False)}


@dataclass(frozen=True, eq=False, repr=False)
class Subsets(Result):
    """The models that `regsubsets` found, from the smallest size up, and within a size from the best down.

    Attributes
    ----------
    names : tuple of str
        The columns: the intercept, the `force_in` columns, the free ones, and then the `force_out` ones.
    which, coefficients : arrays of shape (models, columns)
        Whether each model has a column, and its coefficient or 0.
    rss : array of shape (models,)
        The residual sums of squares. `null_rss` is that with no columns but the intercept, and `full_rss` with all.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> data = {"x": [1, 2, 3, 4, 5, 6], "z": [1, 0, 0, 1, 1, 0], "y": [2, 4, 5, 9, 9, 13]}
    >>> cw.regsubsets("y ~ .", data).lambda_
    array([1, 2])
    """

    names: tuple[str, ...]
    which: Bools
    coefficients: Floats
    rss: Floats
    method: str
    nbest: int
    intercept: bool
    n_forced: int  # with the intercept, as is n_searched
    n_searched: int
    nobs: int
    null_rss: float
    full_rss: float
    triangle: Floats  # has the weighted cross-products of the columns and y
    order: Ints  # the place in the user's x of each column after the intercept
    x_names: tuple[str, ...] | None = None
    marks: str | None = None
    recipe: Recipe | None = None
    problem: Problem | None = None

    @property
    def parameter(self) -> str:
        """What `lambda_` holds values of, which labels the axis of a `kfoldcv` plot."""
        return "nvmax"

    @property
    def sizes(self) -> Ints:
        """Each model's number of columns, without the intercept."""
        return self.which.sum(axis=1) - self.intercept

    @property
    def ranks(self) -> Ints:
        """Each model's place among those of its size, from 1."""
        sizes = self.sizes
        return np.arange(len(sizes)) - np.searchsorted(sizes, sizes) + 1

    @property
    def lambda_(self) -> Ints:
        """The sizes, each once: the grid that `kfoldcv` chooses from."""
        return np.unique(self.sizes)

    def _model(self, size: Any, rank: int) -> int:
        sizes = self.sizes
        wanted = whole_number(size, "id, which is a model's size,", int(sizes[0]), int(sizes[-1]))
        if not len(models := np.flatnonzero(sizes == wanted)):
            raise InputError(f"id is {wanted}, but the fit has only the sizes {self.lambda_.tolist()}.")
        return int(models[whole_number(rank, f"rank, for the models of size {wanted},", 1, len(models)) - 1])

    @checks_names
    def coef(self, id: ArrayLike | None = None, *, rank: int = 1, s: ArrayLike | None = None) -> Any:
        """The coefficients of a model.

        Parameters
        ----------
        id : int or sequence of int, optional
            The model's size, without the intercept. The default is every size.
        rank : int, default 1
            With `nbest`, 2 gives the second best model of that size, and so on.
        s : int or sequence of int, optional
            Another name for `id`, under which cross-validation asks.

        Returns
        -------
        pandas.Series, or a list of them for several sizes
        """
        sizes = self._wanted(id, s)
        if np.ndim(sizes):
            return [self.coef(size, rank=rank) for size in sizes]
        model = self._model(sizes, rank)
        columns = np.flatnonzero(self.which[model])
        return pd.Series(self.coefficients[model, columns], [self.names[j] for j in columns])

    @checks_names
    def vcov(self, id: int, *, rank: int = 1) -> pd.DataFrame:
        """The covariance of a model's coefficients, as if its columns had been chosen in advance.

        Parameters
        ----------
        id, rank : int
            The model, as in `coef`.

        Returns
        -------
        pandas.DataFrame
        """
        model = self._model(id, rank)
        columns = np.flatnonzero(self.which[model])
        inverse, df = np.linalg.inv(householder(self.triangle.T[columns])), self.nobs - len(columns)
        names = [self.names[j] for j in columns]
        return pd.DataFrame(inverse @ inverse.T * (self.rss[model] / df if df else np.nan), names, names)

    def _wanted(self, id: Any, s: Any) -> Any:
        """A fold may end at a smaller size than all the rows do, so a larger `s` means the largest model."""
        if s is None:
            return self.lambda_ if id is None else id
        if id is not None:
            raise InputTypeError("id and s are two names for the size, so pass only one.")
        largest = int(self.sizes[-1])
        sizes = [min(whole_number(size, "s, which is a model's size,"), largest) for size in np.ravel(s).tolist()]
        return sizes if np.ndim(s) else sizes[0]

    @checks_names
    def predict(
        self,
        newdata: Any = None,
        id: ArrayLike | None = None,
        *,
        rank: int = 1,
        newx: Any = None,
        s: ArrayLike | None = None,
    ) -> Floats:
        """The predictions of one model or of several.

        Parameters
        ----------
        newdata : table or matrix
            The columns of `x`. For a fit from a formula, raw rows, of which an incomplete one gets NaN.
        id, rank
            The models, as in `coef`.
        newx, s
            Other names for `newdata` and `id`, under which `kfoldcv` asks.

        Returns
        -------
        array of shape (rows,) for one size, or (rows, sizes) for a sequence of them
        """
        if (newdata is None) == (newx is None):
            raise InputTypeError("predict needs the new rows once, as newdata or as newx.")
        sizes = self._wanted(id, s)
        models = [self._model(size, rank) for size in np.ravel(sizes).tolist()]
        slopes = np.empty((len(self.order), len(models)))
        slopes[self.order] = self.coefficients[models, int(self.intercept) :].T
        values = self._times(newx if newdata is None else newdata, "newx" if newdata is None else "newdata", slopes)
        if self.intercept:
            values += self.coefficients[models, 0]
        return values if np.ndim(sizes) else values[:, 0]

    def _times(self, rows: Any, name: str, slopes: Floats) -> Floats:
        if self.recipe is None or self.problem is None:
            check_encoding(self.marks, rows, self.x_names or (), name)
            x = as_matrix(select_columns(rows, self.x_names, name), name)[0]
            if np.ndim(rows) == 1 and x.shape == (len(slopes), 1):  # one row
                x = x.T
            if x.shape[1] != len(slopes):
                raise InputError(f"{name} has {x.shape[1]} columns, but the fit has {len(slopes)}.")
            return x @ slopes
        new, xt, offset, complete = new_rows(self.recipe, self.problem, rows)
        known = xt[int(self.problem.terms.intercept) :].T @ slopes
        return in_place(known if offset is None else known + offset[:, None], complete, new.n)

    @checks_names
    def summary(self, all_best: bool = True, *, df: int | None = None) -> SubsetsSummary:
        """The criteria of the models.

        Parameters
        ----------
        all_best : bool, default True
            False keeps only the best model of each size.
        df : int, optional
            The degrees of freedom of `null_rss`, if they are not the rows less the intercept.

        Returns
        -------
        SubsetsSummary
        """
        shown = np.flatnonzero(flag(all_best, "all_best") | (self.ranks == 1))
        n = self.nobs if df is None else whole_number(df, "df", 1) + self.intercept
        rss, parameters = self.rss[shown], self.which[shown].sum(axis=1)
        variance = self.full_rss / (n - self.n_searched) if n > self.n_searched else np.nan
        unexplained = rss / self.null_rss
        with np.errstate(all="ignore"):
            adjr2 = 1 - unexplained * (n - self.intercept) / (n - parameters)
            cp = rss / variance - n + 2 * parameters
            bic = n * np.log(unexplained) + parameters * np.log(n)
        return SubsetsSummary(self, shown, rss, 1 - unexplained, adjr2, cp, bic)

    def to_frame(self) -> pd.DataFrame:
        """A row for each model, with its size, rank, criteria and columns."""
        return self.summary().to_frame()

    def plot(
        self,
        scale: Literal["bic", "Cp", "adjr2", "r2"] = "bic",
        *,
        labels: Sequence[str] | None = None,
        ax: Axes | None = None,
        **titles: str | None,
    ) -> Axes:
        """A row for each model, the best on top, with a dark cell for each column that it has.

        Parameters
        ----------
        scale : {"bic", "Cp", "adjr2", "r2"}
            The criterion that ranks the models.
        labels : sequence of str, optional
            Other names for the columns, the intercept included.
        ax : matplotlib Axes, optional
            Where to draw.
        **titles : str
            `main`, `xlab` and `ylab`.

        Returns
        -------
        matplotlib Axes
        """
        field, less_is_better = _SCALES[choice(scale, "scale", _SCALES)]
        if labels is not None and len(labels) != len(self.names):
            raise InputError(f"labels has {len(labels)} names, but there are {len(self.names)} columns.")
        values = getattr(self.summary(), field)
        if np.isnan(values).all():
            raise InputError(f"scale={scale!r} is not defined, since there are no more rows than columns.")
        shades = values if less_is_better else -np.log(np.maximum(values, 1e-4))
        order = np.argsort(-values if less_is_better else values, kind="stable")
        order = order[~np.isnan(values[order])]
        names = self.names if labels is None else list(labels)
        return plot_subsets(self.which[order], values[order], shades[order], names, scale, ax, titles)

    def _printout(self, digits: int) -> list[str]:
        lines, first = ["Subset selection object"], int(self.intercept)
        if self.recipe is not None:
            lines.append("Call: " + wrapped(f"regsubsets.formula({spelled_out(self.recipe.formula)}, data = data)"))
        places = np.arange(first, len(self.names))
        flags = {"Forced in": places < self.n_forced, "Forced out": places >= self.n_searched}
        return [
            *lines,
            f"{len(places)} Variables {' (and intercept)' * first}",
            table(self.names[first:], [(name, np.where(v, "TRUE", "FALSE").tolist()) for name, v in flags.items()]),
            f"{self.nbest} subsets of each size up to {self.sizes[-1]}",
            "Selection Algorithm: " + ("'sequential replacement'" if self.method == "seqrep" else self.method),
        ]


@dataclass(frozen=True, eq=False, repr=False)
class SubsetsSummary(Result):
    """`summary` of `regsubsets`, with an entry for each model in each array.

    Attributes
    ----------
    which : pandas.DataFrame
        Whether each model has each column. The index is the model's size.
    rss, rsq, adjr2, cp, bic : arrays
        The residual sum of squares, R squared, adjusted R squared, Mallows's Cp, and BIC less a constant.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> data = {"x": [1, 2, 3, 4, 5, 6], "z": [1, 0, 0, 1, 1, 0], "y": [2, 4, 5, 9, 9, 13]}
    >>> cw.summary(cw.regsubsets("y ~ .", data)).rsq.round(5)
    array([0.95401, 0.95403])
    """

    obj: Subsets
    models: Ints  # those of `obj` that are shown
    rss: Floats
    rsq: Floats
    adjr2: Floats
    cp: Floats
    bic: Floats

    @property
    def which(self) -> pd.DataFrame:
        return pd.DataFrame(self.obj.which[self.models], self.obj.sizes[self.models], list(self.obj.names))

    @property
    def outmat(self) -> pd.DataFrame:
        """The printed table, with a star for each column of a model."""
        fit, first = self.obj, int(self.obj.intercept)
        places = zip(fit.sizes[self.models], fit.ranks[self.models], strict=True)
        stars = np.where(fit.which[self.models, first:], "*", " ")
        return pd.DataFrame(stars, [f"{size}  ( {rank} )" for size, rank in places], list(fit.names[first:]))

    def to_frame(self) -> pd.DataFrame:
        """A row for each model, with its size, rank, criteria and columns."""
        fit, first = self.obj, int(self.obj.intercept)
        columns = [tuple(fit.names[j] for j in np.flatnonzero(row)[first:]) for row in fit.which[self.models]]
        criteria = {name: getattr(self, name) for name in ("rss", "rsq", "adjr2", "cp", "bic")}
        return pd.DataFrame(
            {"size": fit.sizes[self.models], "rank": fit.ranks[self.models], **criteria, "columns": columns}
        )

    def _printout(self, digits: int) -> list[str]:
        stars = self.outmat
        # R aligns text to the left.
        columns = [(name.ljust(3), [f'"{star}"'.ljust(len(name)) for star in cells]) for name, cells in stars.items()]
        return [*self.obj._printout(digits), table(list(stars.index), columns)]

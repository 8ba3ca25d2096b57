"""`cv_glmnet` as scikit-learn estimators."""

from __future__ import annotations

import math
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal, Self, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cvwrapr_py.base.arguments import number, whole_number
from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.base.inputs import ResponseLike, TableLike
from cvwrapr_py.base.optional import require
from cvwrapr_py.cv.cv_glmnet import cv_glmnet
from cvwrapr_py.cv.scoring import TypeMeasure
from cvwrapr_py.data.marks import check_encoding, marks_of
from cvwrapr_py.data.numeric import as_matrix
from cvwrapr_py.data.tables import as_table, check_same_order, column_names, is_pandas, is_sparse, row_index
from cvwrapr_py.errors import InputError
from cvwrapr_py.families.distributions import FamilyLike, to_response
from cvwrapr_py.penalised.choices import ByColumn, CoxSolver, CoxTies, TypeMultinomial
from cvwrapr_py.rng.stream import RNG
from cvwrapr_py.splits.folds import make_foldid
from cvwrapr_py.survival.concordance import getCindex
from cvwrapr_py.survival.surv import as_surv

if not TYPE_CHECKING:
    require("sklearn")

from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

_OWN = ("s", "cv", "random_state", "n_jobs", "fit_intercept", "lambdas")


def _seed(random_state: Any) -> int:
    return random_state.randint(2**31 - 1) if isinstance(random_state, np.random.RandomState) else random_state


class _Glmnet(BaseEstimator):
    """What the three estimators share."""

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        s: Literal["lambda.1se", "lambda.min"] | float = "lambda.1se",
        cv: Any = 10,
        type_measure: TypeMeasure = "default",
        family: FamilyLike | None = None,
        lambdas: ArrayLike | None = None,
        nlambda: int = 100,
        lambda_min_ratio: float | None = None,
        standardize: bool = True,
        fit_intercept: bool = True,
        penalty_factor: ByColumn | None = None,
        lower_limits: ByColumn = -math.inf,
        upper_limits: ByColumn = math.inf,
        relax: bool = False,
        type_multinomial: TypeMultinomial = "ungrouped",
        cox_ties: CoxTies = "breslow",
        cox_solver: CoxSolver | None = None,
        thresh: float = 1e-7,
        maxit: int = 100_000,
        random_state: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha, self.s, self.cv, self.type_measure, self.family = alpha, s, cv, type_measure, family
        self.lambdas, self.nlambda, self.lambda_min_ratio = lambdas, nlambda, lambda_min_ratio
        self.standardize, self.fit_intercept, self.penalty_factor = standardize, fit_intercept, penalty_factor
        self.lower_limits, self.upper_limits, self.relax = lower_limits, upper_limits, relax
        self.type_multinomial, self.cox_ties, self.thresh, self.maxit = type_multinomial, cox_ties, thresh, maxit
        self.cox_solver, self.random_state, self.n_jobs = cox_solver, random_state, n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.target_tags.required = True
        return tags

    def _validate(self, X: Any, y: Any = "no_validation", **options: Any) -> Any:
        X = as_table(X, "X")
        if options.get("reset", True):
            self.marks_ = marks_of(X)
        else:
            check_encoding(self.marks_, X, set(getattr(self, "feature_names_in_", ())), "X")
        try:
            return validate_data(self, X, y, accept_sparse="csr", dtype=np.float64, **options)
        except (TypeError, ValueError):
            if column_names(X):  # scikit-learn does not name the column at fault
                as_matrix(X, "X")
            raise

    def _fit(self, X: Any, y: Any, weights: Any, groups: Any, offset: Any, family: str, strata: Any = None) -> Self:
        weights, groups, offset = (None if v is None else np.asarray(v) for v in (weights, groups, offset))
        if hasattr(self, "feature_names_in_") and not is_sparse(X):
            import pandas as pd

            X = pd.DataFrame(X, row_index(y), self.feature_names_in_, copy=False)
        folds = {"foldid": self.cv.to_numpy() if is_pandas(self.cv) else self.cv, "groups": groups}
        if not isinstance(self.s, str):
            number(self.s, "s", 0)
        if self.cv is None or isinstance(self.cv, Integral):
            rng = None if self.random_state is None else RNG(_seed(self.random_state))
            count = 10 if self.cv is None else whole_number(self.cv, "cv", 3)
            count = min(count, X.shape[0] if groups is None else len(np.unique(groups)))
            folds = {"foldid": make_foldid(X.shape[0], count, strata=strata, groups=groups, rng=rng)}
        options = {name: value for name, value in self.get_params(deep=False).items() if name not in _OWN}
        options |= {"family": self.family or family, "intercept": self.fit_intercept, "lambda_": self.lambdas}
        self.cv_ = cv_glmnet(X, y, weights, offset, parallel=self.n_jobs, **folds, **options)
        fit, self.lambda_ = self.cv_.glmnet_fit, self.cv_.resolve(self.s, None)["s"]
        table = self.cv_.coef(self.s).to_numpy(copy=True)
        self.coef_ = table[-fit.nvars :].T
        if fit.family != "cox":
            self.intercept_ = table[0]
        return self

    def _link(self, X: Any, offset: Any) -> Any:
        check_is_fitted(self)
        check_same_order(X=X, offset=offset)
        return self.cv_.predict(self._validate(X, reset=False), self.s, newoffset=offset)


class GlmnetRegressor(MultiOutputMixin, RegressorMixin, _Glmnet):
    """A cross-validated elastic net.

    Parameters
    ----------
    alpha : float, default 1
        The mix of penalties: 1 is the lasso, and 0 is ridge.
    s : {"lambda.1se", "lambda.min"} or float, default "lambda.1se"
        The lambda to predict at.
    cv : int, fold labels or splitter, default 10
        The folds that choose lambda.
    type_measure : str, default "default"
        What those folds are scored by, as for `cv_glmnet`.
    family : str or Family, optional
        By default "gaussian", or "mgaussian" for several responses.
    lambdas : array-like, optional
        Your own grid.
    fit_intercept : bool, default True
        glmnet's `intercept`.
    nlambda, lambda_min_ratio, standardize, penalty_factor, lower_limits, upper_limits, relax
        The grid and the penalty, as for `glmnet`.
    type_multinomial, cox_ties, cox_solver, thresh, maxit
        The solver's settings, as for `glmnet`.
    random_state : int, optional
        Draws the folds as `set_seed` would. None continues the global stream.
    n_jobs : int, optional
        The number of workers for the folds.

    Attributes
    ----------
    cv_ : CVGlmnet
        The result of `cv_glmnet`.
    lambda_ : float
        The chosen lambda.
    coef_, intercept_ : ndarray
        The coefficients and the intercept there.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from cvwrapr_py.estimators import GlmnetRegressor
    >>> GlmnetRegressor(random_state=1).fit(*load_diabetes(return_X_y=True)).coef_.shape
    (10,)
    """

    def fit(
        self,
        X: TableLike,
        y: ResponseLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        offset: ArrayLike | None = None,
    ) -> Self:
        """Choose lambda and fit, for numbers. Rows of one of the `groups` share a fold."""
        check_same_order(X=X, y=y, sample_weight=sample_weight, groups=groups, offset=offset, cv=self.cv)
        X, y = self._validate(X, y, multi_output=True, y_numeric=True, ensure_min_samples=3)
        family = "mgaussian" if y.ndim == 2 and self.family is None else "gaussian"
        return self._fit(X, y, sample_weight, groups, offset, family)

    def predict(self, X: TableLike, offset: ArrayLike | None = None) -> Floats:
        """The mean of each row's response."""
        eta = self._link(X, offset)
        return to_response(self.cv_.glmnet_fit.family, eta)


class GlmnetClassifier(ClassifierMixin, _Glmnet):
    """A cross-validated logistic or multinomial elastic net. A number of folds is stratified by class.

    Parameters
    ----------
    family : str or Family, optional
        By default "binomial", or "multinomial" for more than two classes.
    alpha, s, cv, type_measure, lambdas, nlambda, lambda_min_ratio, standardize, fit_intercept, penalty_factor
        As for `GlmnetRegressor`, whose attributes it has too.
    lower_limits, upper_limits, relax, type_multinomial, cox_ties, cox_solver, thresh, maxit, random_state, n_jobs
        Likewise.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from cvwrapr_py.estimators import GlmnetClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> GlmnetClassifier(random_state=1).fit(X, y).predict(X[:1])
    array([0])
    """

    def fit(
        self,
        X: TableLike,
        y: ResponseLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        offset: ArrayLike | None = None,
    ) -> Self:
        """Choose lambda and fit, for classes. Rows of one of the `groups` share a fold."""
        import pandas as pd

        check_same_order(X=X, y=y, sample_weight=sample_weight, groups=groups, offset=offset, cv=self.cv)
        # scikit-learn would turn nullable booleans and integers into floats.
        X, y = self._validate(X, cast(Any, y).to_numpy() if is_pandas(y) else y, ensure_min_samples=3)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y.astype(y.dtype.newbyteorder("=")), return_inverse=True)
        labels = pd.Categorical.from_codes(codes, self.classes_)
        family = "binomial" if len(self.classes_) <= 2 else "multinomial"
        self._fit(X, labels, sample_weight, groups, offset, family, codes)
        if self.cv_.glmnet_fit.classnames is None:
            raise InputError(f"family must be binomial or multinomial for a classifier, not {self.family!r}.")
        self.coef_, self.intercept_ = np.atleast_2d(self.coef_), np.atleast_1d(self.intercept_)
        return self

    def decision_function(self, X: TableLike, offset: ArrayLike | None = None) -> Floats:
        """The linear predictor, or for more than two classes one for each."""
        eta = self._link(X, offset)
        return eta[:, 1] - eta[:, 0] if eta.shape[1:] == (2,) else eta

    def predict_proba(self, X: TableLike, offset: ArrayLike | None = None) -> Floats:
        """The probability of each of `classes_`."""
        eta = self._link(X, offset)
        mu = to_response(self.cv_.glmnet_fit.family, eta)
        return mu if mu.ndim == 2 else np.column_stack([1 - mu, mu])

    def predict(self, X: TableLike, offset: ArrayLike | None = None) -> NDArray[Any]:
        """The most probable class."""
        chosen = self.predict_proba(X, offset).argmax(axis=1)
        return self.classes_[chosen]


class GlmnetCox(_Glmnet):
    """A cross-validated Cox elastic net. `predict` is the log relative risk, and `score` the C-index.

    Parameters
    ----------
    family : str or Family, optional
        It is "cox".
    alpha, s, cv, type_measure, lambdas, nlambda, lambda_min_ratio, standardize, fit_intercept, penalty_factor
        As for `GlmnetRegressor`, whose attributes it has too.
    lower_limits, upper_limits, relax, type_multinomial, cox_ties, cox_solver, thresh, maxit, random_state, n_jobs
        Likewise.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> from cvwrapr_py.estimators import GlmnetCox
    >>> X = cw.RNG(1).rnorm(100).reshape(50, 2)
    >>> y = cw.Surv(10 - X[:, 0])
    >>> GlmnetCox(lambdas=[0.3, 0.2], random_state=1).fit(X, y).score(X, y)
    1.0
    """

    def fit(
        self,
        X: TableLike,
        y: ResponseLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        offset: ArrayLike | None = None,
    ) -> Self:
        """Choose lambda and fit, for a `Surv` or scikit-survival's array. Rows of one of the `groups` share a fold."""
        check_same_order(X=X, y=y, sample_weight=sample_weight, groups=groups, offset=offset, cv=self.cv)
        X = self._validate(X, ensure_min_samples=3)
        return self._fit(X, as_surv(y), sample_weight, groups, offset, "cox")

    def predict(self, X: TableLike, offset: ArrayLike | None = None) -> Floats:
        """The log relative risk."""
        return self._link(X, offset)

    def score(self, X: TableLike, y: ResponseLike, sample_weight: ArrayLike | None = None) -> float:
        """The C-index."""
        check_same_order(X=X, y=y)
        return getCindex(self.predict(X), y, sample_weight)

"""Any scikit-learn estimator as a path over one of its parameters."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from cvwrapr_py.base.arguments import choice
from cvwrapr_py.base.arrays import Floats
from cvwrapr_py.base.optional import require
from cvwrapr_py.base.result import Result
from cvwrapr_py.data.labels import as_factor
from cvwrapr_py.data.marks import check_encoding, marks_of
from cvwrapr_py.data.numeric import as_grid, as_weights
from cvwrapr_py.data.tables import check_same_order, column_names, has_columns, is_pandas, list_as_array
from cvwrapr_py.errors import InputError, InputTypeError
from cvwrapr_py.families.distributions import Family, to_scored_response
from cvwrapr_py.learners.estimator_fit import Estimated
from cvwrapr_py.learners.estimator_parts import (
    check_parameter,
    last_step,
    proportional_hazards,
    regression_family,
    weight_argument,
)
from cvwrapr_py.learners.stages import stage_parameter
from cvwrapr_py.measures.measure import Measure
from cvwrapr_py.rng.stream import RNG
from cvwrapr_py.splits.given import label_codes
from cvwrapr_py.survival.surv import as_surv, is_survival
from cvwrapr_py.tasks.naming import like_fitted


def _copy(x: Any) -> Any:
    """A step may work in place, and the next model needs the same data."""
    return x.copy() if hasattr(x, "copy") else x


class _OnDemand(Sequence[Any]):
    """The estimators of a boosting path. Predictions need only the largest, so the others are fitted on request."""

    def __init__(self, fit: Callable[[int], Estimated], counts: list[int], largest: Estimated) -> None:
        self._fit, self._counts, self._made = fit, counts, {max(counts): largest}

    def __len__(self) -> int:
        return len(self._counts)

    def __getitem__(self, position: Any) -> Any:
        if isinstance(position, slice):
            return [self[k] for k in range(len(self))[position]]
        if (count := self._counts[position]) not in self._made:
            self._made[count] = self._fit(count)
        return self._made[count].model


@dataclass(frozen=True, eq=False, repr=False)
class EstimatorFit(Result):
    """What an `estimator_path` fits. `estimators` has a fitted one for each value of `parameter` in `lambda_`.

    `fits` has the same, or only the largest if they are stages of one boosting fit.
    """

    parameter: str
    lambda_: Any
    estimators: Sequence[Any]
    fits: tuple[Estimated, ...]
    survival: bool
    x_names: tuple[str, ...] | None
    marks: str | None

    @property
    def classnames(self) -> tuple[Any, ...] | None:
        return self.fits[0].labels or None

    def _positions(self, s: Any) -> list[int]:
        fitted = self.lambda_.tolist()
        values = fitted if s is None else as_grid(s, "s").tolist()
        for value in values:
            if value not in fitted:
                raise InputError(f"s has {value}, but the estimator was fitted only at {fitted}.")
        return [fitted.index(value) for value in values]

    def _values(self, fit: Estimated, newx: Any, stages: list[int] | None) -> Floats:
        if fit.labels:
            return fit.probabilities(_copy(newx), stages)
        values = fit.numbers(_copy(newx), stages)
        if not self.survival:
            return values
        return to_scored_response("cox", values) if proportional_hazards(fit.model) else np.exp(np.arcsinh(values))

    def predict(self, newx: Any, s: Any = None, type: str = "response") -> Floats:
        """Predict new rows.

        Parameters
        ----------
        newx : table or matrix
            The rows, as the estimator takes them.
        s : number or vector, optional
            Some of the values in `lambda_`, by default all. A scalar drops the last axis.
        type : "response"
            There is no other.

        Returns
        -------
        array
            Means, risks, or (rows, classes, s) probabilities in the order of `classnames`.
        """
        choice(type, "type", ["response"])
        check_encoding(self.marks, newx, self.x_names or (), "newx")
        positions, newx = self._positions(s), like_fitted(newx, self.x_names)
        if len(self.fits) < len(self.lambda_):
            out = self._values(self.fits[0], newx, self.lambda_[positions].tolist())
        else:
            out = np.concatenate([self._values(self.fits[k], newx, None) for k in positions], axis=-1)
        return out[..., 0] if s is not None and np.ndim(s) == 0 else out

    def coef(self, s: float) -> Any:
        """A linear estimator's coefficients by name.

        Parameters
        ----------
        s : number
            One of the values in `lambda_`.

        Returns
        -------
        Series or DataFrame
        """
        return self.fits[min(self._positions([s])[0], len(self.fits) - 1)].coef(self.x_names)

    def to_frame(self) -> Any:
        """A row for each value, with its estimator."""
        import pandas as pd

        return pd.DataFrame({"lambda_": self.lambda_, "estimator": pd.Series(list(self.estimators), dtype=object)})

    def _printout(self, digits: int) -> list[str]:
        name = type(last_step(self.fits[0].model)[1]).__name__
        return [f"{name} at {len(self.lambda_)} values of {self.parameter}:", str(self.lambda_)]


@dataclass(frozen=True, eq=False)
class EstimatorPath:
    """The `train_fun` that `estimator_path` makes."""

    estimator: Any
    param: str
    simpler: str

    def _fit_at(self, x: Any, y: Any, arguments: dict[str, Any], value: Any) -> Estimated:
        estimator = require("sklearn.base").clone(self.estimator).set_params(**{self.param: value})
        return Estimated.of(estimator, _copy(x), _copy(y), seed=0, stream=lambda: RNG(0), **arguments)

    def __call__(
        self, x: Any, y: Any, lambda_: Any = None, weights: Any = None, groups: Any = None, **fit_params: Any
    ) -> EstimatorFit:
        if lambda_ is None:
            raise InputError(f"lambda_ is needed: the values of {self.param!r} to try.")
        grid = np.unique(as_grid(lambda_, "lambda_"))[:: -1 if self.simpler == "larger" else 1]
        check_same_order(x=x, y=y, weights=weights, groups=groups)
        target = self._target(y)
        if weights is not None and weight_argument(self.estimator) is None:
            name = type(last_step(self.estimator)[1]).__name__
            raise InputError(f"weights were given, but {name}.fit takes no sample_weight.")
        arguments = fit_params | {
            "labels": as_factor(y, "y").drop_unused().levels if self._is_classifier else (),
            "weights": None if weights is None else as_weights(weights, len(target), "y"),
            "groups": None if groups is None else label_codes(groups, "groups", len(target)),
        }
        fit, values = functools.partial(self._fit_at, _copy(x), _copy(target), arguments), grid.tolist()
        estimators: Sequence[Any]
        counts_rounds = self.param == stage_parameter(self.estimator) and grid.dtype.kind in "iu" and grid.min() > 0
        if counts_rounds and not fit_params:
            fits = [fit(max(values))]
            estimators = _OnDemand(fit, values, fits[0])
        else:
            fits = [fit(value) for value in values]
            estimators = tuple(one.model for one in fits)
        return EstimatorFit(self.param, grid, estimators, tuple(fits), is_survival(y), column_names(x), marks_of(x))

    def _target(self, y: Any) -> Any:
        if is_survival(y):
            return as_surv(y).to_sksurv()
        if not has_columns(y):
            return y if is_pandas(y) and y.ndim == 1 else np.ravel(list_as_array(y))
        if self._is_classifier:
            raise InputError("y has several columns, but a scikit-learn classifier needs one label for each row.")
        return y

    @property
    def _is_classifier(self) -> bool:
        return bool(require("sklearn.base").is_classifier(self.estimator))

    def family_for(self, y: Any) -> str | Family:
        if is_survival(y):
            return "cox"
        if self._is_classifier:
            return "binomial" if len(set(self._target(y))) <= 2 else "multinomial"
        return "mgaussian" if has_columns(y) else regression_family(self.estimator)

    def check_measure(self, y: Any, measure: Measure) -> None:
        """Some models only rank or choose, and their numbers must not be scored as more than that."""
        name = type(last_step(self.estimator)[1]).__name__
        if is_survival(y) and measure.kind == "training" and not proportional_hazards(self.estimator):
            raise InputError(f"{name} gives no relative risks, so type_measure must be 'C'.")
        if not self._is_classifier or hasattr(self.estimator, "predict_proba") or "prob" not in measure.needs:
            return
        ranks = hasattr(self.estimator, "decision_function")
        if not (ranks and measure.id == "auc"):
            allowed = "'class' or 'auc'" if ranks else "'class'"
            raise InputError(f"{name} has no predict_proba, so type_measure must be {allowed}.")


def estimator_path(estimator: Any, param: str, *, simpler: Literal["larger", "smaller"]) -> EstimatorPath:
    """Make a `train_fun` that fits a scikit-learn estimator at each value of one parameter.

    The rounds of scikit-learn's boosting, LightGBM and XGBoost all come from one fit.

    Parameters
    ----------
    estimator : scikit-learn estimator
        A regressor, a classifier or a survival model. It is cloned for each fit.
    param : str
        The parameter that takes the values in `lambda_`. In a pipeline, name the step too, as in "model__alpha".
    simpler : {"larger", "smaller"}
        Which values give the simpler model. The grid is sorted by it.

    Returns
    -------
    EstimatorPath
        A function of `(x, y, lambda_)`, which also serves as a learner.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> from sklearn.linear_model import Ridge
    >>> train = cw.estimator_path(Ridge(), "alpha", simpler="larger")
    >>> train([[0], [1], [2]], [0, 1, 2], lambda_=[1, 10]).lambda_
    array([10,  1])
    """
    if isinstance(estimator, type) or not hasattr(estimator, "get_params"):
        raise InputTypeError(f"estimator must be a scikit-learn estimator, such as Ridge(), not {estimator!r}.")
    check_parameter(estimator, param, "param")
    return EstimatorPath(
        require("sklearn.base").clone(estimator), param, choice(simpler, "simpler", ("larger", "smaller"))
    )

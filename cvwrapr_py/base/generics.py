"""R's generic functions, which call the method of the same name."""

from __future__ import annotations

from typing import Any

from cvwrapr_py.errors import InputTypeError


def _method(obj: Any, name: str) -> Any:
    if not callable(method := getattr(obj, name, None)):
        raise InputTypeError(f"A {type(obj).__name__} has no {name} method.")
    return method


def predict(obj: Any, *args: Any, **kwargs: Any) -> Any:
    """`obj.predict(...)`. See `GlmnetFit.predict`.

    >>> import cvwrapr_py as cw
    >>> fit = cw.glmnet([[1], [2], [3], [4]], [2, 4, 6, 8], lambda_=0)
    >>> cw.predict(fit, [[5]], s=0)
    array([10.])
    """
    return _method(obj, "predict")(*args, **kwargs)


def coef(obj: Any, *args: Any, **kwargs: Any) -> Any:
    """`obj.coef(...)`. See `GlmnetFit.coef`.

    >>> import cvwrapr_py as cw
    >>> fit = cw.glmnet([[1], [2], [3], [4]], [3, 5, 7, 9], lambda_=0)
    >>> cw.coef(fit, s=0).round(6).to_dict()
    {'(Intercept)': 1.0, 'V1': 2.0}
    """
    return _method(obj, "coef")(*args, **kwargs)


def summary(obj: Any, *args: Any, **kwargs: Any) -> Any:
    """R's `summary`: a model's standard errors and tests, or what else the result's `summary` method gives.

    Parameters
    ----------
    obj : result
        A model from `lm`, `glm` or `coxph`, survival curves, or any other result that has the method.
    *args, **kwargs
        The method's own arguments, such as `times` for survival curves.

    Returns
    -------
    result
        It prints as in R, and has R's fields, such as `coefficients`.

    Examples
    --------
    >>> import cvwrapr_py as cw
    >>> result = cw.summary(cw.lm("y ~ x", {"x": [1, 2, 3, 4], "y": [3, 5, 6, 9]}))
    >>> result.coefficients.loc["x"].round(4).tolist(), round(result.r_squared, 4)
    ([1.9, 0.2646, 7.1813, 0.0188], 0.9627)
    """
    return _method(obj, "summary")(*args, **kwargs)


def deviance(model: Any) -> Any:
    """`model.deviance`: a formula model's residual deviance, or a glmnet fit's at each lambda.

    >>> import cvwrapr_py as cw
    >>> round(cw.deviance(cw.lm("y ~ x", {"x": [1, 2, 3, 4], "y": [3, 5, 6, 9]})), 6)
    0.7
    """
    if not hasattr(model, "deviance"):
        raise InputTypeError(f"model must be a fit of lm, glm or glmnet, not a {type(model).__name__}.")
    return model.deviance


def plot(obj: Any, *args: Any, **kwargs: Any) -> Any:
    """`obj.plot(...)`, which takes `ax=`, returns the Axes and shows nothing.

    >>> import cvwrapr_py as cw
    >>> cw.plot(cw.glmnet([[1], [2], [3], [4]], [3, 5, 6, 9])).get_ylabel()
    'Coefficients'
    """
    return _method(obj, "plot")(*args, **kwargs)

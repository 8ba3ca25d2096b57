"""Results of every kind, for the tests of rds files and of the bridge."""

import numpy as np
import pandas as pd

import cvwrapr_py as cw
from tests.harness.calls import model_arguments

GRID = {"nlambda": 8, "lambda_min_ratio": 0.05}
MODELS = {
    "gaussian": ("gaussian", "real", {"alpha": 0.5, "weights": True}),
    "binomial": ("binomial", "binary", {"offset": True}),
    "binomial counts": ("binomial", "pairs", {}),
    "poisson": ("poisson", "count", {"is_sparse": True, "exclude": [1], "upper_limits": 0.3}),
    "multinomial": ("multinomial", "label", {}),
    "grouped": ("multinomial", "four", {"type_multinomial": "grouped"}),
    "mgaussian": ("mgaussian", "matrix", {"offset": True, "penalty_factor": [0, 1, 2, 1, 1, 1]}),
    "cox": ("cox", "surv", {}),
    "cox strata": ("cox", "surv tied start strata", {"cox_ties": "efron"}),
    "probit": (cw.binomial("probit"), "binary", {}),
    "Gamma": (cw.Gamma("log"), "positive", {"offset": True}),
    "negative binomial": (cw.negative_binomial(2.123456789), "count", {}),
    "tweedie": (cw.tweedie(1.5), "count", {}),
    "relaxed": ("gaussian", "real", {"relax": True}),
    "relaxed multinomial": ("multinomial", "label", {"relax": True}),
}


def arguments(table, model):
    family, y, options = MODELS[model]
    return model_arguments(table, family, y, **GRID | options)


def kfoldcv_arguments(given):
    """The same model, as kfoldcv takes it."""
    params = {name: value for name, value in given.items() if name not in ("x", "y", "family")}
    return {"x": given["x"], "y": given["y"], "train_fun": cw.glmnet, "family": given["family"], "train_params": params}


def assert_identical(a, b, place="result"):
    """The same types and the same bits, all the way down."""
    assert type(a) is type(b), f"{place} is a {type(a)}, and then a {type(b)}"
    if isinstance(a, pd.DataFrame | pd.Series):
        check = pd.testing.assert_frame_equal if a.ndim == 2 else pd.testing.assert_series_equal
        check(a, b, check_exact=True)
    elif isinstance(a, pd.Index | pd.Categorical):
        assert_identical(pd.Series(a), pd.Series(b), place)
    elif isinstance(a, np.ndarray):
        np.testing.assert_array_equal(a, b, err_msg=place, strict=True)
    elif isinstance(a, dict):
        assert_identical(list(a), list(b), place)
        for key in a:
            assert_identical(a[key], b[key], f"{place}.{key}")
    elif isinstance(a, tuple | list):
        assert len(a) == len(b), place
        for k, pair in enumerate(zip(a, b, strict=True)):
            assert_identical(*pair, f"{place}[{k}]")
    elif hasattr(a, "__dataclass_fields__") and not isinstance(a, cw.Family):
        assert_identical(vars(a), vars(b), place)
    else:
        assert a == b, place

"""R's cvwrapr and glmnet in Python: the same digits from the same seed."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cvwrapr_py.cv.build_pred_mat import buildPredMat
    from cvwrapr_py.cv.compute_error import computeError
    from cvwrapr_py.cv.cv_glm import cv_glm
    from cvwrapr_py.cv.cv_glmnet import cv_glmnet
    from cvwrapr_py.cv.glmnet_result import CVGlmnet
    from cvwrapr_py.cv.kfoldcv import kfoldcv
    from cvwrapr_py.cv.predmat import PredMat
    from cvwrapr_py.cv.result import CVResult
    from cvwrapr_py.errors import CVWarning, FitWarning, InputError, InputTypeError
    from cvwrapr_py.experiments import (
        benchmark,
        makeClassifTask,
        makeDiscreteParam,
        makeIntegerParam,
        makeLearner,
        makeMeasure,
        makeNumericParam,
        makeParamSet,
        makeRegrTask,
        makeResampleDesc,
        makeResampleInstance,
        makeSurvTask,
        makeTuneControlGrid,
        makeTuneControlRandom,
        makeTuneWrapper,
        performance,
        resample,
        setAggregation,
        train,
        tuneParams,
    )
    from cvwrapr_py.families import (
        Family,
        Gamma,
        binomial,
        gaussian,
        inverse_gaussian,
        negative_binomial,
        poisson,
        quasibinomial,
        quasipoisson,
        tweedie,
    )
    from cvwrapr_py.formula import model_matrix
    from cvwrapr_py.generics import coef, deviance, plot, predict
    from cvwrapr_py.interchange import compare, read_rds, write_rds
    from cvwrapr_py.links import Link
    from cvwrapr_py.measures import availableTypeMeasures
    from cvwrapr_py.models.assess import assess_glmnet, confusion_glmnet, roc_glmnet
    from cvwrapr_py.models.coxnet_path import coxnet_path
    from cvwrapr_py.models.estimator_path import estimator_path
    from cvwrapr_py.models.fit import GlmnetFit
    from cvwrapr_py.models.glmnet import glmnet
    from cvwrapr_py.models.glum_path import glum_path
    from cvwrapr_py.models.survfit import survfit
    from cvwrapr_py.regression import (
        AIC,
        BIC,
        FormulaModel,
        anova,
        extractAIC,
        fitted,
        glm,
        lm,
        logLik,
        nobs,
        residuals,
        stepAIC,
        summary,
        update,
        vcov,
    )
    from cvwrapr_py.rng.shared import rbinom, rexp, rnorm, rpois, runif, sample, set_seed
    from cvwrapr_py.rng.stream import RNG
    from cvwrapr_py.splits import make_foldid
    from cvwrapr_py.survival.concordance import getCindex
    from cvwrapr_py.survival.deviance import coxnet_deviance
    from cvwrapr_py.survival.surv import Surv, stratifySurv

__version__ = "0.2.0"

# Modules load on first use, since numba and pandas are slow to import.
_EXPORTS = {
    "cv.build_pred_mat": ["buildPredMat"],
    "cv.compute_error": ["computeError"],
    "cv.cv_glm": ["cv_glm"],
    "cv.cv_glmnet": ["cv_glmnet"],
    "cv.glmnet_result": ["CVGlmnet"],
    "cv.kfoldcv": ["kfoldcv"],
    "cv.predmat": ["PredMat"],
    "cv.result": ["CVResult"],
    "errors": ["CVWarning", "FitWarning", "InputError", "InputTypeError"],
    "experiments": [
        "benchmark",
        "makeClassifTask",
        "makeDiscreteParam",
        "makeIntegerParam",
        "makeLearner",
        "makeMeasure",
        "makeNumericParam",
        "makeParamSet",
        "makeRegrTask",
        "makeResampleDesc",
        "makeResampleInstance",
        "makeSurvTask",
        "makeTuneControlGrid",
        "makeTuneControlRandom",
        "makeTuneWrapper",
        "performance",
        "resample",
        "setAggregation",
        "train",
        "tuneParams",
    ],
    "families": [
        "Family",
        "Gamma",
        "binomial",
        "gaussian",
        "inverse_gaussian",
        "negative_binomial",
        "poisson",
        "quasibinomial",
        "quasipoisson",
        "tweedie",
    ],
    "formula": ["model_matrix"],
    "generics": ["coef", "deviance", "plot", "predict"],
    "interchange": ["compare", "read_rds", "write_rds"],
    "links": ["Link"],
    "measures": ["availableTypeMeasures"],
    "models.assess": ["assess_glmnet", "confusion_glmnet", "roc_glmnet"],
    "models.coxnet_path": ["coxnet_path"],
    "models.estimator_path": ["estimator_path"],
    "models.fit": ["GlmnetFit"],
    "models.glmnet": ["glmnet"],
    "models.glum_path": ["glum_path"],
    "models.survfit": ["survfit"],
    "regression": [
        "AIC",
        "BIC",
        "FormulaModel",
        "anova",
        "extractAIC",
        "fitted",
        "glm",
        "lm",
        "logLik",
        "nobs",
        "residuals",
        "stepAIC",
        "summary",
        "update",
        "vcov",
    ],
    "rng.shared": ["rbinom", "rexp", "rnorm", "rpois", "runif", "sample", "set_seed"],
    "rng.stream": ["RNG"],
    "splits": ["make_foldid"],
    "survival.concordance": ["getCindex"],
    "survival.deviance": ["coxnet_deviance"],
    "survival.surv": ["Surv", "stratifySurv"],
}
_HOME = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_HOME)


def __getattr__(name: str) -> Any:
    if name in ("estimators", "rbridge"):
        return import_module(f"{__name__}.{name}")
    if name not in _HOME:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"{__name__}.{_HOME[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__

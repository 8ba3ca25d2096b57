"""Resampling, tuning and benchmark experiments, under the names of R's mlr."""

from cvwrapr_py.experiments.benchmarks import benchmark
from cvwrapr_py.experiments.description import makeResampleDesc
from cvwrapr_py.experiments.instance import makeResampleInstance
from cvwrapr_py.experiments.learners.make import makeLearner
from cvwrapr_py.experiments.measures import makeMeasure, setAggregation
from cvwrapr_py.experiments.model import performance, train
from cvwrapr_py.experiments.resampling import resample
from cvwrapr_py.experiments.search import (
    makeDiscreteParam,
    makeIntegerParam,
    makeNumericParam,
    makeParamSet,
    makeTuneControlGrid,
    makeTuneControlRandom,
)
from cvwrapr_py.experiments.tuning import makeTuneWrapper, tuneParams
from cvwrapr_py.tasks.task import makeClassifTask, makeRegrTask, makeSurvTask

__all__ = [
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
]

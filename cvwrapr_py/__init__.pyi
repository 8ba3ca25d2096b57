# The public names. `__init__.py` reads this list, and imports each name on first use.
# A comment gives the name in R, from which scripts/list_names.py writes the manual's table.
from . import caret as caret
from . import estimators as estimators
from . import rbridge as rbridge
from .base.generics import coef as coef  # stats::coef, stats::coefficients
from .base.generics import deviance as deviance  # stats::deviance
from .base.generics import plot as plot  # base::plot
from .base.generics import predict as predict  # stats::predict
from .base.generics import summary as summary  # base::summary
from .comparison.compare import compare as compare  # not in R
from .comparison.report import Report as Report
from .cv.build_pred_mat import buildPredMat as buildPredMat  # cvwrapr:::buildPredMat
from .cv.compute_error import computeError as computeError  # cvwrapr::computeError
from .cv.cv_glm import CVGlm as CVGlm
from .cv.cv_glm import cv_glm as cv_glm  # boot::cv.glm
from .cv.cv_glmnet import cv_glmnet as cv_glmnet  # glmnet::cv.glmnet, glmnetUtils::cv.glmnet
from .cv.cva_glmnet import CVAGlmnet as CVAGlmnet
from .cv.cva_glmnet import cva_glmnet as cva_glmnet  # glmnetUtils::cva.glmnet
from .cv.glmnet_result import CVGlmnet as CVGlmnet
from .cv.kfoldcv import kfoldcv as kfoldcv  # cvwrapr::kfoldcv
from .cv.predmat import PredMat as PredMat
from .cv.result import CVResult as CVResult
from .engine.protocol import Learner as Learner
from .engine.trained import WrappedModel as WrappedModel
from .errors import CVWarning as CVWarning
from .errors import FitWarning as FitWarning
from .errors import InputError as InputError
from .errors import InputTypeError as InputTypeError
from .experiments.benchmarks import BenchmarkResult as BenchmarkResult
from .experiments.benchmarks import benchmark as benchmark  # mlr::benchmark
from .experiments.model import performance as performance  # mlr::performance
from .experiments.model import train as train  # mlr::train
from .experiments.resampling import ResampleResult as ResampleResult
from .experiments.resampling import resample as resample  # mlr::resample
from .experiments.tasks import makeClassifTask as makeClassifTask  # mlr::makeClassifTask
from .experiments.tasks import makeRegrTask as makeRegrTask  # mlr::makeRegrTask
from .experiments.tasks import makeSurvTask as makeSurvTask  # mlr::makeSurvTask
from .experiments.tuning import makeTuneWrapper as makeTuneWrapper  # mlr::makeTuneWrapper
from .experiments.tuning import tuneParams as tuneParams  # mlr::tuneParams
from .families.distributions import Family as Family
from .families.distributions import Gamma as Gamma  # stats::Gamma
from .families.distributions import binomial as binomial  # stats::binomial
from .families.distributions import gaussian as gaussian  # stats::gaussian
from .families.distributions import inverse_gaussian as inverse_gaussian  # stats::inverse.gaussian
from .families.distributions import negative_binomial as negative_binomial  # MASS::negative.binomial
from .families.distributions import poisson as poisson  # stats::poisson
from .families.distributions import quasibinomial as quasibinomial  # stats::quasibinomial
from .families.distributions import quasipoisson as quasipoisson  # stats::quasipoisson
from .families.distributions import tweedie as tweedie  # statmod::tweedie
from .families.links import Link as Link
from .formula.matrix import model_matrix as model_matrix  # stats::model.matrix
from .learners.estimator_path import EstimatorFit as EstimatorFit
from .learners.estimator_path import estimator_path as estimator_path  # not in R
from .learners.make import makeLearner as makeLearner  # mlr::makeLearner
from .learners.search import makeDiscreteParam as makeDiscreteParam  # ParamHelpers::makeDiscreteParam
from .learners.search import makeIntegerParam as makeIntegerParam  # ParamHelpers::makeIntegerParam
from .learners.search import makeNumericParam as makeNumericParam  # ParamHelpers::makeNumericParam
from .learners.search import makeParamSet as makeParamSet  # ParamHelpers::makeParamSet
from .learners.search import makeTuneControlGrid as makeTuneControlGrid  # mlr::makeTuneControlGrid
from .learners.search import makeTuneControlRandom as makeTuneControlRandom  # mlr::makeTuneControlRandom
from .learners.tune_result import TuneResult as TuneResult
from .measures.cvwrapr import availableTypeMeasures as availableTypeMeasures  # cvwrapr::availableTypeMeasures
from .measures.make import makeMeasure as makeMeasure  # mlr::makeMeasure
from .measures.make import setAggregation as setAggregation  # mlr::setAggregation
from .measures.measure import Measure as Measure
from .measures.roc import Roc as Roc
from .measures.roc import auc as auc  # pROC::auc
from .measures.roc import roc as roc  # pROC::roc
from .measures.roc_coords import coords as coords  # pROC::coords
from .measures.roc_delong import AucInterval as AucInterval
from .measures.roc_delong import RocTest as RocTest
from .measures.roc_delong import ci_auc as ci_auc  # pROC::ci.auc
from .measures.roc_delong import roc_test as roc_test  # pROC::roc.test
from .penalised.assess import Assessment as Assessment
from .penalised.assess import Confusion as Confusion
from .penalised.assess import assess_glmnet as assess_glmnet  # glmnet::assess.glmnet
from .penalised.assess import confusion_glmnet as confusion_glmnet  # glmnet::confusion.glmnet
from .penalised.assess import roc_glmnet as roc_glmnet  # glmnet::roc.glmnet
from .penalised.coxnet_path import coxnet_path as coxnet_path  # not in R
from .penalised.fit import GlmnetFit as GlmnetFit
from .penalised.glmnet import glmnet as glmnet  # glmnet::glmnet, glmnetUtils::glmnet
from .penalised.glum_path import glum_path as glum_path  # not in R
from .penalised.make_x import makeX as makeX  # glmnet::makeX
from .penalised.survfit import survfit as survfit  # survival::survfit
from .penalised.unpenalised import bigGlm as bigGlm  # glmnet::bigGlm
from .penalised.unpenalised import relax_glmnet as relax_glmnet  # glmnet::relax.glmnet
from .rds.files import read_rdata as read_rdata  # base::load
from .rds.files import read_rds as read_rds  # base::readRDS
from .rds.files import write_rds as write_rds  # base::saveRDS
from .rds.models.cox import RCoxModel as RCoxModel
from .rds.models.linear import RLinearModel as RLinearModel
from .rds.models.train import RTrain as RTrain
from .rds.plain import RRecord as RRecord
from .regression.calls import glm as glm  # stats::glm
from .regression.calls import lm as lm  # stats::lm
from .regression.calls import update as update  # stats::update
from .regression.cox.calls import basehaz as basehaz  # survival::basehaz
from .regression.cox.calls import concordance as concordance  # survival::concordance
from .regression.cox.calls import coxph as coxph  # survival::coxph
from .regression.cox.concordance import Concordance as Concordance
from .regression.cox.model import CoxModel as CoxModel
from .regression.cox.summary import CoxSummary as CoxSummary
from .regression.extractors import AIC as AIC  # stats::AIC
from .regression.extractors import BIC as BIC  # stats::BIC
from .regression.extractors import anova as anova  # stats::anova
from .regression.extractors import extractAIC as extractAIC  # stats::extractAIC
from .regression.extractors import fitted as fitted  # stats::fitted
from .regression.extractors import logLik as logLik  # stats::logLik
from .regression.extractors import nobs as nobs  # stats::nobs
from .regression.extractors import residuals as residuals  # stats::residuals, stats::resid
from .regression.extractors import vcov as vcov  # stats::vcov
from .regression.influence import cooks_distance as cooks_distance  # stats::cooks.distance
from .regression.influence import dfbeta as dfbeta  # stats::dfbeta
from .regression.influence import dfbetas as dfbetas  # stats::dfbetas
from .regression.influence import dffits as dffits  # stats::dffits
from .regression.influence import hatvalues as hatvalues  # stats::hatvalues
from .regression.influence import rstandard as rstandard  # stats::rstandard
from .regression.influence import rstudent as rstudent  # stats::rstudent
from .regression.intervals import confint as confint  # stats::confint
from .regression.intervals import confint_default as confint_default  # stats::confint.default
from .regression.layout import AnovaTable as AnovaTable
from .regression.model import FormulaModel as FormulaModel
from .regression.number_table import NumberTable as NumberTable
from .regression.single_terms import add1 as add1  # stats::add1
from .regression.single_terms import drop1 as drop1  # stats::drop1
from .regression.step import step as step  # stats::step
from .regression.stepwise import stepAIC as stepAIC  # MASS::stepAIC
from .regression.subset_results import Subsets as Subsets
from .regression.subset_results import SubsetsSummary as SubsetsSummary
from .regression.subsets import regsubsets as regsubsets  # leaps::regsubsets
from .regression.summaries import GlmSummary as GlmSummary
from .regression.summaries import LmSummary as LmSummary
from .regression.term_tests import Anova as Anova  # car::Anova
from .regression.term_tests import vif as vif  # car::vif
from .rng.shared import rbinom as rbinom  # stats::rbinom
from .rng.shared import rexp as rexp  # stats::rexp
from .rng.shared import rnorm as rnorm  # stats::rnorm
from .rng.shared import rpois as rpois  # stats::rpois
from .rng.shared import runif as runif  # stats::runif
from .rng.shared import sample as sample  # base::sample
from .rng.shared import set_seed as set_seed  # base::set.seed
from .rng.stream import RNG as RNG
from .splits.description import ResampleDesc as ResampleDesc
from .splits.description import makeResampleDesc as makeResampleDesc  # mlr::makeResampleDesc
from .splits.folds import make_foldid as make_foldid  # not in R
from .splits.instance import ResampleInstance as ResampleInstance
from .splits.instance import makeResampleInstance as makeResampleInstance  # mlr::makeResampleInstance
from .survival.concordance import getCindex as getCindex  # cvwrapr::getCindex
from .survival.curves import Survfit as Survfit
from .survival.curves import SurvfitSummary as SurvfitSummary
from .survival.deviance import coxnet_deviance as coxnet_deviance  # cvwrapr::coxnet.deviance
from .survival.surv import Surv as Surv  # survival::Surv
from .survival.surv import stratifySurv as stratifySurv  # glmnet::stratifySurv
from .tasks.prediction import Prediction as Prediction
from .tasks.task import Task as Task
from .validation.boot import Boot as Boot
from .validation.boot import boot as boot  # boot::boot
from .validation.boot import boot_array as boot_array  # boot::boot.array
from .validation.boot_ci import BootCI as BootCI
from .validation.boot_ci import boot_ci as boot_ci  # boot::boot.ci
from .validation.calibrate import Calibration as Calibration
from .validation.calibrate import calibrate as calibrate  # rms::calibrate
from .validation.interval import CVInterval as CVInterval
from .validation.interval import cv_interval as cv_interval  # mlr3inferr::MeasureCi
from .validation.validate import Validation as Validation
from .validation.validate import validate as validate  # rms::validate

__version__: str

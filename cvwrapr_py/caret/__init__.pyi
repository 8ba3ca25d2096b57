# The public names. `__init__.py` reads this list, and imports each name on first use.
# A comment gives the name in R, from which scripts/list_names.py writes the manual's table.
from .comparing import Resamples as Resamples
from .comparing import ResamplesSummary as ResamplesSummary
from .comparing import bwplot as bwplot  # lattice::bwplot
from .comparing import getTrainPerf as getTrainPerf  # caret::getTrainPerf
from .comparing import resamples as resamples  # caret::resamples
from .confusion import ConfusionMatrix as ConfusionMatrix
from .confusion import ResampledConfusion as ResampledConfusion
from .confusion import confusionMatrix as confusionMatrix  # caret::confusionMatrix
from .control import TrainControl as TrainControl
from .control import trainControl as trainControl  # caret::trainControl
from .correlation import findCorrelation as findCorrelation  # caret::findCorrelation
from .draws import RowSets as RowSets
from .draws import TimeSlices as TimeSlices
from .draws import createDataPartition as createDataPartition  # caret::createDataPartition
from .draws import createFolds as createFolds  # caret::createFolds
from .draws import createMultiFolds as createMultiFolds  # caret::createMultiFolds
from .draws import createResample as createResample  # caret::createResample
from .draws import createTimeSlices as createTimeSlices  # caret::createTimeSlices
from .draws import groupKFold as groupKFold  # caret::groupKFold
from .fit import Train as Train
from .importance import VarImp as VarImp
from .importance import varImp as varImp  # caret::varImp
from .preprocessing import PreProcess as PreProcess
from .preprocessing import nearZeroVar as nearZeroVar  # caret::nearZeroVar
from .preprocessing import preProcess as preProcess  # caret::preProcess
from .rates import sensitivity as sensitivity  # caret::sensitivity
from .rates import specificity as specificity  # caret::specificity
from .selection import best as best  # caret::best
from .selection import oneSE as oneSE  # caret::oneSE
from .selection import tolerance as tolerance  # caret::tolerance
from .summaries import MAE as MAE  # caret::MAE
from .summaries import R2 as R2  # caret::R2
from .summaries import RMSE as RMSE  # caret::RMSE
from .summaries import defaultSummary as defaultSummary  # caret::defaultSummary
from .summaries import mnLogLoss as mnLogLoss  # caret::mnLogLoss
from .summaries import multiClassSummary as multiClassSummary  # caret::multiClassSummary
from .summaries import postResample as postResample  # caret::postResample
from .summaries import prSummary as prSummary  # caret::prSummary
from .summaries import twoClassSummary as twoClassSummary  # caret::twoClassSummary
from .training import train as train  # caret::train

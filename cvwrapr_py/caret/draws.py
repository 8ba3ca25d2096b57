"""caret's splits. They are drawn in `splits`, and the list of public names can only name modules of this folder."""

from cvwrapr_py.splits.caret import (
    RowSets,
    TimeSlices,
    createDataPartition,
    createFolds,
    createMultiFolds,
    createResample,
    createTimeSlices,
    groupKFold,
)

__all__ = [
    "RowSets",
    "TimeSlices",
    "createDataPartition",
    "createFolds",
    "createMultiFolds",
    "createResample",
    "createTimeSlices",
    "groupKFold",
]
